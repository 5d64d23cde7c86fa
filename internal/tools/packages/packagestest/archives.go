package packagestest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// sdistBackend is a PEP 517 backend with no requirements. It zips the sdist's directory "wheel" into the file named by %q.
const sdistBackend = `import os
import shutil


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    name = %q
    path = os.path.join(wheel_directory, name)
    os.rename(shutil.make_archive(path, "zip", "wheel"), path)
    return name
`

func (p Package) formatPythonStem() string {
	return strings.ReplaceAll(p.Name, "-", "_") + "-" + p.Version
}

func (p Package) formatWheelName() string { return p.formatPythonStem() + "-py3-none-any.whl" }

func (p Package) formatPythonMetadata() string {
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", p.Name, p.Version)
	for _, name := range slices.Sorted(maps.Keys(p.Dependencies)) {
		metadata += "Requires-Dist: " + name + p.Dependencies[name] + "\n"
	}
	return metadata
}

func (p Package) listWheelFiles() map[string]string {
	directory := p.formatPythonStem() + ".dist-info/"
	files := p.mergeFiles(map[string]string{
		directory + "METADATA": p.formatPythonMetadata(),
		directory + "WHEEL":    "Wheel-Version: 1.0\nGenerator: packagestest\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		directory + "RECORD":   "",
	})
	files[directory+"RECORD"] = strings.Join(slices.Sorted(maps.Keys(files)), ",,\n") + ",,\n"
	return files
}

// mergeFiles adds p.Files to generated, and returns generated.
func (p Package) mergeFiles(generated map[string]string) map[string]string {
	maps.Copy(generated, p.Files)
	return generated
}

func (i *Index) encodeJSON(value any) []byte {
	data, err := json.Marshal(value)
	require.NoError(i.t, err)
	return data
}

func (i *Index) buildZip(prefix string, files map[string]string) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, err := archive.Create(prefix + name)
		require.NoError(i.t, err)
		_, err = io.WriteString(entry, files[name])
		require.NoError(i.t, err)
	}
	require.NoError(i.t, archive.Close())
	return buffer.Bytes()
}

func (i *Index) buildTarball(prefix string, files map[string]string) []byte {
	var buffer bytes.Buffer
	compressor := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// sdistBackend zips these files, and ZIP has no dates before 1980.
		modified := time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
		require.NoError(i.t, archive.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(files[name])), ModTime: modified}))
		_, err := io.WriteString(archive, files[name])
		require.NoError(i.t, err)
	}
	require.NoError(i.t, archive.Close())
	require.NoError(i.t, compressor.Close())
	return buffer.Bytes()
}
