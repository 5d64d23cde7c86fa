package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
)

func TestImportIsIdempotentAndRunsNothing(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.WriteFile("old/data/tasks_source.json", `[
		{"id": "JJC-20270101-001", "title": "整理茶园一月销量", "state": "Doing", "updatedAt": "2027-01-01T02:05:00Z"},
		{"id": "OC-1", "title": "heartbeat"}]`)
	c.WriteFile("old/data/agent_config.json", fmt.Sprintf(`{"agents": [{"id": "hubu", "workspace": %q}]}`, filepath.Join(c.Dir, "claw")))
	c.WriteFile("claw/skills/ledger/SKILL.md", "---\nname: ledger\ndescription: Keeps the books\n---\nAdd up twice.\n")
	c.WriteFile("old/agents/hubu/SOUL.md", "Run the board script.")
	c.WriteFile("old/agents/qintianjian/SOUL.md", "Watch the stars.")

	var first, second court.ImportResult
	c.RunJSON(exitOK, &first, "import", "edict", "old")
	require.Equal(t, []edict.ID{"JJC-20270101-001"}, first.Edicts)
	require.Len(t, first.PersonaFiles, 2)
	require.Equal(t, "OC-1", first.Skipped[0].Item)
	c.RunJSON(exitOK, &second, "import", "edict", "old")
	require.Equal(t, 4, second.ExistingCount)
	require.Empty(t, second.Edicts)

	var hubu court.AgentView
	c.RunJSON(exitOK, &hubu, "agents", "show", "hubu")
	require.Equal(t, []string{"ledger"}, hubu.Skills)
	require.NotContains(t, hubu.Persona, "board script")
	require.NotContains(t, c.Run(exitOK, "agents").Stdout(), "qintianjian")
	view := c.RunForEdict(exitOK, "show", "JJC-20270101-001")
	require.Equal(t, edict.Cancelled, view.State)
	require.Contains(t, view.Reason, "Doing")
	c.Run(exitFailed, "retry", "JJC-20270101-001")
	require.NotContains(t, c.Run(exitOK, "adjourn").Stdout(), "JJC")
	require.Zero(t, c.Model.RequestCount())
}

func BenchmarkImporting10000Tasks(b *testing.B) {
	flow := strings.Repeat(`,{"at": "2027-01-01T02:00:00Z", "from": "皇上", "to": "太子", "remark": "下旨：整理茶园的销量报表"}`, 6)[1:]
	rows := make([]string, 10_000)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id": "JJC-%d", "title": "整理第 %[1]d 号茶园的销量", "state": "Done", "flow_log": [%s]}`, i, flow)
	}
	harness.BuildProgram(b, "starter")
	for b.Loop() {
		c := harness.New(b, oneStepScript)
		c.WriteFile("old/data/tasks_source.json", "["+strings.Join(rows, ",")+"]")
		require.Contains(b, c.Run(exitOK, "import", "edict", "old").Stdout(), "edicts 10000")
	}
}
