package runner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
)

func TestExitStatusIsStrict(t *testing.T) {
	command := newCommand(t, map[string]string{"strict.sh": "set -e\nfalse\ntrue\n"})
	for check, exitCode := range map[string]int{
		"":                                   0,
		"true # comment":                     0,
		"false; true":                        1,
		"false && true; echo x":              1,
		"! true; echo x":                     1,
		"! false; echo x":                    0,
		"(exit 3) | cat":                     3,
		"true | (exit 3) | cat":              3,
		"(false; true); true":                1,
		"{ false && true; true; } >out":      1,
		"{ false; true; } | cat":             1,
		"echo a | { false; cat; }":           1,
		"x=$(false | cat); true":             1,
		"x=$(<strict.sh); test -n \"$x\"":    0,
		"false; echo $?":                     1,
		"false && exit 0; true":              1,
		"set +e; false; true":                1,
		"time false | cat":                   1,
		"f() { false; true; }; f":            1,
		"(. ./strict.sh); true":              1,
		"for i in 1 2; do test $i = 2; done": 1,
		"if true; then false; true; fi":      1,
		"case a in a) false; true;; esac":    1,
		"false | cat || exit 4":              4,
		"true && exit 5; true":               5,
		"false || { false; true; }":          1,

		"false || true":                                      0,
		"false && false || true":                             0,
		"if false; then false; fi":                           0,
		"if false | true; then true; else false; fi":         0,
		"while false; do false; done":                        0,
		"f() { false; true; }; if f; then :; else false; fi": 0,
		"(exit 2); test $? -eq 2":                            0,
		"(exit 2); status=$?; test $status -eq 2":            0,
		"false | true; test ${PIPESTATUS[0]} = 1":            0,
		"false || { test $? = 1; }":                          0,
		"grep -q TODO strict.sh && exit 1; true":             0,
		"for i in 1 2; do test $i = 2 && break; :; done":     0,
		"for i in 1 2; do test $i = 2 || continue; done":     0,
		"sleep 0 & wait $!":                                  0,
		"set -euo pipefail; yes | head -1; true":             0,
		"yes | cat | grep -q y":                              0,
		"seq 100000 | head -1":                               0,
		"{ seq 100000; exit 3; } | head -1":                  3,
		"{ sleep 1000 & echo started; } | grep -q started":   0,
	} {
		result := runCheck(t, command, check)
		assert.Equal(t, exitCode, result.ExitCode, "%s\n%s", check, result.Output)
		assert.Equal(t, exitCode != 0, result.HasOtherFailure, check)
		assert.False(t, result.HasRunner, check)
	}
}

func TestOutputEqualsThatOfThePlainScript(t *testing.T) {
	command := newCommand(t, nil)
	for _, check := range []string{
		"cat <<EOF | tr a b && echo c\na $((1 + 1))\n  'a'\nEOF\necho d",
		"echo a | cat - /dev/fd/3 3<<'EOF' | cat\n$b\nEOF",
		"cat <<A && cat <<-B\na\nA\n\tb\n\tB\n",
		"if true; then\n(cat <<EOF\n a\nEOF\n)\nfi; x=$(cat <<EOF | cat\nb\nEOF\n); echo \"$x\"",
		"echo 'a\n  b' \\\n \"c\n d\" |& cat; echo `echo e` >&2",
		"printf 'a\\nb\\n' | while read -r line; do echo \"<$line>\"; done | (cat)",
		"mkdir -p d; cd d && x=1 && echo $x $PWD",
	} {
		result := runCheck(t, command, check)
		assert.Zero(t, result.ExitCode, check)
		assert.Equal(t, runPlain(t, command, check), result.Output, check)
	}
}

func TestClosedPipeIsNotAFailure(t *testing.T) {
	testutil.RequireProgram(t, "python3")
	testutil.RequireProgram(t, "node")
	assertResult(t, newCommand(t, nil), `python3 -c 'for i in range(50000): print(i)' | head -1
		python3 -c 'while True: print("y" * 999)' | grep -q y
		node -e 'for (let i = 0; i < 999; i++) process.stdout.write("y".repeat(999) + "\n")' | grep -q y`, Result{})
}

func TestSyntaxErrorRunsNothing(t *testing.T) {
	output := assertResult(t, newCommand(t, nil), "echo started\nif true; then", Result{ExitCode: 2, HasOtherFailure: true})
	assert.Contains(t, output, "check:2:")
	assert.NotContains(t, output, "started")
}

func TestPreludeRunsFirst(t *testing.T) {
	command := newCommand(t, nil)
	command.Script = "export NAME=value"
	assert.Equal(t, "value\n", assertResult(t, command, "echo $NAME", Result{}))
}

func TestTimeoutIsAnOtherFailure(t *testing.T) {
	command := newCommand(t, nil)
	command.Timeout = 200 * time.Millisecond
	assert.Contains(t, assertResult(t, command, "sleep 1000", Result{ExitCode: 137, HasOtherFailure: true}), "[The command was stopped")
}

func TestUnreadableReportFailsTheCheck(t *testing.T) {
	for _, check := range []string{
		`mkfifo "$SANSHENG_REPORT-1.events"`,
		`ln -s /etc/passwd "$SANSHENG_REPORT-1.events"`,
		`truncate -s 1G "$SANSHENG_REPORT-1.events"`,
	} {
		assert.Contains(t, assertResult(t, newCommand(t, nil), check, Result{ExitCode: 1, HasOtherFailure: true}), "could not be read")
	}
}

func TestUsedCacheDirectoryIsRejected(t *testing.T) {
	command := newCommand(t, nil)
	_, err := Run(t.Context(), box, command, "true")
	require.NoError(t, err)
	_, err = Run(t.Context(), box, command, "true")
	require.ErrorContains(t, err, "file exists")
}

func TestJUnitFiles(t *testing.T) {
	const results = `<?xml version="1.0" encoding="ISO-8859-1"?><testsuite><testcase classname="a.T" name="ok"><flakyFailure/></testcase>
		<testcase classname="a.T" name="bad"><error/></testcase><testcase classname="a.T" name="off"><skipped/></testcase></testsuite>`
	command := newCommand(t, map[string]string{
		"junit-old.xml": `<testsuite><testcase name="old"/></testsuite>`,
		"results":       results,
		"build":         "sleep 0.02; mkdir -p target/surefire-reports; cat results >target/surefire-reports/TEST-a.T.xml; exit 1",
	})
	tests := map[string]Status{"a.T.ok": Passed, "a.T.bad": Failed, "a.T.off": Skipped}
	assert.Equal(t, "next\n", assertResult(t, command, "./build && echo next", Result{ExitCode: 1, HasRunner: true, Tests: tests}))
	assertResult(t, command, "./build; false", Result{ExitCode: 1, HasRunner: true, Tests: tests, HasOtherFailure: true})
	assertResult(t, command, "./build || true", Result{HasRunner: true, Tests: tests})
	assertResult(t, command, "! ./build", Result{})
}

func TestListExecutedFiles(t *testing.T) {
	for check, expected := range map[string][2][]string{
		"./x.sh data.txt | grep -q a":                  {{"x.sh"}, {"grep", "x.sh"}},
		"A=1 python3 -u -W error x.py y.py":            {{"x.py"}, {"python3"}},
		"python -m a.b c.py":                           {{"a/b.py", "a/b/__main__.py"}, {"a.b", "python"}},
		"(cd web && node 'my x.js'); source env.sh":    {{"env.sh", "web/my x.js"}, {"cd", "node", "source"}},
		"timeout 5 env A=1 bash -euo pipefail t/x.sh":  {{"t/x.sh"}, {"bash", "env", "timeout"}},
		`sh -c 'cd a; ./b'; test "$(uv run c.py)" = 1`: {{"a/b", "c.py"}, {"b", "cd", "sh", "test", "uv"}},
		"python -c 'pass' x.py; node --check y.js":     {nil, {"node", "python"}},
		"/bin/ls; ../x; bash $SCRIPT; cd $DIR; ./y":    {nil, {"bash", "cd", "ls", "x", "y"}},
		"if": {nil, nil},
	} {
		paths, programs := ListExecutedFiles(check)
		assert.Equal(t, expected, [2][]string{paths, programs}, check)
	}
}

func BenchmarkRun(b *testing.B) {
	command := newCommand(b, nil)
	for b.Loop() {
		runCheck(b, command, "true | true")
	}
}
