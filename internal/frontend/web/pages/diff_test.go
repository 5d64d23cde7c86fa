package pages

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
)

func TestDiffTab(t *testing.T) {
	s := newTestSite(t, approveAll)
	repository := s.NewRepository()
	repository.RunShell("echo '<script>' > todo.py")
	s.StoreCopy(s.Run(court.Request{ID: "e1", Text: "Write a TODO tool", Repo: repository.Dir}), "e2", edict.Incomplete)
	s.StoreTestedEdict("plain")
	require.NotContains(t, s.requirePage("/edicts/plain"), "/edicts/plain/diff")
	s.requirePage("/edicts/e1", `href="/edicts/e1/diff"`)

	html := s.requirePage("/edicts/e1/diff", `class="removed">-&lt;script&gt;`, "made by s1", "starter apply e1")
	require.NotContains(t, html, "/api/v1/edicts/e1/apply")

	repository.Share()
	require.NotContains(t, s.requirePage("/edicts/e1/diff", `data-api="POST /api/v1/edicts/e1/apply"`, `value="sansheng/e1"`), `name="force"`)
	s.requirePage("/edicts/e2/diff", `data-confirm="This edict is not done`, `name="force" checked`)
}
