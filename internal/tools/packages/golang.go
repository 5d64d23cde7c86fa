package packages

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/tools/sandbox"
)

const goSetupScript = `export GOMODCACHE="$PWD/modules" GOPROXY="$` + sandbox.ServiceURLVariable + `/go" GOTOOLCHAIN=local
mkdir -p modules/cache/download
`

// goDownloadFunction downloads what the module or workspace in $1 needs. "go work use" drops the members that have no manifest here.
const goDownloadFunction = `download() (cd "$1" && { test ! -f go.work || go work use -r .; } && go mod download)
`

// goDeclaredScript resolves the declared modules in "$@". A step may import any package of a declared module, and "go mod tidy" also
// needs the dependencies of their tests. The second download is optional, because some of those may not resolve.
const goDeclaredScript = `mkdir declared
cd declared
go mod init declared.invalid/module 2>/dev/null
go get "$@"
go list -m all >../versions.txt
for specifier; do
	while read -r module version; do
		case "${specifier%@*}/" in "$module"/*) go get -t "$module/...@$version" || true ;; esac
	done <../versions.txt
done
go mod download
go mod download all || true
cd ..
`

// goIndexScript makes the module cache a usable proxy: go lists versions of which it has only go.mod, and "latest" would select those.
const goIndexScript = `find modules/cache/download -path '*/@v/list' | while read -r list; do
	for archive in "${list%list}"*.zip; do
		if test -f "$archive"; then archive=${archive##*/}; echo "${archive%.zip}"; fi
	done >"$list"
done
`

func newGoJob() *job {
	return &job{
		ecosystem: edict.Go, files: map[string][]byte{}, script: goSetupScript + goDownloadFunction,
		toolchainScript: "GOTOOLCHAIN=local go version", outputs: []string{"modules"}, isPinned: true, apply: applyGo,
	}
}

// addGoProjects adds one job for all the modules. Only the failure of the first project fails the job.
func (p *plan) addGoProjects(projects []*project, manifests map[string][]byte) {
	if len(projects) == 0 {
		return
	}
	j := newGoJob()
	j.manifest, j.hostCheckScript = projects[0].paths[0], goDownloadFunction
	for index, current := range projects {
		for _, name := range current.paths {
			j.files[path.Join("project", name)] = manifests[name]
		}
		download := "download " + quoteShell(path.Join("project", current.directory))
		j.hostCheckScript += download + "\n"
		if index > 0 {
			download += " 2>output.txt || { echo " + quoteShell(current.paths[0]+":") + "; cat output.txt; } >>" + warningFile
		}
		j.script += download + "\n"
	}
	j.script += goIndexScript
	p.golang = j
}

// addGoModules returns a job that installs declared, and the modules of base unless base is nil.
func addGoModules(base *job, declared []string) *job {
	j := newGoJob()
	if base != nil {
		j.files, j.script, j.manifest = maps.Clone(base.files), base.script, base.manifest
	}
	j.script += "set -- " + quoteShell(declared...) + "\n" + goDeclaredScript + goIndexScript
	j.declared, j.isPinned = declared, areExactVersions(declared, "@v")
	j.parseVersions = func(readFile func(string) []byte) (versions []string) {
		// The modules are sorted, so the longest prefix of a package's path is the last one.
		lines := strings.Split(string(readFile("versions.txt")), "\n")
		for _, specifier := range declared {
			name, _, _ := strings.Cut(specifier, "@")
			for _, line := range slices.Backward(lines) {
				if module, version, ok := strings.Cut(line, " "); ok && edict.IsWithin(name, module) {
					versions = append(versions, module+"@"+version)
					break
				}
			}
		}
		return versions
	}
	return j
}

// applyGo replaces the module cache. The checksum database is off because it is unreachable, and was consulted at installation.
func applyGo(l layer, command *sandbox.Command) {
	directory := l.mountAtHostPath(command, "modules")
	if command.AllowNetwork {
		// The command's own module cache stays writable, so that it can download more modules.
		command.Env = append(command.Env, "GOPROXY="+formatGoProxy(directory)+",https://proxy.golang.org,direct")
		return
	}
	if l.isIncomplete {
		// The user's module cache may have what the proxy lacks, such as private modules. The command extracts from both caches.
		command.Script += "export GOPROXY=" + quoteShell(formatGoProxy(directory)) + `"${GOMODCACHE:+,file://$GOMODCACHE/cache/download}"`
		command.Script += ` GOMODCACHE="$HOME/go/pkg/mod" GOSUMDB=off; `
		return
	}
	command.Env = append(command.Env, "GOMODCACHE="+directory, "GOPROXY="+formatGoProxy(directory), "GOSUMDB=off")
}

// formatGoProxy returns the URL of a module cache. In GOPROXY a comma separates URLs.
func formatGoProxy(moduleCache string) string {
	proxy := url.URL{Scheme: "file", Path: moduleCache + "/cache/download"}
	return strings.ReplaceAll(proxy.String(), ",", "%2C")
}
