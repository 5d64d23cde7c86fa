package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The tarball is unpacked and run by the install test in e2e.
func TestWriteArchiveZip(t *testing.T) {
	path := filepath.Join(t.TempDir(), "release.zip")
	require.NoError(t, writeArchive(path, "top", map[string]entry{"docs/a.go": {"main.go", 0o644}}, newZip))
	zipped, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer zipped.Close()
	packed, err := fs.ReadFile(zipped, "top/docs/a.go")
	require.NoError(t, err)
	source, _ := os.ReadFile("main.go")
	require.Equal(t, source, packed)

	require.Error(t, writeArchive(path, "top", map[string]entry{"a": {"missing", 0o644}}, newZip))
	require.NoFileExists(t, path)
}

func TestBuildAllRejectsInvalidVersionOrTarget(t *testing.T) {
	require.ErrorContains(t, release{version: "v1.0.0 -X main.a=b"}.buildAll(targets), "such as v0.1.0")
	require.ErrorContains(t, release{version: "v1.0.0"}.buildAll([]string{"linux/amd64", "plan9/386"}), "choose from linux/amd64")
}
