package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/tools/skillagent"
	"sansheng/internal/tools/skills"
	"sansheng/internal/workspace"
)

const (
	// skillTestTimeout limits each run of a proposed skill's tests, and each example call.
	skillTestTimeout        = time.Minute
	maxSkillTestOutputBytes = 4 << 10
)

// failingScript exits with status 1 in a shell, and is a syntax error in Python and JavaScript, so importing it fails too.
const failingScript = "#!/bin/sh\nexit 1\n"

// testSkillOnce returns the test results of draft. It saves a pass, so that a retried turn does not repeat the tests.
func (s stepTurn) testSkillOnce(ctx context.Context, draft skills.Draft) (results string, err error) {
	effectName := fmt.Sprintf("skill-tests/%s/%s", draft.Name, draft.Digest())
	if state, err := s.Store.Turns.BeginEffect(ctx, s.Turn.Edict, effectName, &results); err != nil || state == store.EffectFinished {
		return results, err
	}
	if results, err = s.testSkill(ctx, draft); err != nil {
		return "", err
	}
	return results, s.Store.Turns.FinishEffect(ctx, s.Turn.Edict, effectName, results, nil)
}

// testSkill runs the tests of draft, its example calls, and the tests again with a failing script. An error tells the author
// what to repair.
func (s stepTurn) testSkill(ctx context.Context, draft skills.Draft) (results string, err error) {
	spec, suite, err := parseSkillDeclarations(draft)
	if err != nil {
		return "", err
	}
	if err := s.sandbox.CheckReady(ctx); err != nil {
		return "", fmt.Errorf("commands are refused: %w", err)
	}
	tests := skillCommand{script: suite.Command, timeout: skillTestTimeout}
	result, err := s.runDraftCommand(ctx, draft, tests)
	if err != nil {
		return "", err
	}
	testOutput := textutil.KeepTail(strings.TrimSpace(result.Output), maxSkillTestOutputBytes)
	if result.ExitCode != 0 {
		return "", fmt.Errorf("the tests failed with exit status %d\n%s", result.ExitCode, testOutput)
	}
	for i, example := range suite.Examples {
		if err := s.runExample(ctx, draft, spec, example); err != nil {
			return "", fmt.Errorf("example %d failed: %w", i+1, err)
		}
	}
	mutant := draft
	mutant.Files = slices.Clone(draft.Files)
	scriptIndex := slices.IndexFunc(mutant.Files, func(file skills.File) bool { return file.Path == suite.Script })
	mutant.Files[scriptIndex].Data = []byte(failingScript)
	if result, err = s.runDraftCommand(ctx, mutant, tests); err != nil {
		return "", err
	}
	if result.ExitCode == 0 {
		return "", fmt.Errorf("the tests still pass when %s is replaced by a script that fails; they must run it and assert its results", suite.Script)
	}
	return s.Snapshot.Localize(i18n.OrgSkillTestResults, suite.Script, len(suite.Examples)) + "\n" + quoteLines(testOutput), nil
}

// quoteLines prefixes each line of text, so that a command's output cannot be mistaken for the diff that follows it.
func quoteLines(text string) string {
	return "> " + strings.ReplaceAll(textutil.StripControl(text), "\n", "\n> ")
}

func parseSkillDeclarations(draft skills.Draft) (*skillagent.Spec, *skillagent.TestSuite, error) {
	source, found := draft.GetFile(skillagent.FileName)
	if !found {
		return nil, nil, fmt.Errorf("the skill has no %s", skillagent.FileName)
	}
	spec, err := skillagent.Parse(draft.Name, source)
	if err != nil {
		return nil, nil, err
	}
	if source, found = draft.GetFile(skillagent.TestSuiteFileName); !found {
		return nil, nil, fmt.Errorf("the skill has no test: %s is missing", skillagent.TestSuiteFileName)
	}
	suite, err := skillagent.ParseTestSuite(source, spec)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", skillagent.TestSuiteFileName, err)
	}
	if _, found := draft.GetFile(suite.Script); !found {
		return nil, nil, fmt.Errorf(`%s: "script" is %q, which is not a file of the skill`, skillagent.TestSuiteFileName, suite.Script)
	}
	return spec, suite, nil
}

func (s stepTurn) runExample(ctx context.Context, draft skills.Draft, spec *skillagent.Spec, example skillagent.Example) error {
	result, err := s.runDraftCommand(ctx, draft, skillCommand{
		script: fmt.Sprintf(captureStderrScript, spec.Command), stdin: example.EncodeInput(), files: example.Files, timeout: min(spec.Timeout, skillTestTimeout),
	})
	if err != nil {
		return err
	}
	if result.ExitCode != 0 {
		return fmt.Errorf("exit status %d\n%s", result.ExitCode, textutil.KeepTail(strings.TrimSpace(result.Output), maxSkillTestOutputBytes))
	}
	stdout, err := spec.ValidateOutput(cmp.Or(result.FullOutput, result.Output))
	if err != nil {
		return err
	}
	return example.CompareOutput(stdout)
}

// skillCommand is a test or an example call of a draft.
type skillCommand struct {
	script string
	stdin  []byte
	// files has the content of each file in the working directory, by path.
	files   map[string]string
	timeout time.Duration
}

// runDraftCommand runs command in a new sandbox that has draft at $SKILL, and no network, packages or files of the edict.
func (s stepTurn) runDraftCommand(ctx context.Context, draft skills.Draft, command skillCommand) (result sandbox.Result, err error) {
	tree, err := s.storeSkillTree(ctx, draft.Files)
	if err != nil {
		return result, err
	}
	files := s.Files.Derive(workspace.Tree{}, nil)
	for path, content := range command.files {
		if clean, err := edict.CleanPath(path); err != nil || clean != path {
			return result, fmt.Errorf(`"files" has the path %q, which is not a clean relative path`, path)
		}
		if err := files.Write(path, []byte(content)); err != nil {
			return result, err
		}
	}
	stepEnv := s.buildEnvironment(s.Step, "_skill_tests", s.loadMasker())
	env := Environment{
		DirKey: stepEnv.DirKey, BuildCacheKey: stepEnv.BuildCacheKey, Masker: stepEnv.Masker, Timeout: command.timeout,
		Skills: []agents.Skill{{Name: draft.Name, Files: tree}},
	}
	err = s.useCleanCopy(ctx, env, files, func(sandboxCommand sandbox.Command) (err error) {
		sandboxCommand.Script += command.script
		sandboxCommand.Stdin = bytes.NewReader(command.stdin)
		sandboxCommand.Env = append(sandboxCommand.Env, formatSkillVariable(draft.Name))
		result, err = s.sandbox.Run(ctx, sandboxCommand)
		return err
	})
	return env.maskResult(ctx, result), err
}
