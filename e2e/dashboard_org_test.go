package e2e

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/support/testutil"
)

func TestOrgLifecycleInABrowser(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	testutil.RequireProgram(t, "python3")
	browser := openBrowser(t)
	c := harness.New(t, newStudioScript(t))
	c.Run(exitOK, "skills", "import-official-hub", "--source", getExamplePath(t, "skills"))
	c.StartWorker()
	api := newAPIClient(c)
	address := api.env["SANSHENG_URL"]
	browser.navigate(address + "/orgs?token=" + api.env["SANSHENG_TOKEN"])
	browser.waitForText("main", "No organisations yet")

	browser.typeText("#found textarea", "我想做一个悬疑互动短剧平台")
	browser.click("#found label:has(.reveal)")
	browser.typeText("#found [name=id]", "studio")
	browser.click("#found .primary")
	browser.waitForText(".notice", "your sign-off")
	browser.click("[name=ruling][value=approve]")
	browser.waitForText("#state", "done")
	api.requireStatus(200, "PUT /api/v1/orgs/studio/reference", `{"path": "bible.md", "text": "船长老周"}`)

	browser.click(`#edict a[href="/orgs/studio"]`)
	browser.waitForText("#chart", "编剧部")
	browser.click("#run .primary")
	browser.waitForText("#plan h2", "studio-1")
	browser.waitForText("#edicts", "awaiting")
	browser.click("#plan h2 a")
	browser.waitForText("#plan", "编剧部")
	browser.click(".notice a")
	browser.waitForText("#tab nav", "script.md")
	browser.click("[name=ruling][value=approve]")
	browser.waitForText("#state", "done")

	browser.navigate(address + "/orgs/studio")
	require.Equal(t, studioLesson, browser.evaluateOnElement("#memory textarea", "e => e.value"))
	browser.click("#reference-0 summary")
	browser.typeText("#reference-0 textarea", "，后来改名沈渡")
	browser.typeText("#reference-0 [name=reason]", xssPayload+"\r")
	browser.requireEscaped("#versions")
	require.Equal(t, "船长老周，后来改名沈渡", api.requireStatus(200, "GET /api/v1/orgs/studio/reference?path=bible.md", ""))
	browser.click("#versions form:nth-child(2) button")
	browser.waitForText("#versions form", "rollback")
	require.Equal(t, "船长老周", api.requireStatus(200, "GET /api/v1/orgs/studio/reference?path=bible.md", ""))
	browser.click("#dissolve")
	browser.waitForText("#org", "dissolved")
	browser.navigate(address + "/orgs")
	browser.waitForText("#org-studio", "6 roles")
}

func TestAPIOrgImportExport(t *testing.T) {
	t.Parallel()
	c := harness.New(t, newStudioScript(t))
	c.Run(exitOK, "skills", "import-official-hub", "--source", getExamplePath(t, "skills"))
	require.NoError(t, os.Mkdir(filepath.Join(c.Home, "folders"), 0o700))
	require.NoError(t, os.Symlink(getExamplePath(t), filepath.Join(c.Home, "folders", "example")))
	c.StartWorker()
	api := newAPIClient(c)

	api.requireStatus(404, "GET /api/v1/orgs/studio", "")
	api.requireStatus(400, "POST /api/v1/orgs/import", `{"folder": ""}`)
	api.requireStatus(400, "POST /api/v1/orgs/import", `{"folder": "`+getExamplePath(t)+`"}`)
	api.requireStatus(200, "POST /api/v1/orgs/import", `{"folder": "example"}`)
	api.requireStatus(400, "PUT /api/v1/orgs/studio/reference", `{"path": "bible.md"}`)
	api.requireStatus(400, "PUT /api/v1/orgs/studio/reference", `{"path": "../bible.md", "text": "x"}`)
	api.requireStatus(400, "POST /api/v1/orgs/studio/runs", `{"inputs": {"nowhere": "x"}}`)
	require.Contains(t, api.requireStatus(200, "POST /api/v1/orgs/studio/schedules", `{"when": "fri 09:00"}`), "studio-run")
	require.Contains(t, api.requireStatus(200, "GET /api/v1/skill-agents", ""), "subtitles")

	export := api.requireStatus(200, "GET /api/v1/orgs/studio/export", "")
	archive, err := zip.NewReader(strings.NewReader(export), int64(len(export)))
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(filepath.Join(c.Dir, "copy"), archive))
	c.Run(exitOK, "org", "import", "copy", "--id", "copy")
	original := getOrg(c, "studio")
	imported := getOrg(c, "copy")
	require.Equal(t, []any{original.Design, original.Reference}, []any{imported.Design, imported.Reference})
}
