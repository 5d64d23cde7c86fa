package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
)

func TestDiffAndApplyEndpoints(t *testing.T) {
	c := newTestClient(t, approveAll)
	repository := c.NewRepository()
	c.StoreCopy(c.Run(court.Request{ID: "e1", Text: "Write a TODO tool", Repo: repository.Dir}), "e2", edict.Cancelled)
	require.Contains(t, c.requireJSON[court.Diff]("GET /edicts/e1/diff", "").Patch, "+++ b/todo.py")
	require.Contains(t, c.requireStatus(http.StatusBadRequest, "POST /edicts/e1/apply", ""), "linked into")

	repository.Share()
	c.requireStatus(http.StatusBadRequest, "POST /edicts/e1/apply", `{"branch": ""}`)
	c.requireStatus(http.StatusConflict, "POST /edicts/e2/apply", `{"branch": "work"}`)
	result := c.requireJSON[court.ApplyResult]("POST /edicts/e2/apply", `{"branch": "work", "force": true}`)
	require.Equal(t, result.Commit+"\n", repository.RunShell("git rev-parse work; git status --short"))

	repository.RunShell("echo mine > todo.py")
	require.Contains(t, c.requireStatus(http.StatusConflict, "POST /edicts/e1/apply", ""), "todo.py")
	repository.RunShell("rm todo.py")
	c.requireOK("POST /edicts/e1/apply", "")
	require.Equal(t, "?? article.md\n?? todo.py\n", repository.RunShell("git status --short"))
}
