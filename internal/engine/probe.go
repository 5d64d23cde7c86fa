package engine

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/repo"
)

const (
	probeTimeout        = 30 * time.Second
	listProgramsTimeout = 10 * time.Second
	// maxProbeOutputBytes is how many bytes of a failed probe's output its reason quotes.
	maxProbeOutputBytes = 300
)

// listProgramsScript lists well-known programs, so that a plan's checks do not depend on one that is missing.
const listProgramsScript = `for p in bash git make python3 pytest uv node npm pnpm yarn go cargo java mvn gcc g++ ruby php sqlite3 psql initdb curl jq; do
	command -v $p >/dev/null && echo $p
done`

// getPrograms returns the well-known programs that commands can use, or why commands cannot run. Only a
// complete list is cached, so the next call recovers from a transient failure.
func (e *Engine) getPrograms(ctx context.Context) (string, error) {
	if cached := e.programs.Load(); cached != nil {
		return *cached, nil
	}
	if err := e.sandbox.CheckReady(ctx); err != nil {
		return "", err
	}
	result, err := e.runInEmptyWorkspace(ctx, sandbox.Command{Script: listProgramsScript, Timeout: listProgramsTimeout})
	if err != nil {
		return "", err
	}
	programs := strings.Join(strings.Fields(result.Output), ", ")
	if result.StopReason == "" {
		e.programs.Store(&programs)
	}
	return programs, nil
}

// ProbeSandbox starts the sandbox with the current mounts of the repository, and runs its Python if it has one.
func (e *Engine) ProbeSandbox(ctx context.Context, lang i18n.Lang, repoHash edict.Hash) (edict.SandboxProbe, error) {
	if err := e.sandbox.CheckReady(ctx); err != nil {
		return edict.SandboxProbe{Warning: i18n.SandboxUnavailable.Format(lang, err)}, ctx.Err()
	}
	source, err := e.loadSource(ctx, repoHash)
	if err != nil {
		return edict.SandboxProbe{}, err
	}
	command := sandbox.Command{Script: "true", Timeout: probeTimeout}
	interpreter := source.FindInterpreter()
	if interpreter != "" {
		// -S skips the hooks of editable installs, whose files the empty workspace lacks.
		command.Script = `"./$INTERPRETER" -S -c ''`
		command.Env = []string{"INTERPRETER=" + interpreter}
	}
	addRepository(&command, source)

	result, err := e.runInEmptyWorkspace(ctx, command)
	var reason string
	switch {
	case ctx.Err() != nil:
		return edict.SandboxProbe{}, ctx.Err()
	case i18n.SandboxNotStarted.Is(err):
		reason = i18n.SandboxMountsFailed.Format(lang, source.Dir, err)
	case err != nil:
		reason = i18n.CourtFailure.Format(lang, err)
	case result.ExitCode != 0 && interpreter != "":
		environment := filepath.Join(source.Dir, path.Dir(path.Dir(interpreter)))
		reason = i18n.SandboxInterpreterFailed.Format(lang, environment, textutil.TruncateLine(result.StopReason+result.Output, maxProbeOutputBytes))
	default:
		return edict.SandboxProbe{}, nil
	}
	return edict.SandboxProbe{Block: &edict.Block{Cause: edict.CauseSandbox, Reason: reason}}, nil
}

// loadSource returns the stored repository with the dependencies that it has now.
func (e *Engine) loadSource(ctx context.Context, repoHash edict.Hash) (repo.Source, error) {
	snap := e.Open(ctx, edict.Record{Request: edict.Request{Repo: repoHash}})
	source := snap.LoadRepo()
	if err := snap.Err(); err != nil {
		return repo.Source{}, fmt.Errorf("load repository %s: %w", repoHash, err)
	}
	return source.RefreshDependencies(ctx, nil), nil
}

// runInEmptyWorkspace runs command in a directory that all probes share, one at a time.
func (e *Engine) runInEmptyWorkspace(ctx context.Context, command sandbox.Command) (result sandbox.Result, err error) {
	empty, err := e.Loader.Open(ctx, edict.Layers{}, "")
	if err != nil {
		return result, err
	}
	_, err = e.dirs.Use(ctx, "_survey", empty, workspace.DirOptions{}, func(dir, _ string) (err error) {
		command.Dir = dir
		result, err = e.sandbox.Run(ctx, command)
		return err
	})
	return result, err
}
