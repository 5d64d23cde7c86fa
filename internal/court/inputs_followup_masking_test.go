package court_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/workspace/credentials"
)

func TestFollowUpHistoryMasksCredentials(t *testing.T) {
	const password = "q7zx-granary-q7zx-winter-42-q7zx"
	c := courttest.New(t, func(call fake.Call) fake.Reply {
		return fake.ApproveAll(fake.NewTask("s1", "bingbu", string(call.Edict)+".txt"))(call)
	})
	repository := c.NewRepository()
	repository.RunShell("echo DB_PASSWORD=" + password + " > .env; git add -f .env")
	// The history truncates this request inside a password, whose remainder no later masking would match.
	c.Run(court.Request{ID: "e1", Text: "Stop using the password " + strings.Repeat(password+" ", 500), Repo: repository.Dir})

	c.Run(court.Request{ID: "e2", Text: "Continue", After: "e1"})

	prompt := c.Model.Calls(edict.StageDraft)[1].Text()
	require.Contains(t, prompt, "Stop using the password "+credentials.MaskPrefix)
	require.NotContains(t, prompt, "q7zx")
}
