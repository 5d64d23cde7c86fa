package workflows

import (
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
)

// probeSandboxChange is the change ID of the ProbeSandbox activity, which histories of v0.1.0 do not have.
const probeSandboxChange = "probe-sandbox"

// needsSandboxProbe reports whether an edict with a repository is about to start or resume work.
func (r *run) needsSandboxProbe() bool {
	return r.Request.Repo != "" && r.State.IsWorking() && !r.sandboxProbed
}

// probeSandbox blocks the edict, before any model call, if its repository would make every command fail.
func (r *run) probeSandbox() {
	if workflow.GetVersion(r.ctx, probeSandboxChange, workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		r.sandboxProbed = true
		return
	}
	r.recordIssue()
	var probe edict.SandboxProbe
	must(executeLocal(r.ctx, edict.ActivityProbeSandbox, r.Lang, r.Request.Repo).Get(r.ctx, &probe))
	if probe.Warning != "" {
		r.addEvent(edict.Event{Kind: edict.EventNote, Actor: edict.Shangshu, Text: probe.Warning})
	}
	if probe.Block != nil {
		r.block(probe.Block)
		return
	}
	r.sandboxProbed = true
}
