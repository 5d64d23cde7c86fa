package court_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func findOfficial(t *testing.T, c *courttest.Court, id edict.AgentID) court.Official {
	t.Helper()
	officials, err := c.Officials.List(t.Context(), i18n.English)
	require.NoError(t, err)
	return officials[slices.IndexFunc(officials, func(official court.Official) bool { return official.ID == id })]
}

func TestOfficialsReportUsageAndVerdicts(t *testing.T) {
	var reviewCount atomic.Int32
	c := courttest.New(t, writeTodoScript.WithStage(edict.StageReview, func(fake.Call) fake.Reply {
		if reviewCount.Add(1) == 1 {
			return fake.Veto("An empty list is not handled.")
		}
		return fake.Approve()
	}))
	c.Run(court.Request{Text: "Write a TODO tool"})

	drafter := findOfficial(t, c, edict.Zhongshu)
	require.Equal(t, 2, drafter.ReviewedCount)
	require.Equal(t, 1, drafter.RejectedCount)
	require.Equal(t, 2, drafter.Usage.Calls)
	require.Equal(t, 1, findOfficial(t, c, "bingbu").ReviewedCount)
}

func TestOfficialsReportHealth(t *testing.T) {
	c, _, _ := startStalledEdict(t)
	require.Equal(t, court.HealthWorking, findOfficial(t, c, "bingbu").Health)
	require.Equal(t, court.HealthIdle, findOfficial(t, c, "hubu").Health)
	c.Temporal.SetConnectError(errTemporalDown)
	require.Equal(t, court.HealthOffline, findOfficial(t, c, "hubu").Health)
}

func TestAddUsageKeepsCostOnlyIfEveryPartHasOne(t *testing.T) {
	var sum edict.Usage
	for _, part := range []edict.Usage{{Calls: 1, InputTokens: 10, Cost: new(1.0)}, {}, {Calls: 2, OutputTokens: 5, Cost: new(2.0)}} {
		court.AddUsage(&sum, part)
	}
	require.Equal(t, edict.Usage{Calls: 3, InputTokens: 10, OutputTokens: 5, Cost: new(3.0)}, sum)

	court.AddUsage(&sum, edict.Usage{Calls: 1})
	court.AddUsage(&sum, edict.Usage{Calls: 1, Cost: new(1.0)})
	require.Nil(t, sum.Cost)
}

func TestMinistriesReportListsVisibleSteps(t *testing.T) {
	c := courttest.New(t, nil)
	storeEdictInState(t, c, "ended", edict.Cancelled,
		edict.Step{ID: "s1", Ministry: "hubu", Title: "Finished step", State: edict.StepDone, EndedAt: time.Now()},
		edict.Step{ID: "s2", Ministry: "hubu", Title: "Abandoned step", State: edict.StepPending})
	storeEdictInState(t, c, "open", edict.Paused, edict.Step{ID: "s1", Ministry: "hubu", Title: "Pending step", State: edict.StepPending})

	report, err := c.Officials.BuildReport(t.Context(), court.ReportQuery{})
	require.NoError(t, err)
	require.Contains(t, report.Text, "Finished step")
	require.Contains(t, report.Text, edict.Paused.Name().Format(i18n.English)+" · `open` · Pending step")
	require.NotContains(t, report.Text, "Abandoned step")

	report, err = c.Officials.BuildReport(t.Context(), court.ReportQuery{VisibleEdicts: []edict.ID{"ended", "deleted"}})
	require.NoError(t, err)
	require.Contains(t, report.Text, "Finished step")
	require.NotContains(t, report.Text, "Pending step")
}
