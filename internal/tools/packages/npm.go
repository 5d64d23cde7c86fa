package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace/repo"
)

// npmScript runs "npm install" with the arguments in "$@". Unlike "npm ci", that accepts a lock file with workspaces that have no
// manifest here. The retry replaces the legacy-peer-deps setting of a repository's .npmrc, which is not read.
const npmScript = `export npm_config_registry="$` + sandbox.ServiceURLVariable + `/npm/" npm_config_offline=false npm_config_fetch_retries=1
export npm_config_fetch_retry_mintimeout=500 npm_config_audit=false npm_config_fund=false npm_config_loglevel=error
export npm_config_omit_lockfile_registry_resolved=true
prefix=$(node -p 'path.resolve(process.execPath, "../..")')
if test -f "$prefix/include/node/node.h"; then export npm_config_nodedir="$prefix"; fi
cd project
if ! npm install "$@" >"$TMPDIR/output.txt" 2>&1; then
	grep -q ERESOLVE "$TMPDIR/output.txt" || { cat "$TMPDIR/output.txt"; exit 1; }
	npm install --legacy-peer-deps "$@"
fi
mkdir -p node_modules
echo '*' >node_modules/.gitignore
`

const (
	nodeModules = "node_modules"
	// npmProjectDirectory is the directory of a job that has package.json.
	npmProjectDirectory = "project"
)

var npmDependencyFields = []string{"dependencies", "devDependencies", "optionalDependencies"}

func newNpmJob(arguments ...string) *job {
	return &job{
		ecosystem: edict.Npm, files: map[string][]byte{}, script: "set -- " + quoteShell(arguments...) + "\n" + npmScript,
		toolchainScript: "node --version; command -v npm || { echo 'npm: not found'; exit 1; }",
		outputs:         []string{path.Join(npmProjectDirectory, nodeModules)},
	}
}

func (i *Installer) installNpm(ctx context.Context, result *ecosystemResult, projects []*job, declared []string) error {
	for _, j := range projects {
		i.addProject(ctx, result, j)
	}
	if len(declared) == 0 {
		return nil
	}
	j := newNpmJob(slices.Concat([]string{"--save-exact", "--"}, declared)...)
	manifestPath := path.Join(npmProjectDirectory, "package.json")
	j.files[manifestPath] = []byte(`{"private": true}`)
	j.declared, j.isPinned, j.apply = declared, areExactVersions(declared, "@"), applyDeclaredNpm
	j.parseVersions = func(readFile func(string) []byte) (versions []string) {
		var manifest map[string]any
		_ = json.Unmarshal(readFile(manifestPath), &manifest) // an unreadable file has no versions to report
		for name, version := range getTable(manifest, "dependencies") {
			versions = append(versions, name+"@"+getString(version))
		}
		return versions
	}
	return i.addDeclared(ctx, result, j)
}

// addNpmProject adds a job for the project, unless it has no dependencies.
func (p *plan) addNpmProject(current *project, manifests map[string][]byte) {
	j := newNpmJob()
	j.directory, j.manifest, j.apply = current.directory, path.Join(current.directory, "package.json"), applyNpmProject
	if manifests[j.manifest] == nil {
		return
	}
	members, err := parseNpmManifests(current, manifests)
	if err != nil {
		p.warnInvalid(j.manifest, err)
		return
	}
	for _, format := range npmLockFormats {
		name := path.Join(current.directory, format.name)
		if content, ok := manifests[name]; ok {
			j.manifest = name
			err = format.apply(j, content, members)
			break
		}
	}
	if err != nil {
		p.warnInvalid(j.manifest, err)
		return
	}
	hasDependencies := members["."]["workspaces"] != nil
	for _, directory := range slices.Sorted(maps.Keys(members)) {
		manifest := members[directory]
		// The project's own scripts need its sources, and devEngines may demand another package manager.
		delete(manifest, "scripts")
		delete(manifest, "devEngines")
		for _, field := range npmDependencyFields {
			for name, version := range getTable(manifest, field) {
				hasDependencies = hasDependencies || directory == "."
				if strings.HasPrefix(getString(version), "workspace:") {
					getTable(manifest, field)[name] = "*"
				}
			}
		}
		j.files[path.Join(npmProjectDirectory, directory, "package.json")], _ = json.Marshal(manifest) // decoded JSON always encodes
		if directory != "." {
			j.outputs = append(j.outputs, path.Join(npmProjectDirectory, directory, nodeModules))
		}
	}
	if hasDependencies {
		p.npm = append(p.npm, j)
	}
}

// npmManifests maps a directory, relative to the project, to its decoded package.json.
type npmManifests map[string]map[string]any

// parseNpmManifests omits an invalid manifest below the project's directory. npm would need it only if it were a workspace.
func parseNpmManifests(current *project, manifests map[string][]byte) (npmManifests, error) {
	members := npmManifests{}
	for _, name := range current.paths {
		if path.Base(name) != "package.json" {
			continue
		}
		var manifest map[string]any
		err := json.Unmarshal(trimByteOrderMark(manifests[name]), &manifest)
		directory := current.getRelativePath(path.Dir(name))
		if manifest != nil {
			members[directory] = manifest
		} else if directory == "." {
			return nil, cmp.Or(err, errors.New("package.json is not a JSON object"))
		}
	}
	return members, nil
}

func applyNpmProject(l layer, command *sandbox.Command) {
	for _, output := range l.entry.Outputs {
		target := path.Join(l.job.directory, strings.TrimPrefix(output, npmProjectDirectory+"/"))
		if l.canMountAt(command, target) {
			mountNodeModules(command, l.entry.getPath(output), target)
		}
	}
}

// mountNodeModules mounts hostPath at target in the workspace, in the same way as a repository's own node_modules.
func mountNodeModules(command *sandbox.Command, hostPath, target string) {
	source := repo.Source{Mounts: []repo.Mount{{Host: hostPath, Target: target}}}
	if target == nodeModules {
		source.PathDirs = []string{"node_modules/.bin"}
	}
	command.Mounts = append(command.Mounts, sandbox.Mount{Host: hostPath, Target: target})
	command.ScratchDirectories = append(command.ScratchDirectories, source.ListScratchDirectories()...)
	command.Script += source.BuildPrelude()
}

// applyDeclaredNpm mounts the packages as the workspace's node_modules, or where Node.js looks next if the repository has its own.
func applyDeclaredNpm(l layer, command *sandbox.Command) {
	output := l.job.outputs[0]
	if l.canMountAt(command, nodeModules) {
		mountNodeModules(command, l.entry.getPath(output), nodeModules)
		return
	}
	directory := "/" + nodeModules
	if runtime.GOOS == "linux" {
		command.Mounts = append(command.Mounts, sandbox.Mount{Host: l.entry.getPath(output), Target: directory})
	} else {
		// Only Linux can mount in a parent of the workspace. NODE_PATH serves require, but not import.
		directory = l.mountAtHostPath(command, output)
		command.Env = append(command.Env, "NODE_PATH="+directory)
	}
	// The repository's own programs come first, as its packages do.
	command.Script += `export PATH="$PWD/node_modules/.bin":` + quoteShell(directory+"/.bin") + `:"$PATH"; `
}
