package engine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestOpenRecord(t *testing.T) {
	f := newFixture(t)
	for name, test := range map[string]struct {
		id         edict.ID
		text       string
		isRejected bool
	}{
		"stored edict":           {"e1", "", false},
		"same text again":        {"e1", "Do the work", false},
		"ID taken by other text": {"e1", "Other work", true},
		"new edict":              {"e2", "Other work", false},
		"new edict without text": {"e3", "", true},
		"invalid ID":             {"a b", "Other work", true},
	} {
		t.Run(name, func(t *testing.T) {
			record, err := f.OpenRecord(t.Context(), test.id, edict.Input{Text: test.text})
			if test.isRejected {
				require.ErrorAs(t, err, &RejectionError{})
				return
			}
			require.NoError(t, err)
			stored, err := f.Store.GetRecord(t.Context(), test.id)
			require.NoError(t, err)
			require.Equal(t, stored.Request, record.Request)
		})
	}
}

func TestSaveRecordDeliversOnlyWhenEndedAndInOwnHome(t *testing.T) {
	f := newFixture(t)
	f.startPlan(fileWriteTask)
	f.record.Steps[0].Changes = f.storeChanges("a.txt", "result")
	f.record.Request.OutputDir = t.TempDir()
	outputPath := filepath.Join(f.record.Request.OutputDir, "a.txt")
	save := func(state edict.State, homeID string) {
		f.record.State, f.record.Request.HomeID = state, homeID
		require.NoError(t, f.SaveRecord(t.Context(), f.record, nil, edict.HistoryPosition{}))
	}

	save(edict.Executing, "home")
	save(edict.Paused, "home")
	save(edict.Done, "other")
	require.NoFileExists(t, outputPath)
	save(edict.Done, "home")
	require.FileExists(t, outputPath)
}

func TestFailedDeliveryIsLoggedAndRecordIsSaved(t *testing.T) {
	f := newFixture(t)
	f.record.Request.HomeID, f.record.Request.OutputDir = "home", filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(f.record.Request.OutputDir, nil, 0o600))
	event, err := f.record.Transition(edict.Cancelled, edict.Emperor, "", f.record.IssuedAt)
	require.NoError(t, err)

	require.NoError(t, f.SaveRecord(t.Context(), f.record, []edict.Event{event}, edict.HistoryPosition{}))

	require.Len(t, f.listEvents(edict.EventStateChange), 1)
	require.Contains(t, f.listEvents(edict.EventNote)[0].Text, f.record.Request.OutputDir)
}

func TestRemoveEndedWorkDirsKeepsThoseOfOpenEdicts(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.RemoveEndedWorkDirs(t.Context()))
	require.NoError(t, f.writeWorkDirMarker(f.record.ID))
	require.NoError(t, f.writeWorkDirMarker("deleted"))

	require.NoError(t, f.RemoveEndedWorkDirs(t.Context()))

	require.FileExists(t, f.Settings.Home.DataPath(markerDir, string(f.record.ID)))
	require.NoFileExists(t, f.Settings.Home.DataPath(markerDir, "deleted"))
}
