package court_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

func TestInvalidChecksAndGlobsRecordNothing(t *testing.T) {
	c := courttest.New(t, nil)
	listDistinctNames := func(count int) (names []string) {
		for i := range count {
			names = append(names, fmt.Sprint("name", i))
		}
		return names
	}
	for _, test := range []struct {
		checks, globs []string
		expectedCode  i18n.Code
	}{
		{[]string{""}, nil, i18n.EmptyCheck},
		{[]string{"# a comment"}, nil, i18n.EmptyCheck},
		{[]string{"true", "echo 'a"}, nil, i18n.CheckSyntax},
		{[]string{"a\x00"}, nil, i18n.CheckNotText},
		{[]string{strings.Repeat("a", 16<<10+1)}, nil, i18n.CheckTooLong},
		{listDistinctNames(17), nil, i18n.TooManyChecks},
		{nil, listDistinctNames(101), i18n.TooManyGlobs},
		{nil, []string{""}, i18n.EmptyGlob},
		{nil, []string{t.TempDir()}, i18n.GlobOutside},
		{nil, []string{"~/tests"}, i18n.GlobOutside},
	} {
		request := court.Request{ID: "e1", Text: "Fix it", Checks: test.checks, ProtectedGlobs: test.globs}
		_, err := c.Edicts.Issue(t.Context(), request)
		requireErrorCode(t, test.expectedCode, err)
		require.True(t, i18n.IsInvalid(err))
		_, err = c.Schedules.Add(t.Context(), court.Schedule{Name: "daily", When: "09:00", Job: court.Job{Kind: court.EdictJob, Edict: request}})
		requireErrorCode(t, test.expectedCode, err)
	}
	_, err := c.Records.Get(t.Context(), "e1")
	requireErrorCode(t, i18n.UnknownEdict, err)
	require.Empty(t, c.Temporal.ListSchedules())
}

func TestAbsoluteGlobsBecomeRelativeAndUnmatchedGlobsWarn(t *testing.T) {
	c := courttest.New(t, courttest.WaitForDisconnect)
	repository, link := createGitRepository(t, map[string]string{"tests/a.py": "a", "uv.lock": "b"}), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(repository, link))

	view := c.Issue(court.Request{Text: "Fix it", Repo: repository, ProtectedGlobs: []string{repository + "/tests", link + "/*.lock", "tsets"}})

	require.Equal(t, []string{"./tests", "./*.lock", "tsets"}, view.Record.Request.ProtectedGlobs)
	require.Equal(t, []string{i18n.GlobMatchesNoFile.Format(i18n.English, "tsets")}, view.Warnings)
	_, err := c.Edicts.Issue(t.Context(), court.Request{Text: "Fix it", Repo: repository, ProtectedGlobs: []string{repository + "-other/tests"}})
	requireErrorCode(t, i18n.GlobOutside, err)
}

func TestRepeatedIDRequiresSameChecksAndGlobs(t *testing.T) {
	c := courttest.New(t, courttest.WaitForDisconnect)
	issueWith := func(checks, globs []string) error {
		_, err := c.Edicts.Issue(t.Context(), court.Request{ID: "e1", Text: "Fix it", Checks: checks, ProtectedGlobs: globs})
		return err
	}
	require.NoError(t, issueWith([]string{"a", "b"}, []string{"c"}))
	require.NoError(t, issueWith([]string{"b", "a"}, []string{"c"}))
	requireErrorCode(t, i18n.IDTaken, issueWith([]string{"a"}, []string{"c"}))
	requireErrorCode(t, i18n.IDTaken, issueWith([]string{"a", "b"}, []string{"d"}))
	requireErrorCode(t, i18n.IDTaken, issueWith(nil, nil))
}

func TestFollowUpTemplateAndScheduleKeepChecksAndGlobs(t *testing.T) {
	c := courttest.New(t, courttest.WaitForDisconnect)
	first := c.Issue(court.Request{Text: "Fix it", Checks: []string{"make test"}, ProtectedGlobs: []string{"tests"}})
	mustSendOrder(t, c, first.ID, edict.Order{Verb: edict.Cancel})
	c.WaitForState(first.ID, edict.Cancelled)

	followUp := court.Request{ID: "second", Text: "Continue", After: first.ID, ProtectedGlobs: []string{"docs"}}
	c.Issue(followUp)
	stored := c.Issue(followUp).Record.Request
	require.Empty(t, stored.Checks)
	require.Equal(t, []string{"tests", "docs"}, stored.ProtectedGlobs)

	_, err := c.Templates.Save(t.Context(), court.SaveTemplateRequest{Edict: first.ID, Name: "fix"})
	require.NoError(t, err)
	request := court.Request{Template: "fix", Checks: []string{"make lint", "make test"}, ProtectedGlobs: []string{"docs"}}
	addDailySchedule(t, c, court.Job{Kind: court.EdictJob, Edict: request})
	scheduled, err := c.Records.Get(t.Context(), fireScheduleOnDay(t, c, dailyScheduleName, 1)[0].Edict)
	require.NoError(t, err)
	for _, view := range []court.View{c.Issue(request), scheduled} {
		require.Equal(t, []string{"make test", "make lint"}, view.Record.Request.Checks)
		require.Equal(t, []string{"tests", "docs"}, view.Record.Request.ProtectedGlobs)
	}
}
