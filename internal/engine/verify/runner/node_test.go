package runner

import (
	"testing"

	"sansheng/internal/support/testutil"
)

func TestNodeTest(t *testing.T) {
	testutil.RequireProgram(t, "npm")
	command := newCommand(t, map[string]string{
		"package.json": `{"scripts": {"test": "node --test --test-reporter=tap", "none": "cd empty && node --test"}}`,
		"a.test.mjs": `import { describe, it } from 'node:test';
describe('suite', () => { it('pass', () => {}); it('fail', () => { throw new Error(); }); it.todo('todo'); });`,
		"b.test.js":   "require('missing')",
		"early.js":    "process.exit(0)",
		"empty/.keep": "",
	})
	tests := map[string]Status{"a.test.mjs::suite > pass": Passed, "a.test.mjs::suite > fail": Failed, "a.test.mjs::suite > todo": Skipped}
	assertResult(t, command, "npm test", Result{ExitCode: 1, HasRunner: true, Tests: tests, LoadErrors: []string{"b.test.js"}})
	assertResult(t, command, "node a.test.mjs", Result{ExitCode: 1, HasRunner: true, Tests: tests})
	assertResult(t, command, "node --test --test-isolation=none a.test.mjs", Result{ExitCode: 1, HasOtherFailure: true})
	assertResult(t, command, "node --test early.js", Result{HasRunner: true})
	assertResult(t, command, "npm run none", Result{HasRunner: true})
}

func TestJestAndVitest(t *testing.T) {
	for program, check := range map[string]string{"jest": "jest", "vitest": "vitest run --globals"} {
		t.Run(program, func(t *testing.T) {
			testutil.RequireProgram(t, program)
			command := newCommand(t, map[string]string{
				"package.json": "{}",
				"a.test.js":    "describe('suite', () => { it('pass', () => {}); it('fail', () => { throw new Error(); }); it.todo('todo'); });",
				"b.test.js":    "require('missing')",
			})
			tests := map[string]Status{"a.test.js::suite > pass": Passed, "a.test.js::suite > fail": Failed, "a.test.js::suite > todo": Skipped}
			assertResult(t, command, check, Result{ExitCode: 1, HasRunner: true, Tests: tests, LoadErrors: []string{"b.test.js"}})
		})
	}
}
