package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync/atomic"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/engine/verify"
	"sansheng/internal/engine/verify/runner"
	"sansheng/internal/store"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
)

// checkFunc runs one check command in a clean copy of files.
type checkFunc func(ctx context.Context, env Environment, files *workspace.Workspace, check string) (runner.Result, error)

// runSandboxedCheck is the checkFunc outside tests.
func (e *Engine) runSandboxedCheck(ctx context.Context, env Environment, files *workspace.Workspace, check string) (result runner.Result, err error) {
	err = e.useCleanCopy(ctx, env, files, func(command sandbox.Command) (err error) {
		result, err = runner.Run(ctx, e.sandbox, command, check)
		return err
	})
	result.Output = env.Masker.WithVisibleTexts().Mask(ctx, result.Output) // a copy, because checks run concurrently
	return result, err
}

// cachingRunner is a [verify.CheckRunner] that runs a command once on each distinct tree. It saves results in the store, so
// a step's results serve the inspection too, on any worker.
type cachingRunner struct {
	engine  *Engine
	edictID edict.ID
	// generation changes with each retry and each order except steering, after which the user may have changed the machine.
	generation string
	// env is the same for every check, apart from the skills of the check's step.
	env          Environment
	skillsByStep map[edict.StepID][]agents.Skill
}

// newCheckRunner returns a runner that does not refer to attempt, and so may outlive it.
func (e *Engine) newCheckRunner(attempt *Attempt) cachingRunner {
	const checksDir = "_checks"
	snap := attempt.Snapshot
	r := cachingRunner{
		engine: e, edictID: snap.ID, generation: fmt.Sprint(snap.Attempt, ".", snap.OrderCount-len(snap.ListSteering())),
		env: attempt.buildEnvironment(&edict.Step{}, checksDir, snap.LoadMasker()), skillsByStep: map[edict.StepID][]agents.Skill{},
	}
	for _, step := range snap.Steps {
		if ministry := snap.LoadRoster().GetStepAgent(&step); ministry != nil {
			r.skillsByStep[step.ID] = ministry.Skills
		}
	}
	return r
}

// RunCheck implements [verify.CheckRunner].
func (r cachingRunner) RunCheck(ctx context.Context, run verify.Run) (runner.Result, error) {
	run.Files = run.Files.OmitBuildDirectory() // a check must not pass because of a file that is not delivered
	env := r.env
	env.Skills = r.skillsByStep[run.Step]
	installationKey, err := r.engine.getInstallationKey(ctx, env, run.Files)
	if err != nil {
		return runner.Result{}, err
	}
	identity := fmt.Appendf(nil, "%s %s %q %t %s", r.generation, run.Files.Tree().Digest(), run.Command, run.IsRerun, installationKey)
	for _, skill := range env.Skills {
		identity = append(identity, skill.Files...)
	}
	effectName := "check/" + string(edict.HashOf(identity))
	for {
		result, err := r.shareRun(ctx, effectName, func() (runner.Result, error) { return r.loadOrRun(ctx, effectName, env, run) })
		if !errors.Is(err, context.Canceled) || ctx.Err() != nil { // otherwise another caller started the run, and was cancelled
			return result, err
		}
	}
}

// shareRun calls run, unless a concurrent caller with the same effectName has. A caller that has started a run waits for it
// even after ctx is done, so that no process outlives that caller.
func (r cachingRunner) shareRun(ctx context.Context, effectName string, run func() (runner.Result, error)) (runner.Result, error) {
	var hasStarted atomic.Bool
	results := r.engine.checkRuns.DoChan(path.Join(string(r.edictID), effectName), func() (any, error) {
		hasStarted.Store(true)
		return run()
	})
	select {
	case shared := <-results:
		return shared.Val.(runner.Result), shared.Err
	case <-ctx.Done():
		if hasStarted.Load() {
			<-results
		}
		return runner.Result{}, ctx.Err()
	}
}

func (r cachingRunner) loadOrRun(ctx context.Context, effectName string, env Environment, run verify.Run) (result runner.Result, err error) {
	turns := r.engine.Store.Turns
	if state, err := turns.BeginEffect(ctx, r.edictID, effectName, &result); err != nil || state == store.EffectFinished {
		return result, err
	}
	result, err = r.engine.runCheck(ctx, env, run.Files, run.Command)
	if err != nil || run.IsRerun && result.ExitCode != 0 { // a flaky check gets a new rerun at the step's next finish
		return result, err
	}
	return result, turns.FinishEffect(ctx, r.edictID, effectName, result, nil)
}
