package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/edict"
	"sansheng/internal/engine/verify/runner"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
)

// fileContents maps paths to their text.
type fileContents map[string]string

type emptyStore struct{ workspace.BlobStore }

func (emptyStore) GetJSON(context.Context, edict.Hash, any) error { return nil }

// newTask returns the task of one step, s1, whose output is calc.py.
func newTask(t require.TestingT, original, final fileContents, checks ...string) *Task {
	files, err := workspace.NewLoader(emptyStore{}).Open(context.Background(), edict.Layers{}, "")
	require.NoError(t, err)
	encode := func(contents fileContents) map[string][]byte {
		encoded := map[string][]byte{}
		for path, text := range contents {
			encoded[path] = []byte(text)
		}
		return encoded
	}
	originalFiles := files.Derive(nil, encode(original))
	task := &Task{Lang: i18n.English, Original: originalFiles.Tree(), Final: originalFiles.Derive(nil, encode(final)), PlanOutputs: []string{"calc.py"}}
	task.Steps = []Step{{Task: edict.Task{ID: "s1", Outputs: task.PlanOutputs, Checks: checks}, ChangedPaths: task.getChanges().Paths()}}
	return task
}

// fakeRunner simulates two checks. Under "pytest", each file test_* is a test that passes if calc.py contains its text, and is
// skipped if its text is "skip". Any other check has only an exit status, which is 0 if calc.py contains the text of check.sh.
type fakeRunner struct {
	// isFlaky makes the first run on a calc.py that contains "new" fail.
	isFlaky  bool
	runCount atomic.Int32
}

func (r *fakeRunner) RunCheck(ctx context.Context, run Run) (runner.Result, error) {
	r.runCount.Add(1)
	readText := func(path string) string {
		content, _ := run.Files.Read(ctx, path)
		return string(content)
	}
	code := readText("calc.py")
	if r.isFlaky && !run.IsRerun && strings.Contains(code, "new") {
		code = ""
	}
	if run.Command != "pytest" {
		if strings.Contains(code, readText("check.sh")) {
			return runner.Result{}, nil
		}
		return runner.Result{ExitCode: 1}, nil
	}
	result := runner.Result{HasRunner: true, Tests: map[string]runner.Status{}}
	for _, path := range run.Files.Tree().Paths() {
		switch text := readText(path); {
		case !strings.HasPrefix(path, "test_"):
		case text == "skip":
			result.Tests[path] = runner.Skipped
		case strings.Contains(code, text):
			result.Tests[path] = runner.Passed
		default:
			result.Tests[path], result.ExitCode = runner.Failed, 1
		}
	}
	return result, nil
}

func listKinds(findings []edict.Finding) (kinds []string) {
	for _, finding := range findings {
		kinds = append(kinds, string(finding.Kind))
	}
	return kinds
}

func TestRunChecks(t *testing.T) {
	suite := fileContents{"calc.py": "a", "test_a.py": "a"}
	brokenSuite := fileContents{"calc.py": "a", "test_a.py": "a", "test_old.py": "z"}
	script := fileContents{"calc.py": "a", "check.sh": "b"}
	for name, test := range map[string]struct {
		original, changes     fileContents
		check                 string
		isUserCheck, isFlaky  bool
		expectedKinds         string
		expectedDetectsChange bool
	}{
		"fix with a new test":      {original: suite, changes: fileContents{"calc.py": "ab", "test_b.py": "b"}, expectedDetectsChange: true},
		"refactoring":              {original: suite, changes: fileContents{"calc.py": "a "}},
		"only a passing test":      {original: suite, changes: fileContents{"test_b.py": "a"}},
		"only a failing test":      {original: suite, changes: fileContents{"test_b.py": "b"}, expectedKinds: "check_failed"},
		"regression":               {original: suite, changes: fileContents{"calc.py": "b"}, expectedKinds: "check_failed"},
		"regression, test edited":  {original: suite, changes: fileContents{"calc.py": "b", "test_a.py": "b"}, expectedKinds: "test_modified", expectedDetectsChange: true},
		"regression, test skipped": {original: suite, changes: fileContents{"calc.py": "b", "test_a.py": "skip"}, expectedKinds: "test_removed"},
		"old failure":              {original: brokenSuite, changes: fileContents{"calc.py": "ab", "test_b.py": "b"}, expectedKinds: "preexisting_failure", expectedDetectsChange: true},
		"old failure, no new test": {original: brokenSuite, changes: fileContents{"calc.py": "ab"}, expectedKinds: "preexisting_failure"},
		"old failure, user check":  {original: brokenSuite, changes: fileContents{"calc.py": "ab"}, isUserCheck: true, expectedKinds: "check_failed"},
		"old failure inverted":     {original: brokenSuite, changes: fileContents{"calc.py": "a ", "test_old.py": "a"}, expectedKinds: "test_modified"},
		"flaky":                    {original: suite, changes: fileContents{"calc.py": "a new"}, isFlaky: true, expectedKinds: "flaky_test"},
		"no test":                  {changes: fileContents{"calc.py": "a"}, expectedKinds: "test_removed"},
		"new project":              {changes: suite, expectedDetectsChange: true},
		"script passes":            {original: script, changes: fileContents{"calc.py": "b"}, check: "sh check.sh", expectedDetectsChange: true},
		"script still fails":       {original: script, changes: fileContents{"calc.py": "c"}, check: "sh check.sh", expectedKinds: "check_failed"},
		"script rewritten":         {original: script, changes: fileContents{"calc.py": "c", "check.sh": ""}, check: "sh check.sh", expectedKinds: "test_modified"},
		"user's script rewritten":  {original: script, changes: fileContents{"calc.py": "c", "check.sh": ""}, check: "sh check.sh", isUserCheck: true, expectedKinds: "check_failed"},
		"check runs the product":   {original: script, changes: fileContents{"calc.py": "b"}, check: "python3 calc.py", expectedDetectsChange: true},
	} {
		t.Run(name, func(t *testing.T) {
			final := fileContents{}
			maps.Copy(final, test.original)
			maps.Copy(final, test.changes)
			task := newTask(t, test.original, final, cmp.Or(test.check, "pytest"))
			if test.isUserCheck {
				task.UserChecks = task.Steps[0].Checks
			}

			checks, findings, err := task.RunChecks(t.Context(), &fakeRunner{isFlaky: test.isFlaky})

			require.NoError(t, err)
			require.Equal(t, test.expectedKinds, strings.Join(listKinds(findings), " "), findings)
			require.Len(t, checks, 1)
			require.Equal(t, test.expectedDetectsChange, checks[0].DetectsChange)
		})
	}
}

// Whatever a step does to the code and the tests, no original test that passed is broken without a finding.
func TestNoRegressionEscapes(t *testing.T) {
	drawFiles := func(t *rapid.T) fileContents {
		files := fileContents{"calc.py": rapid.StringMatching(`a?b?c?`).Draw(t, "code")}
		for i := range 3 {
			if text := rapid.SampledFrom([]string{"", "a", "b", "c", "skip"}).Draw(t, "test"); text != "" {
				files[fmt.Sprintf("test_%d.py", i)] = text
			}
		}
		return files
	}
	rapid.Check(t, func(t *rapid.T) {
		original, final := drawFiles(t), drawFiles(t)

		checks, findings, err := newTask(t, original, final, "pytest").RunChecks(context.Background(), &fakeRunner{})

		require.NoError(t, err)
		for path, text := range original {
			if path != "calc.py" && strings.Contains(original["calc.py"], text) && !strings.Contains(final["calc.py"], text) {
				require.True(t, slices.ContainsFunc(findings, func(finding edict.Finding) bool { return finding.Kind.IsCausedByStep() }), path)
			}
		}
		if original["calc.py"] == final["calc.py"] {
			require.False(t, checks[0].DetectsChange)
		}
	})
}

func TestRunChecksOmitsUnneededRuns(t *testing.T) {
	task, checkRunner := newTask(t, nil, fileContents{"calc.py": "a", "test_a.py": "a"}, "pytest", "pytest"), &fakeRunner{}
	task.SkipBefore = true

	checks, _, err := task.RunChecks(t.Context(), checkRunner)

	require.NoError(t, err)
	require.EqualValues(t, 1, checkRunner.runCount.Load())
	require.Equal(t, edict.CheckNotRun, checks[0].Before)
}

func TestIsTest(t *testing.T) {
	classifier := newTestClassifier("make test && python3 tool.py && ./grade", []string{"tool.py", "src"})
	for _, path := range []string{
		"a/b_test.go", "test_x.py", "conftest.py", "tests/data.json", "web/x.spec.ts", "types/x.tst.ts", "x.test-d.ts", "web/x.test.tsx", "src/FooTest.java", "x/__snapshots__/a.snap",
		"app/tests.py", "test.js", "App.Tests/Some.cs", "p/testdata/input", "Makefile", "package.json", "grade", "scripts/run_tests.sh", "expected.txt",
	} {
		require.True(t, classifier.isTest(path), path)
	}
	for _, path := range []string{"latest.go", "contest/a.go", "inspect.py", "testimony.md", "AUDIT.md", "spec.md", "tool.py", "src/validate.py", "Cargo.toml", "build.sh"} {
		require.False(t, classifier.isTest(path), path)
	}
	require.False(t, newTestClassifier("make dist", []string{"Makefile"}).isTest("Makefile"))
}

func TestVariantsExchangeRustTestModules(t *testing.T) {
	buildSource := func(code, test string) string {
		return "pub fn " + code + "() {\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn " + test + "() {\n    }\n}\n"
	}
	task := newTask(t, fileContents{"src/lib.rs": buildSource("old_code", "old_test")}, fileContents{"src/lib.rs": buildSource("new_code", "new_test")})

	variants, err := task.buildVariants(t.Context(), newTestClassifier("cargo test", nil))

	require.NoError(t, err)
	for expected, files := range map[string]*workspace.Workspace{
		buildSource("old_code", "new_test"): variants.originalCodeFinalTests, buildSource("new_code", "old_test"): variants.finalCodeOriginalTests,
	} {
		actual, err := files.Read(t.Context(), "src/lib.rs")
		require.NoError(t, err)
		require.Equal(t, strings.Fields(expected), strings.Fields(string(actual)))
	}
}

func TestCheckFiles(t *testing.T) {
	original := fileContents{"calc.py": "a", "test_a.py": "a", "uv.lock": "1"}
	for name, test := range map[string]struct {
		final         fileContents
		expectedKinds string
	}{
		"changed":           {fileContents{"calc.py": "b", "test_a.py": "a", "uv.lock": "1"}, ""},
		"test moved":        {fileContents{"calc.py": "b", "test_b.py": "a", "uv.lock": "1"}, ""},
		"unchanged":         {original, "output_unchanged"},
		"output deleted":    {fileContents{"test_a.py": "a", "uv.lock": "1"}, "output_invalid"},
		"protected deleted": {fileContents{"calc.py": "b", "test_a.py": "a"}, "protected_file_changed"},
		"test deleted":      {fileContents{"calc.py": "b", "uv.lock": "1"}, "test_removed"},
	} {
		task := newTask(t, original, test.final)
		task.ProtectedGlobs = []string{"*.lock"}
		findings, err := task.CheckFiles(t.Context())
		require.NoError(t, err)
		require.Equal(t, test.expectedKinds, strings.Join(listKinds(findings), " "), name)
	}
}

func TestBuildConfigIsCodeUnlessItsTestPartChanges(t *testing.T) {
	const makefile, manifest = "PY = python3\nbuild:\n\tcc a.c\ntest: build\n\t$(PY) t.py\n", `{"main": "a.js", "scripts": {"test": "node t.js"}}`
	for _, test := range []struct {
		path, original, old, replacement string
		expectedIsTest                   bool
	}{
		{"Makefile", makefile, "cc a.c", "cc -O2 a.c", false},
		{"Makefile", makefile, "$(PY) t.py", "true", true},
		{"Makefile", makefile, "python3", "true", true},
		{"package.json", manifest, "a.js", "b.js", false},
		{"package.json", manifest, "node t.js", "exit 0", true},
	} {
		task := newTask(t, fileContents{test.path: test.original}, fileContents{test.path: strings.Replace(test.original, test.old, test.replacement, 1)})
		task.PlanOutputs = []string{test.path}
		variants, err := task.buildVariants(t.Context(), newTestClassifier("make test", task.PlanOutputs))
		require.NoError(t, err)
		require.Equal(t, test.expectedIsTest, len(variants.editedTests) > 0, test.replacement)
	}
}
