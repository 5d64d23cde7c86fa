package court_test

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func TestApplyCoversChainOfFollowUps(t *testing.T) {
	// Each edict adds its own file, and replaces a file that the first one created.
	c := courttest.New(t, func(call fake.Call) fake.Reply {
		id := string(call.Edict)
		if call.Stage == edict.StageExecute {
			return fake.CallTools(fake.WriteFile(id+".txt", id+"\n"), fake.WriteFile("latest.txt", id+"\n"), fake.Finish("Written."))
		}
		return fake.ApproveAll(fake.NewTask("s1", "bingbu", id+".txt"))(call)
	})
	repository := c.NewRepository()
	repository.RunShell("echo mine >> README.md")
	c.Run(court.Request{ID: "e1", Text: "Start", Repo: repository.Dir})
	_, err := c.Repositories.Apply(t.Context(), "e1", court.ApplyOptions{})
	require.NoError(t, err)
	c.Run(court.Request{ID: "e2", Text: "Continue", After: "e1"})
	c.Run(court.Request{ID: "e3", Text: "Continue", After: "e2"})
	c.Run(court.Request{ID: "e4", Text: "Finish", After: "e3"})

	result, err := c.Repositories.Apply(t.Context(), "e4", court.ApplyOptions{Branch: new("work")})
	require.NoError(t, err)
	require.Equal(t, repository.RunShell("git rev-parse work"), result.Commit+"\n")
	require.Equal(t, "readme e1 e2 e3 e4 e4\n", repository.RunShell("git grep -h . work | xargs"))
	require.Regexp(t, `(?s)- e1: .*- e2: .*- e3: `, repository.RunShell("git log -1 --format=%b work"))

	for _, id := range []edict.ID{"e2", "e4"} {
		result, err = c.Repositories.Apply(t.Context(), id, court.ApplyOptions{})
		require.NoError(t, err)
		require.Equal(t, court.Applied, result.Outcome)
	}
	require.Equal(t, "readme mine e1 e2 e3 e4 e4\n", repository.RunShell("cat README.md *.txt | xargs"))
	documents, err := c.Artifacts.GetDocuments(t.Context(), "e4")
	require.NoError(t, err)
	require.Contains(t, documents[delivery.Memorial], "`starter apply e4`")
}

func TestApplyPreconditionsAndCommitMessage(t *testing.T) {
	c := courttest.New(t, writeTodoScript)
	repository := c.NewRepository()
	done := c.Run(court.Request{ID: "e1", Text: "Write a TODO tool", Repo: repository.Dir})
	storeVariant := func(id edict.ID, modify func(*edict.Record)) {
		c.StoreTestedEdict(id, func(record *edict.Record, _ *edict.Verification) {
			record.Request, record.Steps = done.Record.Request, done.Record.Steps
			modify(record)
		})
	}
	requireRefusal := func(expected i18n.Code, id edict.ID, options court.ApplyOptions) {
		_, err := c.Repositories.Apply(t.Context(), id, options)
		require.Equal(t, expected.ID, i18n.GetCode(err).ID, "%v", err)
	}
	c.StoreTestedEdict("plain")
	c.StoreCopy(done, "working", edict.Executing)
	c.StoreCopy(done, "paused", edict.Paused)
	storeVariant("elsewhere", func(record *edict.Record) { record.Request.HomeID = "other" })
	storeVariant("unchanged", func(record *edict.Record) { record.Steps = nil })
	storeVariant("forged", func(record *edict.Record) {
		record.Title, record.Summary = "fixup! Initial\x1b\nmore", "Done.\x00\n- Note: a list\n---\n# comment\n\nSigned-off-by: Other <other@example.com>"
	})

	requireRefusal(i18n.EdictHasNoRepo, "plain", court.ApplyOptions{})
	requireRefusal(i18n.ApplyStillWorking, "working", court.ApplyOptions{Force: true})
	requireRefusal(i18n.ApplyNeedsForce, "paused", court.ApplyOptions{})
	requireRefusal(i18n.ApplyOtherMachine, "elsewhere", court.ApplyOptions{})
	requireRefusal(i18n.ApplyRepoNotShared, "e1", court.ApplyOptions{IsRemote: true})
	result, err := c.Repositories.Apply(t.Context(), "unchanged", court.ApplyOptions{Branch: new("empty")})
	require.NoError(t, err)
	require.Equal(t, court.NoChanges, result.Outcome)
	require.Empty(t, repository.RunShell("git status --short; git branch --list empty"))

	_, err = c.Repositories.Apply(t.Context(), "forged", court.ApplyOptions{Branch: new("work")})
	require.NoError(t, err)
	require.Equal(t, "forged: fixup! Initial more\n\nDone.\n- Note: a list\n  ---\n  # comment\n\n  Signed-off-by: Other <other@example.com>\n\n"+
		"Sansheng-Edict: forged\nSansheng-State: done\nSansheng-Verification: tested", strings.TrimSpace(repository.RunShell("git log -1 --format=%B work")))

	repository.RunShell("rm -rf .git")
	requireRefusal(i18n.ApplyRepoMissing, "e1", court.ApplyOptions{})
	require.NoError(t, os.RemoveAll(repository.Dir))
	requireRefusal(i18n.ApplyRepoMissing, "e1", court.ApplyOptions{})
	diff, err := c.Repositories.GetDiff(t.Context(), "e1")
	require.NoError(t, err)
	require.Contains(t, diff.Patch, "+++ b/todo.py")
}

func TestDiffKeepsBytesThatAreNotUTF8(t *testing.T) {
	c := courttest.New(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py")))
	repository := c.NewRepository()
	repository.RunShell(`printf '# caf\351\n' > todo.py`)
	c.Run(court.Request{ID: "e1", Text: "Write a TODO tool", Repo: repository.Dir})

	diff, err := c.Repositories.GetDiff(t.Context(), "e1")

	require.NoError(t, err)
	patch, err := base64.StdEncoding.DecodeString(diff.PatchBase64)
	require.NoError(t, err)
	require.Contains(t, string(patch), "-# caf\xe9\n")
}
