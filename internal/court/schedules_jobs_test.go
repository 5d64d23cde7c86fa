package court

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestCheckPlanApproval(t *testing.T) {
	editTime := time.Now()
	checkAfterChange := func(change func(*edict.Record)) string {
		last := edict.New("e", "Write a tool", editTime.Add(time.Hour))
		last.State, last.PlanApproval, last.Request.Occurrence.ScheduledAt = edict.Done, edict.Reused, last.IssuedAt
		request := last.Request
		change(&last)
		return checkPlanApproval(Schedule{InputsEditedAt: editTime}, last, request)
	}
	require.Empty(t, checkAfterChange(func(*edict.Record) {}))
	for name, change := range map[string]func(*edict.Record){
		"cancelled":             func(r *edict.Record) { r.State = edict.Cancelled },
		"incomplete":            func(r *edict.Record) { r.State = edict.Incomplete },
		"overruled":             func(r *edict.Record) { r.PlanApproval = edict.Overruled },
		"fast track":            func(r *edict.Record) { r.PlanApproval = edict.FastTrack },
		"amended":               func(r *edict.Record) { r.UserInputs = []edict.UserInput{{Kind: edict.Amendment}} },
		"issued before an edit": func(r *edict.Record) { r.IssuedAt = editTime.Add(-time.Hour) },
		"issued by v0.1.0":      func(r *edict.Record) { r.Request.Occurrence = edict.Occurrence{} },
		"different text":        func(r *edict.Record) { r.Request.Text = "other" },
		"different checks":      func(r *edict.Record) { r.Request.Checks = []string{"make"} },
		"different globs":       func(r *edict.Record) { r.Request.ProtectedGlobs = []string{"tests"} },
		"different permissions": func(r *edict.Record) { r.Request.AllowNet = true },
	} {
		require.NotEmpty(t, checkAfterChange(change), name)
	}
}
