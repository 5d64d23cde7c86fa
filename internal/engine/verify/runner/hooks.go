package runner

import (
	"embed"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"mvdan.cc/sh/v3/syntax"

	"sansheng/internal/engine/verify/runner/strictshell"
)

// hookFiles attach to the test runners inside the sandbox. Each hook writes its report to a file whose path starts with
// $SANSHENG_REPORT, and removes that variable while tests run, so that a runner inside a test is not counted.
//
//go:embed hooks/*.sh hooks/*.awk hooks/*.py hooks/*.cjs
var hookFiles embed.FS

// stateDirectory is relative to the command's home.
const stateDirectory = ".sansheng-check"

// startScript follows the prelude.
const startScript = `export SANSHENG_HOOKS="$HOME/` + stateDirectory + `"
. "$SANSHENG_HOOKS/start.sh"
`

// shimmedPrograms are intercepted through PATH, by hooks/shim.sh.
var shimmedPrograms = []string{"go", "cargo", "node", "python", "python3", "pytest", "uv"}

// hookDestinations has the hooks that are not installed under their own name. Nothing else may be importable from PYTHONPATH.
var hookDestinations = map[string]string{"sitecustomize.py": "python/sitecustomize.py"}

// installHooks creates the state directory in home, with the hooks and script in it, and opens it.
func installHooks(home, script string) (*os.Root, error) {
	directory := filepath.Join(home, stateDirectory)
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	// Mkdir fails if an earlier command has left reports or symlinks here.
	if err := errors.Join(os.Mkdir(directory, 0o700), os.Mkdir(filepath.Join(directory, strictshell.ReportDirectory), 0o700)); err != nil {
		return nil, err
	}
	files := map[string][]byte{"library.sh": []byte(strictshell.Library), "check.sh": []byte(script), strictshell.FailureLogFile: nil}
	entries, err := hookFiles.ReadDir("hooks")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := entry.Name()
		content, err := hookFiles.ReadFile("hooks/" + name)
		if err != nil {
			return nil, err
		}
		if destination, ok := hookDestinations[name]; ok {
			name = destination
		}
		files[name] = content
	}
	for _, program := range shimmedPrograms {
		files[filepath.Join("shims", program, program)] = files["shim.sh"]
	}
	for name, content := range files {
		if err := writeExecutable(filepath.Join(directory, name), content); err != nil {
			return nil, err
		}
	}
	return os.OpenRoot(directory)
}

// writeExecutable creates a program. A process that another goroutine forks meanwhile inherits the descriptor until its exec,
// and the program cannot start during that time ("text file busy"). The lock excludes such forks.
func writeExecutable(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, 0o700) //nolint:gosec // the shims must be executable
}

// keepPythonHook appends the Python hook's directory to a value that the check assigns to PYTHONPATH. The shims do the same,
// but do not see a program that is called by its path, such as .venv/bin/pytest.
func keepPythonHook(assignment *syntax.Assign) {
	if assignment.Name != nil && assignment.Name.Value == "PYTHONPATH" && assignment.Value != nil {
		assignment.Value.Parts = append(assignment.Value.Parts, &syntax.Lit{Value: `:"$SANSHENG_HOOKS/python"`})
	}
}
