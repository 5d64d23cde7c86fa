package runner

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
)

var durationPattern = regexp.MustCompile(`\d+\.\d+s|\(\d+\) panicked`)

func removeDurations(output string) string { return durationPattern.ReplaceAllString(output, "") }

func TestGoTest(t *testing.T) {
	testutil.RequireProgram(t, "go")
	command := newCommand(t, map[string]string{
		"go.mod": "module example.com/m\ngo 1.27\n",
		"a/a_test.go": `package a
import ("fmt"; "testing")
func TestPass(t *testing.T) { t.Log("hidden"); fmt.Println("--- FAIL: TestPrinted (0.00s)") }
func TestFail(t *testing.T) {
	t.Log("first")
	t.Run("x/y", func(t *testing.T) { t.Error("second\nthird") })
	t.Run("skip", func(t *testing.T) { t.Skip("hidden") })
}`,
		"broken/b_test.go": "package broken\nvar _ = missing",
		"early/e_test.go":  "package early\nimport (\"os\"; \"testing\")\nfunc TestMain(*testing.M) { os.Exit(0) }\nfunc TestA(*testing.T) {}",
		"panics/p_test.go": "package panics\nimport \"testing\"\nfunc TestA(*testing.T) { panic(1) }\nfunc TestB(*testing.T) {}",
	})
	// The cache outlives the test, because compiling the standard library takes most of a minute.
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	command.BuildCacheDir = filepath.Join(cache, "sansheng-ci", "build-cache")
	command.Env = []string{"GOFLAGS=-vet=off"}

	tests := map[string]Status{
		"example.com/m/a.TestPass": Passed, "example.com/m/a.TestFail": Failed,
		"example.com/m/a.TestFail/x/y": Failed, "example.com/m/a.TestFail/skip": Skipped,
	}
	output := assertResult(t, command, "go test ./a", Result{ExitCode: 1, HasRunner: true, Tests: tests})
	assert.Equal(t, removeDurations(runPlain(t, command, "go test ./a")), removeDurations(output))
	assertResult(t, command, "go test -json ./a ./broken", Result{ExitCode: 1, HasRunner: true, Tests: tests, LoadErrors: []string{"example.com/m/broken"}})
	assertResult(t, command, "go list ./a && cd a && go test -v -cover -run Pass | grep coverage:", Result{HasRunner: true, Tests: map[string]Status{"example.com/m/a.TestPass": Passed}})
	assertResult(t, command, "go test ./early", Result{HasRunner: true})
	assertResult(t, command, "go test ./panics", Result{ExitCode: 1, HasRunner: true, HasOtherFailure: true, Tests: map[string]Status{"example.com/m/panics.TestA": Failed}})
}

func TestCargoTest(t *testing.T) {
	testutil.RequireProgram(t, "cargo")
	command := newCommand(t, map[string]string{
		"Cargo.toml":  "[package]\nname = \"demo\"\nedition = \"2021\"\n",
		"src/lib.rs":  "/// ```\n/// demo::run();\n/// ```\npub fn run() {}\n#[test] fn a_pass() {}\n#[test] fn fail() { panic!() }\n#[test] #[ignore] fn skip() {}\n",
		"tests/it.rs": "#[test] #[should_panic] fn pass() { panic!() }",
	})
	command.Env = []string{"RUST_TEST_THREADS=1"}
	unitTests := map[string]Status{"demo/src/lib.rs::a_pass": Passed, "demo/src/lib.rs::fail": Failed, "demo/src/lib.rs::skip": Skipped}
	tests := map[string]Status{"tests/it.rs::pass": Passed, "src/lib.rs - run (doctest 1)": Passed}
	maps.Copy(tests, unitTests)
	assertResult(t, command, "cargo test", Result{ExitCode: 101, HasRunner: true, Tests: tests})
	assertResult(t, command, "cargo test --lib -- --nocapture", Result{ExitCode: 101, HasRunner: true, Tests: unitTests})
	for _, check := range []string{"cargo test -q --lib --no-fail-fast", "cargo test --lib 2>/dev/null"} {
		output := assertResult(t, command, check, Result{ExitCode: 101, HasRunner: true, Tests: unitTests})
		assert.Equal(t, removeDurations(runPlain(t, command, check)), removeDurations(output))
	}
	assertResult(t, command, "echo invalid >src/lib.rs; cargo test", Result{ExitCode: 101, HasRunner: true, LoadErrors: []string{"demo"}})
}
