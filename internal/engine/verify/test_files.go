package verify

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/engine/verify/runner"
)

var (
	// testSourcePattern matches the source files in which the common runners look for tests.
	testSourcePattern = regexp.MustCompile(`(?i:(^|/)test[_-][^/]*|(^|[/._-])(tests?|spec)|\.(tst|test-d))\.(py|go|rs|[cm]?[jt]sx?|rb|php|sh|c|cc|cpp|exs|lua)$` +
		`|[a-z0-9](Tests?|Spec|IT)\.(java|kt|scala|cs|php|swift)$`)
	// fixturePattern matches test directories and the files that hold expected results.
	fixturePattern = regexp.MustCompile(`(?i:(^|/)(tests?|specs?|e2e|testdata|fixtures|golden|__tests__|__snapshots__|__mocks__)/` +
		`|(^|[/._-])(expected|golden|snap)([._-][^/]*)?$)|\.Tests?/`)
	// runnerConfigPattern matches the files that configure only a test runner.
	runnerConfigPattern = regexp.MustCompile(`(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(site|user)customize\.py|\.coveragerc` +
		`|(jest|vitest|playwright)\.(config|setup|workspace)\.\w+|\.mocharc\.\w+|\.cargo/config\.toml|\.config/nextest\.toml)$`)
	// buildConfigPattern matches the files that configure both a test runner and the product.
	buildConfigPattern = regexp.MustCompile(`(^|/)((GNU)?[Mm]akefile|[Jj]ustfile|package\.json|pyproject\.toml|setup\.cfg|vite\.config\.\w+)$`)
	// testWordPattern matches a command or a script's name that suggests testing.
	testWordPattern = regexp.MustCompile(`(?i)(py|vi|unit|doc)test|jest|(^|[^a-z])((run)?tests?|checks?|verify|validate|lint|smoke|accept(ance)?|ci)([^a-z]|$)`)
	// scriptPattern matches the names that a script may have.
	scriptPattern = regexp.MustCompile(`\.(sh|bash|py|[cm]?js|rb|pl)$|(^|/)[^./]+$`)
	shellPattern  = regexp.MustCompile(`\.(sh|bash)$`)
	// wordSeparatorPattern splits a check into the paths and module names in it.
	wordSeparatorPattern = regexp.MustCompile(`[^\pL\pN_./-]+`)
)

// testClassifier decides which files are the tests of one check. The other files are code.
type testClassifier struct {
	command string
	// executedPaths are the scripts that command runs.
	executedPaths []string
	planOutputs   []string
}

func newTestClassifier(command string, planOutputs []string) testClassifier {
	executedPaths, _ := runner.ListExecutedFiles(command)
	return testClassifier{command: command, executedPaths: executedPaths, planOutputs: planOutputs}
}

// isTest reports whether the file is a test, a fixture, runner configuration or a check script. A check may also run the
// product itself, as `python3 todo.py --help` does, so the plan's outputs decide where a name does not.
func (c testClassifier) isTest(name string) bool {
	isOutput, hasTestName, isShell := isWithinAny(name, c.planOutputs), testWordPattern.MatchString(path.Base(name)), shellPattern.MatchString(name)
	switch {
	case testSourcePattern.MatchString(name), fixturePattern.MatchString(name), runnerConfigPattern.MatchString(name):
		return true
	case buildConfigPattern.MatchString(name):
		return !isOutput || testWordPattern.MatchString(c.command)
	case slices.Contains(c.executedPaths, name):
		return !isOutput || hasTestName
	}
	// A Makefile or another script may run it.
	return hasTestName && (isShell || !isOutput && scriptPattern.MatchString(name))
}

// requiresFile reports whether the command would fail without the new file name, because it names the file, its module, or a
// directory that hasOriginal does not know.
func (c testClassifier) requiresFile(name string, hasOriginal func(path string) bool) bool {
	module := strings.ReplaceAll(strings.TrimSuffix(name, path.Ext(name)), "/", ".")
	return slices.ContainsFunc(wordSeparatorPattern.Split(c.command, -1), func(word string) bool {
		word = path.Clean(word)
		isNewDirectory := strings.HasPrefix(name, word+"/") && !hasOriginal(word)
		return word == name || strings.HasSuffix(name, "/"+word) || strings.HasPrefix(word+".", module+".") || isNewDirectory
	})
}

// rustTestModulePattern matches an inline test module as rustfmt formats it.
var rustTestModulePattern = regexp.MustCompile(`(?ms)^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\]\s*)*(?:pub(?:\([a-z]+\))? )?mod \w+ \{(?:[^\n]*\}[ \t\r]*$|.*?^\})\r?\n?`)

// splitRustSource separates the inline test modules of a Rust file from its code.
func splitRustSource(source []byte) (code, tests []byte) {
	return rustTestModulePattern.ReplaceAll(source, nil), slices.Concat(rustTestModulePattern.FindAll(source, -1)...)
}
