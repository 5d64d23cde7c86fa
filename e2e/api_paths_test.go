package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
)

func TestRemotePathsAreLimitedToSharedDirectories(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.WriteFile("app/main.go", "package main\n")
	c.WriteFile("old/data/tasks_source.json", `[{"id": "JJC-1", "title": "整理销量", "state": "Done"}]`)
	c.WriteFile("old/agents/hubu/SOUL.md", "Keep the books.")
	appDir := filepath.Join(c.Dir, "app")
	legacyDir := filepath.Join(c.Dir, "old")
	require.NoError(t, exec.Command("git", "init", "--quiet", appDir).Run())
	c.StartWorker()
	api := newAPIClient(c)

	for _, request := range []struct{ resource, bodyFormat string }{
		{"edicts", `{"text": "x", "repo": %q}`},
		{"edicts", `{"template": "code-review", "values": {"repo": %q}}`},
		{"edicts", `{"template": "data-report", "values": {"data_source": %q}}`},
		{"messages", `{"text": "x", "to": "hubu", "repo": %q}`},
		{"schedules", `{"name": "s", "when": "9am", "text": "x", "repo": %q}`},
		{"schedules", `{"name": "s", "when": "9am", "template": "data-report", "values": {"data_source": %q}}`},
		{"import", `{"folder": %q}`},
	} {
		for _, path := range []string{appDir, ".."} {
			require.Contains(t, api.requireStatus(400, "POST /api/v1/"+request.resource, fmt.Sprintf(request.bodyFormat, path)),
				"on the server")
		}
	}
	require.Zero(t, c.Model.RequestCount())

	sharedRoot := filepath.Join(c.Home, "folders")
	require.NoError(t, os.Mkdir(sharedRoot, 0o700))
	for _, dir := range []string{appDir, legacyDir} {
		require.NoError(t, os.Symlink(dir, filepath.Join(sharedRoot, filepath.Base(dir))))
	}
	require.JSONEq(t, `{"folders": ["app", "old"]}`, api.requireStatus(200, "GET /api/v1/folders", ""))
	api.requireStatus(200, "POST /api/v1/edicts", `{"id": "e1", "template": "code-review", "values": {"repo": "app"}, "until": "draft"}`)
	c.WaitForState("e1", edict.Paused)
	require.Contains(t, c.Model.Calls()[0].Text(), "main.go")

	var upload court.Upload
	api.requireJSON(&upload, "POST /api/v1/uploads", c.ReadFile("old/data/tasks_source.json"))
	require.Contains(t, api.requireStatus(200, "POST /api/v1/import", fmt.Sprintf(`{"tasks": %q}`, upload.Hash)), `"edicts":["JJC-1"]`)
	importResult := api.requireStatus(200, "POST /api/v1/import", `{"folder": "old"}`)
	require.Contains(t, importResult, `"present":1`)
	require.Contains(t, importResult, "SOUL.imported.md")

	for _, route := range []string{
		"GET /api/v1/debates/d-none",
		"GET /api/v1/templates/none",
		"DELETE /api/v1/schedules/none",
		"GET /api/v1/briefs/1",
		"DELETE /api/v1/agents/hubu/memory/1",
	} {
		api.requireStatus(404, route, "")
	}
}
