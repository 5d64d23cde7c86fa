package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/tools/skillagent"
	"sansheng/internal/workspace"
)

// captureStderrScript omits a command's stderr from its output unless the command fails.
const captureStderrScript = `( %s
) 2>"$HOME/.stderr" || { status=$?; cat "$HOME/.stderr"; exit $status; }`

// Limits on the list of changed files in a call's result, and on the error in the skill's statistics.
const (
	maxChangedListBytes = 2000
	maxSkillErrorBytes  = 300
)

// skillCallGroup coordinates the parallel skill calls of one reply. Each runs on a copy of the step's files, and mu
// serialises copying and merging.
type skillCallGroup struct {
	stepTurn
	mu sync.Mutex
	// storedChanges is the hash of the step's changes that were last stored.
	storedChanges edict.Hash
}

// buildSkillTools returns a typed tool for each of the agent's skills that declares a command.
func (s stepTurn) buildSkillTools() (granted []tools.Tool) {
	g := &skillCallGroup{stepTurn: s}
	for _, skill := range s.Agent.Skills {
		if skill.Spec == nil {
			continue
		}
		tool := tools.NewRemoteTool(skillagent.ToolName(skill.Name), skill.Description, skill.Spec.Input, func(ctx context.Context, arguments json.RawMessage) (string, error) {
			return g.callSkill(ctx, skill, arguments)
		})
		tool.Parallel = true
		granted = append(granted, tool)
	}
	return granted
}

// callSkill runs a skill agent in its own directory and sandbox, with no model. Invalid arguments are not counted as a
// failure of the skill.
func (g *skillCallGroup) callSkill(ctx context.Context, skill agents.Skill, arguments json.RawMessage) (string, error) {
	if err := skill.Spec.ValidateInput(arguments); err != nil {
		return "", err
	}
	if err := g.sandbox.CheckReady(ctx); err != nil {
		return "", fmt.Errorf("commands are refused: %w", err)
	}
	sh, err := g.newIsolatedShell(ctx, skill, arguments)
	if err != nil {
		return "", err
	}
	defer func() { _ = g.dirs.Drop(sh.DirKey) }() // otherwise it is removed when the edict ends
	runResult, notes, err := sh.run(ctx, fmt.Sprintf(captureStderrScript, skill.Spec.Command))
	if err != nil {
		return "", err
	}
	result, failure := skill.Spec.ValidateOutput(cmp.Or(runResult.FullOutput, runResult.Output))
	if runResult.ExitCode != 0 {
		failure = fmt.Errorf("exit status %d\n%s", runResult.ExitCode, strings.TrimSpace(runResult.Output))
	}
	if err := g.recordCall(ctx, skill, runResult.Duration, failure); err != nil {
		return "", errors.Join(failure, err)
	}
	if runResult.FullOutput != "" {
		note := g.saveCallOutput(ctx, runResult.FullOutput)
		result = strings.TrimSpace(runResult.Output) + "\n" + note
		if failure != nil {
			failure = fmt.Errorf("%w\n%s", failure, note)
		}
	}
	if failure != nil {
		return "", failure
	}
	written, err := g.mergeChanges(sh.files)
	written = slices.DeleteFunc(written, workspace.IsPageImage) // the result lists them
	if len(written) > 0 {
		notes = append(notes, "Files changed: "+textutil.Truncate(strings.Join(written, ", "), maxChangedListBytes))
	}
	return strings.Join(append([]string{result}, notes...), "\n"), err
}

// saveCallOutput is saveOutput for calls that run concurrently.
func (g *skillCallGroup) saveCallOutput(ctx context.Context, output string) (note string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.saveOutput(ctx, output)
}

// newIsolatedShell returns a shell on a copy of the step's current files.
func (g *skillCallGroup) newIsolatedShell(ctx context.Context, skill agents.Skill, arguments json.RawMessage) (*shell, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	layers := g.Snapshot.GetInputLayers(g.Step.ID)
	changes, blobs := g.Files.Seal()
	if changes != g.Turn.Changes && changes != g.storedChanges {
		if err := g.Store.PutBlobs(ctx, blobs...); err != nil {
			return nil, err
		}
		g.storedChanges = changes
	}
	layers.Changes = append(layers.Changes, changes)
	files, err := g.Loader.Open(ctx, layers, "")
	if err != nil {
		return nil, err
	}
	sh := g.newShell(files, fmt.Sprintf("_calls/%s/%s", g.Step.ID, rand.Text()), g.newStepExecutionContext())
	sh.Skills, sh.Source, sh.RepoFiles = []agents.Skill{skill}, nil, ""
	if skill.Packages != nil && g.canInstallPackages() { // required here, so that a failure reaches the caller with its cause
		sh.Dependencies = Dependencies{Packages: edict.MergePackages(skill.Packages, sh.Packages)}
	}
	sh.logExcluded = func(path string) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.logExcludedPath(path)
	}
	sh.adjustCommand = func(command *sandbox.Command) {
		command.Stdin, command.Timeout = bytes.NewReader(arguments), skill.Spec.Timeout
		command.Env = append(command.Env, formatSkillVariable(skill.Name))
	}
	if skill.Author != nil {
		sh.restrictToAuthor(*skill.Author, g.Snapshot.Request.Org.ID)
	}
	return sh, nil
}

// formatSkillVariable returns the environment entry that sets $SKILL to the directory of the skill called name.
func formatSkillVariable(name string) string {
	return "SKILL=" + path.Join(tools.SkillsDirectory, name)
}

// mergeChanges applies a call's changes to the step's files, or none if another call has changed the same file.
func (g *skillCallGroup) mergeChanges(files *workspace.Workspace) ([]string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	changes := files.OwnChanges()
	paths := changes.ListPathsDeletionsFirst()
	if i := slices.IndexFunc(paths, func(path string) bool {
		current := g.Files.Tree()[path]
		return current != changes[path].From && current != changes[path].To
	}); i >= 0 {
		return nil, fmt.Errorf("another call has just changed %q, so this one's files were dropped; give each call a file of its own", paths[i])
	}
	return paths, g.Files.Apply(changes)
}

func (g *skillCallGroup) recordCall(ctx context.Context, skill agents.Skill, duration time.Duration, failure error) error {
	var reason string
	if failure != nil {
		reason = textutil.TruncateLine(failure.Error(), maxSkillErrorBytes)
	}
	return g.Store.Orgs.RecordSkillCall(ctx, skill.Name, skill.Digest, g.Turn.Agent, duration, reason)
}
