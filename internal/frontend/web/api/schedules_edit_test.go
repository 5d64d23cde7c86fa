package api

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
)

func TestEditSchedule(t *testing.T) {
	c := newTestClient(t, nil)
	c.requireOK("POST /schedules", `{"name": "weekly", "when": "fri 09:00", "text": "Write a tool", "checks": ["make"], "protect": ["tests"]}`)

	view := c.requireJSON[court.ScheduleView]("PATCH /schedules/weekly", `{"when": "mon-fri 9am", "checks": []}`)

	require.Equal(t, "mon-fri 9am", view.When)
	require.Equal(t, "Write a tool", view.Job.Edict.Text)
	require.Empty(t, view.Job.Edict.Checks)
	require.Equal(t, []string{"tests"}, view.Job.Edict.ProtectedGlobs)
	c.requireStatus(http.StatusNotFound, "PATCH /schedules/unknown", `{"when": "9am"}`)
	c.requireStatus(http.StatusBadRequest, "PATCH /schedules/weekly", `{"text": " "}`)
	for _, bodyFormat := range []string{`{"repo": %q}`, `{"template": "data-report", "values": {"data_source": %q}}`} {
		require.Contains(t, c.requireStatus(http.StatusBadRequest, "PATCH /schedules/weekly", fmt.Sprintf(bodyFormat, t.TempDir())), "on the server")
	}
}
