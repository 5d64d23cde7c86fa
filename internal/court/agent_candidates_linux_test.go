package court_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func TestLosingAgentIsStoppedAtItsNextRequest(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	leaderScript := fake.ReplyInSequence(writeAnswer("right\nright\n"), fake.ReplyText("Done."))
	loserScript := fake.ReplyInSequence(writeAnswer("right\n"), writeAnswer("right\nright\nright\n"), fake.ReplyText("Done."))
	c := newAgentCourt(t, newAgentScript().WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Candidate == 1 {
			return leaderScript(call)
		}
		waitForRelease(call, release)
		return loserScript(call)
	}), "")
	c.Issue(newCandidateRequest(2))
	waitForCandidates(t, c, "finished running")
	close(release)

	view := c.WaitForState("e1", edict.Done)

	require.Equal(t, "finished* stopped", formatCandidates(view))
	require.Len(t, listCandidateCalls(c, 2), 2, "the second request is admitted, because the change is then below the limit")
	require.Equal(t, 3, view.Steps[0].Candidates[1].ChangedLineCount)
	require.Equal(t, "custom", view.Steps[0].Candidates[0].Executor)
}

func TestAmendmentKeepsAgentCheckpointWithCredentialsRestored(t *testing.T) {
	t.Parallel()
	const secret, amendment = "Zq8vLw2xNc5RtY7u", "Be brief"
	for _, candidateCount := range []int{1, 2} {
		t.Run(fmt.Sprint(candidateCount, " candidates"), func(t *testing.T) {
			directory := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(directory, ".env"), []byte("DB_PASSWORD="+secret+"\n"), 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(directory, "answer.txt"), []byte("login "+secret+"\n"), 0o600))
			runGitCommands(t, directory, "init --quiet", "add --all")
			c := newAgentCourt(t, newAgentScript().WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
				switch {
				case strings.Contains(call.Text(), amendment):
					return fake.CallTools(fake.Finish("Done."))
				case call.Turn == 0:
					return runAgentCommand("cat answer.txt")
				case call.Turn == 1:
					return writeAnswer(strings.TrimSpace(call.LatestText()) + "\nright\n")
				}
				return courttest.WaitForDisconnect(call)
			}), "")
			request := newCandidateRequest(candidateCount)
			request.Repo = directory
			c.Issue(request)
			c.WaitForCalls(edict.StageExecute, 3*candidateCount)

			c.WriteHomeFile(config.FileName, "agents: {bingbu: {executor: builtin}}") // the built-in executor restores no mask that it has not written
			sendOrder(t, c, "e1", edict.Order{Verb: edict.Resume, Amendment: amendment})

			c.WaitForState("e1", edict.Done)
			_, err := c.Repositories.Apply(t.Context(), "e1", court.ApplyOptions{})
			require.NoError(t, err)
			content, err := os.ReadFile(filepath.Join(directory, "answer.txt"))
			require.NoError(t, err)
			require.Equal(t, "login "+secret+"\nright\n", string(content))
		})
	}
}
