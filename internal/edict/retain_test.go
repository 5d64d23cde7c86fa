package edict

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRetainWorkAcrossTwoAmendments(t *testing.T) {
	for name, test := range map[string]struct {
		step     Step
		expected []Hash
	}{
		"done":                 {Step{ID: "s2", State: StepDone, Changes: "changes", Report: "report"}, []Hash{"changes"}},
		"finished, then reset": {Step{ID: "s2", State: StepPending, Changes: "changes", Report: "report"}, []Hash{"changes"}},
		"never finished":       {Step{ID: "s2", State: StepPending, Changes: "changes"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			record := Record{Steps: Steps{{ID: "s1", State: StepPending}, {ID: "s2", State: StepPending}}}
			record.RetainWork(Steps{test.step})

			previous := record.Steps
			record.Steps = previous[:1]
			record.RetainWork(previous)

			require.Equal(t, test.expected, record.RetainedChanges)
		})
	}
}
