package packages

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// npmLockFormats lists the lock files by precedence. apply makes the job, or the manifests in members, follow the lock file.
var npmLockFormats = []struct {
	name  string
	apply func(j *job, content []byte, members npmManifests) error
}{
	{"npm-shrinkwrap.json", applyPackageLock},
	{"package-lock.json", applyPackageLock},
	{"pnpm-lock.yaml", applyPnpmLock},
	{"yarn.lock", applyYarnLock},
}

func applyPackageLock(j *job, content []byte, _ npmManifests) error {
	var lock any
	err := json.Unmarshal(trimByteOrderMark(content), &lock)
	if err != nil {
		return err
	}
	removeRegistryURLs(lock)
	j.isPinned = true
	j.files[path.Join(npmProjectDirectory, "package-lock.json")], err = json.Marshal(lock)
	return err
}

// removeRegistryURLs deletes each "resolved" URL, so that npm asks the user's registry for that version. The integrity hashes remain.
func removeRegistryURLs(value any) {
	table := getTable(value)
	if resolved := getString(table["resolved"]); strings.HasPrefix(resolved, "https://") || strings.HasPrefix(resolved, "http://") {
		delete(table, "resolved")
	}
	for _, child := range table {
		removeRegistryURLs(child)
	}
}

// pinDependencies replaces each direct dependency's range with the exact version that findVersion returns, if it returns one.
func (m npmManifests) pinDependencies(findVersion func(directory, field, name, versionRange string) string) {
	for directory, manifest := range m {
		for _, field := range npmDependencyFields {
			dependencies := getTable(manifest, field)
			for name, value := range dependencies {
				versionRange := getString(value)
				isPlainRange := !strings.ContainsAny(versionRange, ":/") || strings.HasPrefix(versionRange, "catalog:")
				if version := findVersion(directory, field, name, versionRange); isPlainRange && exactVersionPattern.MatchString(version) {
					dependencies[name] = version
				}
			}
		}
	}
}

// applyPnpmLock pins the direct dependencies, and makes the lock file's importers npm workspaces.
func applyPnpmLock(_ *job, content []byte, members npmManifests) error {
	// If the file has several documents, the last describes the project.
	var lock map[string]any
	for decoder := yaml.NewDecoder(strings.NewReader(string(content))); ; {
		var document map[string]any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		lock = document
	}
	importers := getTable(lock, "importers")
	if importers == nil {
		importers = map[string]any{".": lock}
	}
	members.pinDependencies(func(directory, field, name, _ string) string {
		version, _, _ := strings.Cut(getString(getTable(importers, directory, field, name)["version"]), "(") // peers follow in parentheses
		return version
	})
	workspaces := slices.DeleteFunc(slices.Sorted(maps.Keys(importers)), func(directory string) bool {
		return directory == "." || members[directory] == nil
	})
	if len(workspaces) > 0 {
		members["."]["workspaces"] = workspaces
	}
	return nil
}

// applyYarnLock pins the direct dependencies.
func applyYarnLock(_ *job, content []byte, members npmManifests) error {
	versions := parseYarnLock(string(content))
	members.pinDependencies(func(_, _, name, versionRange string) string { return versions[name+"@"+versionRange] })
	return nil
}

// parseYarnLock maps each NAME@RANGE in a lock file of any version of Yarn to the selected version.
func parseYarnLock(content string) map[string]string {
	versions := map[string]string{}
	var descriptors []string
	for line := range strings.Lines(content) {
		line = strings.TrimRight(line, "\r\n")
		if version, ok := strings.CutPrefix(line, "  version"); ok {
			for _, descriptor := range descriptors {
				versions[strings.Replace(strings.Trim(descriptor, `" `), "@npm:", "@", 1)] = strings.Trim(version, `:" `)
			}
			descriptors = nil
		} else if header, ok := strings.CutSuffix(line, ":"); ok && !strings.HasPrefix(line, " ") {
			descriptors = strings.Split(header, ",")
		}
	}
	return versions
}
