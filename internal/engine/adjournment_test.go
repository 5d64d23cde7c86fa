package engine

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

func TestAppendToDiaryIsIdempotent(t *testing.T) {
	path, day := filepath.Join(t.TempDir(), "qijuzhu", "day.md"), time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC)
	for _, text := range []string{"first\n", "first\n", "second\n"} {
		require.NoError(t, appendToDiary(path, store.Adjournment{Time: day, Text: text}))
	}
	diary, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "# 起居注 2027-01-05\n\nfirst\n\nsecond\n", string(diary))
}

func TestListAssignmentsNamesResponsibleOffice(t *testing.T) {
	f := newFixture(t)
	f.loadAttempt(f.startOffice(edict.Reviewing, edict.StageReview, edict.Menxia))

	assignments, err := f.ListAssignments(t.Context())

	require.NoError(t, err)
	require.Equal(t, []edict.EdictAssignment{{Edict: "e1", Lang: i18n.English, Assignees: []edict.AgentID{edict.Menxia}, Working: true}}, assignments)
}

func TestPublishReportClosesSessionDespiteDiaryError(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, os.WriteFile(f.Settings.Home.Path("qijuzhu"), nil, 0o600))
	latest, err := f.Store.Sessions.GetLatest(t.Context())
	require.NoError(t, err)
	_, err = f.Store.Sessions.Open(t.Context(), latest.Number+1)
	require.NoError(t, err)
	session, err := f.Store.Sessions.BeginClosing(t.Context())
	require.NoError(t, err)

	require.NoError(t, f.PublishReport(t.Context(), edict.AdjournmentInput{Session: session, Lang: i18n.English}, nil))

	report, err := f.Store.Sessions.GetAdjournment(t.Context(), session)
	require.NoError(t, err)
	require.Contains(t, report.Text, "Do the work")
	require.NotEmpty(t, report.DiaryError)
}
