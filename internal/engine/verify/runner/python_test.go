package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sansheng/internal/support/testutil"
)

func TestPytest(t *testing.T) {
	testutil.RequireProgram(t, "pytest")
	testutil.RequireProgram(t, "make")
	command := newCommand(t, map[string]string{
		"Makefile": "test:\n\tPYTHONPATH=src python3 -m pytest -q --junitxml=junit.xml tests\n",
		"tests/test_a.py": `import pytest
def test_pass(tmp_path):
    (tmp_path / "test_nested.py").write_text("def test_nested(): assert False")
    assert pytest.main([str(tmp_path)]) == 1
def test_fail(): assert False
@pytest.mark.xfail
def test_xfail(): assert False
`,
		"broken/test_b.py":     "import missing",
		"conftest/conftest.py": "import missing",
		"early/test_c.py":      "import os\nos._exit(0)",
		"flaky/test_d.py":      "import os\ndef test_d(): assert os.environ.get('PASS')",
	})
	command.Env = []string{"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"}
	tests := map[string]Status{"tests/test_a.py::test_pass": Passed, "tests/test_a.py::test_fail": Failed, "tests/test_a.py::test_xfail": Skipped}
	assertResult(t, command, "make test", Result{ExitCode: 2, HasRunner: true, Tests: tests})
	output := assertResult(t, command, "(cd tests && pytest | head -1 && echo next)", Result{ExitCode: 1, HasRunner: true, Tests: tests})
	assert.Regexp(t, `^=+ test session starts =+\nnext\n$`, output)

	failed := map[string]Status{"flaky/test_d.py::test_d": Failed}
	assertResult(t, command, "pytest flaky && (exit 7)", Result{ExitCode: 1, HasRunner: true, Tests: failed, HasOtherFailure: true})
	assertResult(t, command, "pytest flaky || true", Result{HasRunner: true, Tests: failed})
	assertResult(t, command, "pytest flaky || PASS=1 pytest flaky", Result{HasRunner: true, Tests: map[string]Status{"flaky/test_d.py::test_d": Passed}})
	assertResult(t, command, "! pytest flaky; pytest --collect-only flaky", Result{})
	assertResult(t, command, "pytest broken; pytest conftest", Result{ExitCode: 2, HasRunner: true, LoadErrors: []string{"broken/test_b.py", "conftest/conftest.py"}})
	assertResult(t, command, "pytest early", Result{HasRunner: true})
}

func TestUnittest(t *testing.T) {
	testutil.RequireProgram(t, "python3")
	command := newCommand(t, map[string]string{
		"test_a.py": `import unittest
class T(unittest.TestCase):
    def test_pass(self): pass
    def test_subtest(self):
        with self.subTest(1): self.fail()
    @unittest.skip("")
    def test_skip(self): pass
if __name__ == "__main__": unittest.main()
`,
		"test_b.py":             "import missing, unittest\nunittest.main()",
		"early_test.py":         "import sys, unittest\nsys.exit(0)\nunittest.main()",
		"site/sitecustomize.py": "print('shadowed')",
	})
	tests := map[string]Status{"test_a.py::T::test_pass": Passed, "test_a.py::T::test_subtest": Failed, "test_a.py::T::test_skip": Skipped}
	expected := Result{ExitCode: 1, HasRunner: true, Tests: tests, LoadErrors: []string{"test_b.py"}}
	assertResult(t, command, "python3 -m unittest", expected)
	assertResult(t, command, `PYTHONPATH=src "$(python3 -c 'import sys; print(sys.executable)')" test_a.py; python3 test_b.py`, expected)
	assertResult(t, command, "python3 early_test.py", Result{HasRunner: true})
	assertResult(t, command, "python3 -m unittest early_test", Result{HasRunner: true})
	assert.Equal(t, "shadowed\n", assertResult(t, command, "PYTHONPATH=site python3 -c pass", Result{}))
}
