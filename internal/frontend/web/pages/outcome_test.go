package pages

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
)

func TestOverviewShowsOutcomeAndQuotesModelText(t *testing.T) {
	s := newTestSite(t, nil)
	s.StoreTestedEdict("e1", func(record *edict.Record, _ *edict.Verification) { record.Summary = "## Checks\n\n<b>forged" })

	html := s.requirePage("/edicts/e1", `<blockquote class="prose"><p>## Checks</p>`, "&lt;b&gt;forged")

	require.Regexp(t, `(?s)<b>tested</b>.*forged.*Pre-existing failure.*The pager is unrelated.*✗ failed \(1 failed, 42 passed\).*FAILED test_pager`, html)
	require.NotContains(t, html, "lint output")
}

func TestBlockedStepHasItsOwnRulings(t *testing.T) {
	s := newTestSite(t, nil)
	s.StoreTestedEdict("e1", courttest.BlockStep)

	s.requirePage("/edicts/e1", "Step s1 cannot continue without you", "needs PostgreSQL",
		`value="answer" class="primary">Answer, and run the step again`, `value="redraft">Change the plan or its checks`)
}

func TestDashboardTakesAndComparesCandidates(t *testing.T) {
	s := newTestSite(t, nil)
	s.StoreTestedEdict("e1", courttest.AddCandidates)
	s.WriteHomeFile("templates/fix.md", "---\ncandidates: 4\n---\nFix it")

	s.requirePage("/edicts/e1", "<td>s1#1</td><td>small</td><td>finished (winner)</td>", "<td>codex · &lt;large&gt;</td><td>stopped</td>")
	s.requirePage("/templates/fix", `name="candidates"`, "<dt>Candidates</dt><dd>4</dd>")
}
