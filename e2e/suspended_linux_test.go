package e2e

import (
	"encoding/json"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
)

func TestIssuePrintsIDWhileHostIsSuspended(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	worker := c.StartWorker()
	c.Run(exitOK, "issue", "Write a tool")
	worker.Signal(syscall.SIGSTOP)
	issue := c.Run(exitFailed, "issue", "Write another", "--json")
	worker.Signal(syscall.SIGCONT)

	var failure struct{ ID edict.ID }
	require.NoError(t, json.Unmarshal([]byte(issue.Stdout()), &failure))
	require.NotEmpty(t, failure.ID)
	require.Contains(t, issue.Stderr(), "starter cancel "+string(failure.ID))
	c.WaitForState(failure.ID, edict.Done)
}
