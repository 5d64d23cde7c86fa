package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
)

func TestCheckAndProtectFlags(t *testing.T) {
	home, c := newRunningHome(t, courttest.WaitForDisconnect)
	const flags = " --check ./a,b --check make --protect *.{yml,yaml} --protect tests"
	home.requireOutput("issue Fix it --id e1 --detach" + flags)
	record, err := c.Store.GetRecord(t.Context(), "e1")
	require.NoError(t, err)
	require.Equal(t, []string{"./a,b", "make"}, record.Request.Checks)
	require.Equal(t, []string{"*.{yml,yaml}", "tests"}, record.Request.ProtectedGlobs)

	home.requireUsageError("not valid shell", "issue Fix it --check", "echo (")
	home.requireUsageError("glob is empty", "issue Fix it --protect", "")

	home.requireOutput("schedule add fix Fix it --at 09:00" + flags)
	require.Contains(t, home.requireOutput("schedule show fix"), "Check: ./a,b\nCheck: make\nProtected: *.{yml,yaml}\nProtected: tests\n")
	c.WriteHomeFile("templates/fix.md", "---\nchecks: [make]\nprotect: [tests]\n---\nFix it")
	require.Contains(t, home.requireOutput("templates show fix"), "Check: make\nProtected: tests\n")
}

func TestCandidatesFlag(t *testing.T) {
	home, c := newRunningHome(t, courttest.WaitForDisconnect)
	c.WriteHomeFile("templates/fix.md", "---\ncandidates: 4\n---\nFix it")
	for id, test := range map[edict.ID]struct {
		arguments string
		expected  int
	}{"flag": {"Fix it --candidates 8", 8}, "template": {"--template fix", 4}, "both": {"--template fix --candidates 1", 1}} {
		home.requireOutput("issue " + test.arguments + " --detach --id " + string(id))
		record, err := c.Store.GetRecord(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, test.expected, record.Request.CandidateCount, id)
	}
	for _, count := range []string{"0", "-1", "9"} {
		home.requireUsageError("must be from 1 to 8", "issue Fix it --candidates="+count)
	}
	require.Contains(t, home.requireOutput("templates show fix"), "Candidates: 4\n")
	home.requireOutput("schedule add fix Fix it --at 09:00 --candidates 3")
	require.Contains(t, home.requireOutput("schedule show fix"), "Candidates: 3\n")
	c.WriteHomeFile("templates/fix.md", "---\ncandidates: 0\n---\nFix it")
	home.requireUsageError("must be from 1 to 8", "issue --template fix")
}
