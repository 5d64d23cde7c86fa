package packages

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"sansheng/internal/edict"
	"sansheng/internal/tools/sandbox"
)

// cargoScript vendors the dependencies of each generated crate. Vendored sources need no extraction in a command's home.
const cargoScript = `export CARGO_HOME="$TMPDIR/cargo" CARGO_NET_OFFLINE=false
mkdir -p "$CARGO_HOME" vendor
printf '[source.crates-io]\nreplace-with = "gateway"\n[source.gateway]\nregistry = "sparse+%s/cargo/"\n' "$` + sandbox.ServiceURLVariable + `" >"$CARGO_HOME/config.toml"
set --
for manifest in crates/*/Cargo.toml; do set -- "$@" --sync "$manifest"; done
shift
cargo vendor --quiet --respect-source-config --versioned-dirs --manifest-path "$@" vendor
mkdir -p vendor
`

const (
	cratesIOSource = "registry+https://github.com/rust-lang/crates.io-index"
	generatedCrate = "sansheng-dependencies"
)

// crateDependency is a dependency in a generated Cargo.toml.
type crateDependency struct {
	Package         string   `toml:"package"`
	Version         string   `toml:"version"`
	Features        []string `toml:"features,omitempty"`
	DefaultFeatures bool     `toml:"default-features"`
}

// cargoLock is the part of Cargo.lock that identifies the packages.
type cargoLock struct {
	Packages []struct {
		Name         string   `toml:"name"`
		Version      string   `toml:"version"`
		Source       string   `toml:"source"`
		Dependencies []string `toml:"dependencies"`
	} `toml:"package"`
}

func newCargoJob() *job {
	return &job{
		ecosystem: edict.Cargo, files: map[string][]byte{}, script: cargoScript,
		toolchainScript: "cargo --version", outputs: []string{"vendor"}, isPinned: true, apply: applyCargo,
	}
}

// addGeneratedCrate adds a crate that has dependencies and no code. It replaces the repository's manifests, which cargo rejects
// without their sources.
func (j *job) addGeneratedCrate(name string, dependencies []crateDependency) {
	table := map[string]crateDependency{}
	for index, dependency := range dependencies {
		table["dependency"+strconv.Itoa(index)] = dependency
	}
	manifest, _ := toml.Marshal(map[string]any{ // strings, lists and tables always encode
		"package":      map[string]string{"name": generatedCrate, "version": "0.0.0", "edition": "2021"},
		"dependencies": table,
	})
	j.files[path.Join("crates", name, "Cargo.toml")] = manifest
	j.files[path.Join("crates", name, "src/lib.rs")] = nil
}

// addCargoProjects adds one job for all the projects.
func (p *plan) addCargoProjects(projects []*project, manifests map[string][]byte) {
	j := newCargoJob()
	for index, current := range projects {
		name := path.Join(current.directory, "Cargo.lock")
		lock, isLocked := manifests[name]
		var dependencies []crateDependency
		var skipped []string
		var err error
		if isLocked {
			dependencies, skipped, err = listLockedCrates(lock)
		} else {
			name = current.paths[0]
			dependencies, skipped, err = listRequiredCrates(current.paths, manifests)
		}
		if err != nil {
			p.warnInvalid(name, err)
			continue
		}
		p.warnSkipped(name, skipped)
		if len(dependencies) == 0 {
			continue
		}
		j.addGeneratedCrate(strconv.Itoa(index), dependencies)
		if isLocked {
			// The lock file has the checksums, and permits versions that have been yanked.
			j.files[path.Join("crates", strconv.Itoa(index), "Cargo.lock")] = lock
		}
		j.manifest, j.isPinned = cmp.Or(j.manifest, name), j.isPinned && isLocked
		p.cargo = j
	}
}

func listLockedCrates(content []byte) (dependencies []crateDependency, skipped []string, err error) {
	var lock cargoLock
	if err := toml.Unmarshal(content, &lock); err != nil {
		return nil, nil, err
	}
	for _, crate := range lock.Packages {
		if crate.Source == cratesIOSource {
			version, _, _ := strings.Cut(crate.Version, "+")
			dependencies = append(dependencies, crateDependency{Package: crate.Name, Version: "=" + version})
		} else if crate.Source != "" {
			skipped = append(skipped, crate.Name)
		}
	}
	return dependencies, skipped, nil
}

// listRequiredCrates returns the dependencies of the Cargo.toml files at paths, with every feature that any of the files enables.
func listRequiredCrates(paths []string, manifests map[string][]byte) (dependencies []crateDependency, skipped []string, err error) {
	var tables []map[string]any
	features := map[string][]string{}
	for _, name := range paths {
		var manifest map[string]any
		if err := toml.Unmarshal(manifests[name], &manifest); err != nil {
			return nil, nil, fmt.Errorf("parse %s: %w", name, err)
		}
		sections := []any{manifest, manifest["workspace"]}
		for _, target := range slices.Sorted(maps.Keys(getTable(manifest, "target"))) {
			sections = append(sections, getTable(manifest, "target", target))
		}
		for _, section := range sections {
			tables = append(tables, getTable(section, "dependencies"), getTable(section, "dev-dependencies"), getTable(section, "build-dependencies"))
		}
		for _, enabled := range getTable(manifest, "features") {
			for _, item := range getStrings(enabled) {
				if key, feature, ok := strings.Cut(item, "/"); ok {
					key = strings.TrimSuffix(key, "?")
					features[key] = append(features[key], feature)
				}
			}
		}
	}
	for _, table := range tables {
		for key, value := range table {
			features[key] = append(features[key], getStrings(getTable(value)["features"])...)
		}
	}
	for _, table := range tables {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			detail := getTable(table[key])
			switch {
			case detail["git"] != nil || detail["registry"] != nil:
				skipped = append(skipped, key)
			case detail["path"] == nil && detail["workspace"] == nil:
				dependencies = append(dependencies, crateDependency{
					Package: cmp.Or(getString(detail["package"]), key), Version: cmp.Or(getString(table[key]), getString(detail["version"]), "*"),
					Features: slices.Compact(slices.Sorted(slices.Values(features[key]))), DefaultFeatures: true,
				})
			}
		}
	}
	return dependencies, skipped, nil
}

// addCrates returns a job that installs declared, and the crates of base unless base is nil.
func addCrates(base *job, declared []string) *job {
	j := newCargoJob()
	if base != nil {
		j.files, j.manifest = maps.Clone(base.files), base.manifest
	}
	var dependencies []crateDependency
	for _, specifier := range declared {
		name, version, _ := strings.Cut(specifier, "@")
		fields := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("[], ", r) })
		dependencies = append(dependencies, crateDependency{Package: fields[0], Version: cmp.Or(version, "*"), Features: fields[1:], DefaultFeatures: true})
	}
	j.addGeneratedCrate("declared", dependencies)
	j.declared, j.parseVersions = declared, parseCrateVersions
	j.isPinned = areExactVersions(declared, "@=") && (base == nil || base.isPinned)
	return j
}

func parseCrateVersions(readFile func(string) []byte) (versions []string) {
	var lock cargoLock
	_ = toml.Unmarshal(readFile("crates/declared/Cargo.lock"), &lock) // an unreadable file has no versions to report
	var direct []string
	for _, crate := range lock.Packages {
		if crate.Name == generatedCrate {
			direct = crate.Dependencies
		}
	}
	for _, crate := range lock.Packages {
		// A dependency has a version only if its name is ambiguous.
		if slices.Contains(direct, crate.Name) || slices.Contains(direct, crate.Name+" "+crate.Version) {
			versions = append(versions, crate.Name+"@"+crate.Version)
		}
	}
	return versions
}

// applyCargo replaces crates.io with the vendored crates. Cargo reads that setting only from a file.
func applyCargo(l layer, command *sandbox.Command) {
	directory := l.mountAtHostPath(command, "vendor")
	lines := quoteShell(`source.crates-io.replace-with = "installed"`, "source.installed.directory = "+strconv.Quote(directory))
	command.Script += `mkdir -p "$HOME/.cargo"; printf '%s\n' ` + lines + ` >"$HOME/.cargo/config.toml"; `
}
