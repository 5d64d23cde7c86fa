package packages

import (
	"context"
	_ "embed"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace/repo"
)

//go:embed scripts/create_environment.py
var createEnvironmentScript []byte

// environmentDirectory is the virtual environment that createEnvironmentScript creates.
const environmentDirectory = "environment"

var (
	pipNamePattern      = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?`)
	pipSeparatorPattern = regexp.MustCompile(`[-_.]+`)
	pipPinPattern       = regexp.MustCompile(`^[\w.-]+\s*(\[[^\]]*\])?\s*===?\s*[\w.+!]+\s*(;|$)`)
	// interpreterPartPattern matches the names of the mounts that a Python installation consists of.
	interpreterPartPattern = regexp.MustCompile(`^(bin|lib|lib64|include|python[\w.]*)$`)
)

// pipRequest is the input of createEnvironmentScript.
type pipRequest struct {
	Requirements []string `json:"requirements"`
	// HashedRequirements have --hash options. Requirements has them too, without the options.
	HashedRequirements []string `json:"hashed_requirements"`
	Constraints        []string `json:"constraints"`
	// KeepsParentVersions makes the parent's packages satisfy requirements, and forbids other versions of them.
	KeepsParentVersions bool           `json:"keeps_parent_versions"`
	Projects            []localProject `json:"projects"`
	// SourceDirectories are added to sys.path, relative to the workspace.
	SourceDirectories []string `json:"source_directories"`
}

// localProject is the metadata of a package in the repository.
type localProject struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// EntryPoints is the content of entry_points.txt.
	EntryPoints string `json:"entry_points"`
}

// pythonEnvironment is an environment that declared packages add to.
type pythonEnvironment struct {
	hostPath string
	// mounts are what its interpreter needs.
	mounts []sandbox.Mount
}

// newPipJob returns a job whose parent is the python3 on PATH if parent is nil.
func newPipJob(request pipRequest, parent *pythonEnvironment) *job {
	j := &job{ecosystem: edict.Pip, outputs: []string{environmentDirectory}}
	interpreter := "python3"
	if parent != nil {
		interpreter = quoteShell(filepath.Join(parent.hostPath, "bin", "python"))
		distributions, _ := fs.Glob(os.DirFS(parent.hostPath), "lib/*/site-packages/*-info") // the pattern is well formed
		j.mounts, j.mountedState = parent.mounts, hashStrings(distributions...)
		request.KeepsParentVersions = true
	}
	encoded, _ := json.Marshal(request) // strings and lists always encode
	j.files = map[string][]byte{"request.json": encoded, "create_environment.py": createEnvironmentScript}
	j.script = interpreter + " create_environment.py"
	// Virtual environments share the real path of their interpreter, but not their packages.
	j.toolchainScript = interpreter + ` -S -c 'import os, sys; print(sys.version, sys.executable, os.path.realpath(sys.executable))'`
	j.isPinned = !slices.ContainsFunc(request.Requirements, func(requirement string) bool { return !pipPinPattern.MatchString(requirement) })
	return j
}

// installPip creates one environment for each project, and one for declared. The latter adds to the repository's own environment, or
// else to that of the first project.
func (i *Installer) installPip(ctx context.Context, result *ecosystemResult, projects []*job, declared []string, mounts []sandbox.Mount) error {
	if len(projects) == 0 && len(declared) == 0 {
		return nil
	}
	parent, parentDirectory := findPythonEnvironment(mounts)
	for _, j := range projects {
		// SelectManifests recognizes an environment only by its name.
		if parentDirectory != "." && !edict.IsWithin(j.directory, parentDirectory) {
			// The host's packages do not constrain declared ones, which could then replace a locked version.
			if len(declared) == 0 && i.isSatisfiedByHost(ctx, j) {
				j = j.hostJob
			}
			i.addProject(ctx, result, j)
		}
	}
	if parent == nil && len(result.layers) > 0 {
		result.layers[0].isOnPath = true
		hostPath := result.layers[0].entry.getPath(environmentDirectory)
		parent = &pythonEnvironment{hostPath: hostPath, mounts: []sandbox.Mount{{Host: hostPath, Target: hostPath}}}
	}
	if len(declared) == 0 {
		return nil
	}
	j := newPipJob(pipRequest{Requirements: declared}, parent)
	j.declared = declared
	j.parseVersions = func(readFile func(string) []byte) []string {
		return selectDeclaredPins(strings.Fields(string(readFile("versions.txt"))), declared)
	}
	j.apply = func(l layer, command *sandbox.Command) {
		hostPath := l.mountAtHostPath(command, environmentDirectory)
		command.Script += formatActivation(hostPath)
		if parent != nil {
			// A command may name the parent's interpreter, as in .venv/bin/pytest.
			command.Script += `export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}"` + quoteShell(hostPath+"/hook") + "; "
		}
	}
	return i.addDeclared(ctx, result, j)
}

var pipExtrasPattern = regexp.MustCompile(`\[.*\]`)

// selectDeclaredPins returns those of pins, such as "psycopg==3.2", that declared names, with the declared extras.
func selectDeclaredPins(pins, declared []string) (selected []string) {
	for _, pin := range pins {
		for _, specifier := range declared {
			if getPipName(specifier) == getPipName(pin) {
				selected = append(selected, strings.Replace(pin, "==", pipExtrasPattern.FindString(specifier)+"==", 1))
			}
		}
	}
	return selected
}

// findPythonEnvironment returns the first virtual or conda environment that mounts puts in the workspace, and the workspace directory
// that contains it. The result has none of the other mounts, which include the repository's git objects.
func findPythonEnvironment(mounts []sandbox.Mount) (environment *pythonEnvironment, directory string) {
	var interpreterMounts []sandbox.Mount
	for _, mount := range mounts {
		switch {
		case filepath.IsAbs(mount.Target):
			if interpreterPartPattern.MatchString(filepath.Base(mount.Target)) {
				interpreterMounts = append(interpreterMounts, mount)
			}
		case environment != nil:
		case pathExists(filepath.Join(mount.Host, "pyvenv.cfg")):
			environment = &pythonEnvironment{hostPath: mount.Host, mounts: []sandbox.Mount{{Host: mount.Host, Target: mount.Host}}}
			directory = path.Dir(mount.Target)
		case path.Base(mount.Target) == "bin" && pathExists(filepath.Join(mount.Host, "python")):
			environment, directory = &pythonEnvironment{hostPath: filepath.Dir(mount.Host)}, path.Join(mount.Target, "../..")
		}
	}
	if environment != nil {
		environment.mounts = append(environment.mounts, interpreterMounts...)
	}
	return environment, directory
}

func pathExists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// applyPipProject mounts the environment as the project's .venv.
func applyPipProject(l layer, command *sandbox.Command) {
	hostPath := l.mountAtHostPath(command, environmentDirectory)
	if target := path.Join(l.job.directory, ".venv"); l.canMountAt(command, target) {
		command.Mounts = append(command.Mounts, sandbox.Mount{Host: hostPath, Target: target})
		command.Script += repo.Source{Mounts: []repo.Mount{{Target: target}}}.BuildPrelude()
	}
	command.Script += `export SANSHENG_WORKSPACE="$PWD"; `
	if l.isOnPath {
		command.Script += formatActivation(hostPath)
	}
}

func formatActivation(environment string) string {
	return "export PATH=" + quoteShell(environment+"/bin") + `:"$PATH"; `
}

// normalizePipName returns name in the form of PEP 503.
func normalizePipName(name string) string {
	return strings.ToLower(pipSeparatorPattern.ReplaceAllString(name, "-"))
}

// getPipName returns the normalized name in requirement, or "".
func getPipName(requirement string) string {
	if match := pipNamePattern.FindStringSubmatch(requirement); match != nil {
		return normalizePipName(match[1])
	}
	return ""
}
