package packagestest

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
)

// Package is one version of a package. Its manifest is generated, unless Files has one.
type Package struct {
	// Name is the normalized name. For Go it is the module path.
	Name string
	// Version has the prefix "v" for Go.
	Version string
	// Files maps a path in the package to its content.
	Files map[string]string
	// Dependencies maps a name to a constraint in the ecosystem's syntax: ">=1" or "" for pip, "^1" for npm and Cargo, "v1.0.0" for Go.
	Dependencies map[string]string
}

// AddWheel publishes p as a pure Python wheel, with PEP 658 metadata.
func (i *Index) AddWheel(p Package) {
	i.setFile("/pypi/files/"+p.formatWheelName()+".metadata", []byte(p.formatPythonMetadata()))
	i.addPythonFile(p, p.formatWheelName(), i.buildZip("", p.listWheelFiles()), ` data-core-metadata="true"`)
}

// AddSdist publishes p as a source distribution that builds with no other package. setupCode is Python code that the build runs.
func (i *Index) AddSdist(p Package, setupCode string) {
	files := map[string]string{
		"PKG-INFO":       p.formatPythonMetadata(),
		"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = \"backend\"\nbackend-path = [\".\"]\n",
		"backend.py":     fmt.Sprintf(sdistBackend, p.formatWheelName()) + "\n\n" + setupCode + "\n",
	}
	for name, content := range p.listWheelFiles() {
		files["wheel/"+name] = content
	}
	i.addPythonFile(p, p.formatPythonStem()+".tar.gz", i.buildTarball(p.formatPythonStem()+"/", files), "")
}

func (i *Index) addPythonFile(p Package, filename string, content []byte, attributes string) {
	i.setFile("/pypi/files/"+filename, content)
	link := fmt.Sprintf(`<a href="../../files/%s#sha256=%x"%s>%[1]s</a>`, filename, sha256.Sum256(content), attributes)
	i.appendLine("/pypi/simple/"+p.Name+"/", link)
}

// AddNpmPackage publishes p with the tag "latest". Fields such as "scripts" and "bin" go in a package.json in p.Files.
func (i *Index) AddNpmPackage(p Package) {
	manifest := map[string]any{"name": p.Name, "version": p.Version}
	if len(p.Dependencies) > 0 {
		manifest["dependencies"] = p.Dependencies
	}
	files := p.mergeFiles(map[string]string{"package.json": string(i.encodeJSON(manifest))})
	require.NoError(i.t, json.Unmarshal([]byte(files["package.json"]), &manifest))
	tarball := i.buildTarball("package/", files)
	tarballPath := fmt.Sprintf("/npm/%s/-/%s-%s.tgz", p.Name, path.Base(p.Name), p.Version)
	digest := sha512.Sum512(tarball)
	manifest["dist"] = map[string]string{"tarball": i.URL + tarballPath, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(digest[:])}
	if i.npmVersions[p.Name] == nil {
		i.npmVersions[p.Name] = map[string]any{}
	}
	i.npmVersions[p.Name][p.Version] = manifest
	i.setFile(tarballPath, tarball)
	i.setFile("/npm/"+p.Name, i.encodeJSON(map[string]any{
		"name": p.Name, "dist-tags": map[string]string{"latest": p.Version}, "versions": i.npmVersions[p.Name],
	}))
}

// AddGoModule publishes p as a Go module.
func (i *Index) AddGoModule(p Package) {
	manifest := "module " + p.Name + "\n\ngo 1.27\n"
	for _, name := range slices.Sorted(maps.Keys(p.Dependencies)) {
		manifest += "require " + name + " " + p.Dependencies[name] + "\n"
	}
	files := p.mergeFiles(map[string]string{"go.mod": manifest})
	escapedPath, err := module.EscapePath(p.Name)
	require.NoError(i.t, err)
	directory := "/go/" + escapedPath + "/@v/"
	i.setFile(directory+p.Version+".info", i.encodeJSON(map[string]string{"Version": p.Version}))
	i.setFile(directory+p.Version+".mod", []byte(files["go.mod"]))
	i.setFile(directory+p.Version+".zip", i.buildZip(p.Name+"@"+p.Version+"/", files))
	i.appendLine(directory+"list", p.Version)
}

// AddCrate publishes p, whose name must have at least four characters, as a crate.
func (i *Index) AddCrate(p Package) {
	require.GreaterOrEqual(i.t, len(p.Name), 4, "length of the crate name")
	manifest := fmt.Sprintf("[package]\nname = %q\nversion = %q\nedition = \"2024\"\n[dependencies]\n", p.Name, p.Version)
	dependencies := []any{}
	for _, name := range slices.Sorted(maps.Keys(p.Dependencies)) {
		manifest += fmt.Sprintf("%s = %q\n", name, p.Dependencies[name])
		dependencies = append(dependencies, map[string]any{
			"name": name, "req": p.Dependencies[name], "features": []string{}, "optional": false, "default_features": true, "kind": "normal",
		})
	}
	crate := i.buildTarball(p.Name+"-"+p.Version+"/", p.mergeFiles(map[string]string{"Cargo.toml": manifest}))
	i.setFile("/crates/"+p.Name+"/"+p.Version+"/download", crate)
	entry := i.encodeJSON(map[string]any{
		"name": p.Name, "vers": p.Version, "deps": dependencies, "cksum": fmt.Sprintf("%x", sha256.Sum256(crate)), "features": map[string]any{},
	})
	i.appendLine(strings.ToLower(path.Join("/cargo", p.Name[:2], p.Name[2:4], p.Name)), string(entry))
}

// AddWheelFiles publishes every wheel in directory.
func (i *Index) AddWheelFiles(directory string) {
	paths, err := filepath.Glob(filepath.Join(directory, "*.whl"))
	require.NoError(i.t, err)
	for _, wheelPath := range paths {
		content, err := os.ReadFile(wheelPath)
		require.NoError(i.t, err)
		name, _, _ := strings.Cut(filepath.Base(wheelPath), "-")
		i.addPythonFile(Package{Name: strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))}, filepath.Base(wheelPath), content, "")
	}
}
