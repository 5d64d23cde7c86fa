package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/workspace/repo"
)

func TestDiffAndApply(t *testing.T) {
	home, c := newRunningHome(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py")))
	repository := c.NewRepository()
	c.StoreCopy(c.Run(court.Request{ID: "e1", Text: "Write a TODO tool", Repo: repository.Dir}), "e2", edict.Incomplete)
	require.Contains(t, home.requireOutput("show e1"), "`starter apply e1`")

	patchPath := filepath.Join(t.TempDir(), "e1.patch")
	writeFile(t, patchPath, home.requireOutput("diff e1"))
	repository.RunShell("git apply --check '" + patchPath + "'")
	var diff court.Diff
	require.NoError(t, json.Unmarshal([]byte(home.requireOutput("diff e1 --json")), &diff))
	require.Equal(t, []repo.ChangedFile{{Path: "todo.py", Status: repo.Added}}, diff.Files)

	home.requireUsageError("not a valid branch name", "apply e1 --branch", "")
	require.Contains(t, home.requireStatus(exitFailed, "apply e2").stderr, "--force")
	require.Contains(t, home.requireOutput("apply e1 --branch work"), "to the new branch work")
	require.Contains(t, home.requireOutput("apply e1 --branch work"), "already on the branch work")
	require.Contains(t, home.requireStatus(exitFailed, "apply e2 --force --branch work").stderr, "already exists")
	require.Empty(t, repository.RunShell("git status --short"))

	require.Regexp(t, `added +todo.py`, home.requireOutput("apply e2 --force"))
	require.Contains(t, home.requireOutput("apply e1 --json"), `"outcome": "already_applied"`)
	require.Equal(t, "?? todo.py\n", repository.RunShell("git status --short"))
}

func TestApplyConfirmationDefaultsToNo(t *testing.T) {
	for input, expected := range map[string]bool{"": false, "\n": false, "no\n": false, "Y\n": true, "是\n": true} {
		c := &cli{options: Options{Stderr: io.Discard}, input: bufio.NewReader(strings.NewReader(input))}
		require.Equal(t, expected, c.confirmApply(t.Context(), court.View{State: edict.Incomplete}), input)
	}
}
