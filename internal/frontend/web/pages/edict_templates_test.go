package pages

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
)

func TestFormsTakeAndShowChecksAndGlobs(t *testing.T) {
	s := newTestSite(t, nil)
	s.WriteHomeFile("templates/fix.md", "---\nchecks: ['lint <a']\nprotect: [uv.lock]\n---\nFix it")
	job := court.Job{Kind: court.EdictJob, Edict: court.Request{Text: "Fix it", Checks: []string{"lint <a"}, ProtectedGlobs: []string{"uv.lock"}}}
	_, err := s.Schedules.Add(t.Context(), court.Schedule{Name: "fix", When: "09:00", Job: job})
	require.NoError(t, err)

	for _, path := range []string{"/", "/templates/fix", "/schedules"} {
		s.requirePage(path, `name="checks" data-lines`, `name="protect" data-lines`)
	}
	for _, path := range []string{"/templates/fix", "/schedules"} {
		s.requirePage(path, ">lint &lt;a</code>", ">uv.lock</code>")
	}
}
