package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
	"sansheng/internal/workspace/credentials"
	"sansheng/internal/workspace/credentials/credentialstest"
)

// writeCanaries creates project/, repo/ and named.env. It returns the secrets planted in project/ and repo/, by location.
func writeCanaries(t *testing.T, c *harness.Court, namedToken string) map[string]string {
	canaries := map[string]string{}
	for _, source := range []string{"directory source", "tracked source", "untracked source", "deleted source", "stashed source"} {
		canaries[source] = credentialstest.NewToken()
	}
	for _, source := range []string{"ignored file", "directory .env", "tracked .env", "untracked .env", "deleted .env", "stashed .env"} {
		canaries[source] = credentialstest.NewOpaqueValue()
	}
	writeValue := func(name, source string) { c.WriteFile(name, "VALUE = '"+canaries[source]+"'\n") }
	writeKey := func(name string) {
		key, dataLine := credentialstest.NewPrivateKey(t)
		canaries[name] = strings.TrimLeft(dataLine, "+")
		c.WriteFile(name, key)
	}
	c.WriteFile("named.env", "VALUE = '"+namedToken+"'\n")
	c.WriteFile("project/.gitignore", "local.txt\n")
	writeValue("project/local.txt", "ignored file")
	writeValue("project/.env", "directory .env")
	writeValue("project/app.py", "directory source")
	writeKey("project/.ssh/id_rsa")

	writeValue("repo/old.py", "deleted source")
	writeValue("repo/old.env", "deleted .env")
	writeValue("repo/test.env", "tracked .env")
	writeValue("repo/client.py", "tracked source")
	writeKey("repo/fixture.pem")
	runGit(c, "init", "-q")
	runGit(c, "add", ".")
	runGit(c, "commit", "-qm", "Add files")
	runGit(c, "rm", "-q", "old.py", "old.env")
	runGit(c, "commit", "-qm", "Remove files")
	writeValue("repo/client.py", "stashed source")
	writeValue("repo/.env", "stashed .env")
	runGit(c, "stash", "-qu")
	writeValue("repo/.env", "untracked .env")
	writeValue("repo/new.py", "untracked source")
	return canaries
}

func TestCredentialsAppearInNoRequest(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	// checkCommand passes only if commands see the real credentials, not the masks.
	const checkCommand = `cat client.py fixture.pem; ! grep -q "MASKED""_CREDENTIAL" client.py fixture.pem test.env`
	const dumpCommand = `grep -r . --exclude-dir=.git .; git log -p; git show HEAD~:old.env > old.txt
		git cat-file --batch-all-objects --batch-check | awk '$2 == "blob" {print $1}' | git cat-file --batch`
	executeScript := func(call fake.Call) fake.Reply {
		mask := regexp.MustCompile(`client\.py:1: VALUE = '(` + credentials.MaskPrefix + `\w+)'`).FindStringSubmatch(call.Text())
		if mask == nil {
			return fake.CallTools(
				fake.NewToolCall("run", "command",
					dumpCommand), fake.NewToolCall("read_file", "path", "fixture.pem"), fake.NewToolCall("read_file", "path", "old.txt"),
				fake.NewToolCall("read_file", "path",
					"inputs/.git-history/uncommitted.diff"), fake.NewToolCall("read_file", "path", "inputs/.git-history/last-commit.diff"),
				fake.NewToolCall("search", "pattern", "."),
			)
		}
		return fake.CallTools(
			fake.NewToolCall("write_file", "path", "client.py", "content", fmt.Sprintf("VALUE = '%s'\nRETRIES = 3\n", mask[1])),
			fake.Finish("done"),
		)
	}
	c := harness.New(t, fake.ApproveAll(withChecks(fake.NewTask("s1", "bingbu", "client.py"), checkCommand)).
		WithStage(edict.StageExecute, executeScript))
	namedToken := credentialstest.NewToken()
	canaries := writeCanaries(t, c, namedToken)

	process := c.Run(exitOK, "issue", "Add retries", "--repo", "repo", "--file", "project", "--file", "named.env", "--id", "e1")

	var requests strings.Builder
	for _, call := range c.Model.Calls() {
		requests.WriteString(call.Text())
	}
	for source, canary := range canaries {
		require.NotContains(t, requests.String(), canary, source)
	}
	require.Contains(t, c.Model.Calls(edict.StageDraft)[0].Text(), namedToken)
	require.Contains(t, requests.String(), "--- a/old.py")
	require.Contains(t, process.Stderr(), "Credential files excluded (3): inputs/project/.env, inputs/project/.ssh/id_rsa, .env.")
	require.Contains(t, process.Stderr(), "git ignores them (1): inputs/project/local.txt.")
	require.Regexp(t, `masked for models in these files \(\d+\): client.py, fixture.pem`, process.Stderr())

	runGit(c, "apply", "../edicts/e1/e1.patch")
	require.Equal(t, "VALUE = '"+canaries["tracked source"]+"'\nRETRIES = 3\n", c.ReadFile("repo/client.py"))
	require.Contains(t, c.ReadFile("repo/.env"), canaries["untracked .env"])
}

func TestRejectedEdictsFilesAreSwept(t *testing.T) {
	t.Parallel()
	c := harness.New(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "a.txt")))
	const content = "the attachment of a rejected edict"
	c.WriteFile("rejected.txt", content)
	c.Run(exitFailed, "issue", "Summarise this", "--file", "rejected.txt", "--after", "absent")

	swept, err := c.OpenStore().Sweep(t.Context(), time.Now().Add(-store.ClaimTTL))

	require.NoError(t, err)
	require.EqualValues(t, len(content), swept.FreedBytes)
}
