package court_test

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
	"sansheng/internal/workspace/credentials"
	"sansheng/internal/workspace/credentials/credentialstest"
)

// createGitRepository returns a new repository with one commit of files.
func createGitRepository(t *testing.T, files map[string]string) string {
	t.Helper()
	gitPath, directory := testutil.RequireProgram(t, "git"), createFileTree(t, files)
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Initial"}} {
		command := exec.CommandContext(t.Context(), gitPath, args...)
		command.Dir, command.Env = directory, []string{"GIT_CONFIG_NOSYSTEM=1"}
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
	}
	return directory
}

// readWorkspaceFile returns a file of the edict's workspace, as its agents see it.
func readWorkspaceFile(t *testing.T, c *courttest.Court, view court.View, path string) string {
	t.Helper()
	files, err := c.Artifacts.OpenSnapshot(t.Context(), view.Record).OpenWorkspace()
	require.NoError(t, err)
	require.Contains(t, files.Tree(), path)
	blob, err := c.Store.OpenBlob(t.Context(), files.Tree()[path].Hash)
	require.NoError(t, err)
	defer blob.Close()
	content, err := io.ReadAll(blob)
	require.NoError(t, err)
	return string(content)
}

func TestDirectAudienceMasksCredentialsAndReleasesItsFiles(t *testing.T) {
	c := courttest.New(t, fake.ReplyInSequence(fake.CallTools(fake.NewToolCall("search", "pattern", "TOKEN")), fake.ReplyText("Done.")))
	token := credentialstest.NewToken()
	directory := createFileTree(t, map[string]string{".env": "TOKEN = " + token, "client.py": "TOKEN = " + token})

	_, err := c.Audiences.HandleMessage(t.Context(), court.Message{Text: "Review this", To: "hubu", EdictRequest: court.Request{Files: []string{directory}}})

	require.NoError(t, err)
	request := c.Model.Calls()[1].Text()
	require.Contains(t, request, "client.py:1: TOKEN = "+credentials.MaskPrefix)
	require.NotContains(t, request, token)
	swept, err := c.Store.Sweep(t.Context(), time.Now())
	require.NoError(t, err)
	require.Greater(t, swept.FreedBytes, int64(len(token)))
}

func TestIssueWarnsOfWithheldInputs(t *testing.T) {
	c := courttest.New(t, writeTodoScript)
	c.WriteHomeFile("config.yaml", "providers: {default: {base_url: '"+c.ModelURL+"', images: false}}")
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	token := credentialstest.NewToken()
	directory := createFileTree(t, map[string]string{".env": "TOKEN=" + token, "client.py": "TOKEN = " + token, "chart.png": picture.String()})

	view := c.Issue(court.Request{Text: "Review this", Files: []string{directory}})

	require.Len(t, view.Warnings, 3)
	for i, name := range []string{".env", "client.py", "chart.png"} {
		require.Contains(t, view.Warnings[i], name)
	}
	c.WaitForState(view.ID, edict.Done)
	for _, call := range c.Model.Calls() {
		require.NotContains(t, call.Text(), token)
	}
}

func TestFollowUpInheritsFilesAndReplacesAttachments(t *testing.T) {
	c := courttest.New(t, writeTodoScript)
	attachSpec := func(content string) []string {
		return []string{filepath.Join(createFileTree(t, map[string]string{"spec.txt": content}), "spec.txt")}
	}
	first := c.Run(court.Request{Text: "Write a TODO tool", Files: attachSpec("first version")})

	second := c.Run(court.Request{Text: "Add dates", After: first.ID, Files: attachSpec("second version"), PauseAfterStage: edict.StageDraft})

	require.Equal(t, readWorkspaceFile(t, c, first, "todo.py"), readWorkspaceFile(t, c, second, "todo.py"))
	require.Equal(t, "second version", readWorkspaceFile(t, c, second, edict.InputsDir+"/spec.txt"))
}

func TestFollowUpAppliesEarlierWorkToCurrentRepository(t *testing.T) {
	c := courttest.New(t, writeTodoScript)
	repository := createGitRepository(t, map[string]string{"README.md": "old\n"})
	// Each follow-up pauses after its draft and is cancelled, so it changes no file.
	issueFollowUp := func(earlier court.View) court.View {
		view := c.Issue(court.Request{Text: "Add dates", After: earlier.ID, PauseAfterStage: edict.StageDraft})
		c.WaitForState(view.ID, edict.Paused)
		cancelled := mustSendOrder(t, c, view.ID, edict.Order{Verb: edict.Cancel})
		cancelled.Warnings = view.Warnings
		return cancelled
	}
	first := c.Run(court.Request{Text: "Write a TODO tool", Repo: repository})
	require.Equal(t, edict.Done, first.State, first.Reason)
	todo := readWorkspaceFile(t, c, first, "todo.py")

	require.NoError(t, os.WriteFile(filepath.Join(repository, "README.md"), []byte("new\n"), 0o600))
	second := issueFollowUp(first)
	require.Empty(t, second.Warnings)
	require.Equal(t, "new\n", readWorkspaceFile(t, c, second, "README.md"))
	require.Equal(t, todo, readWorkspaceFile(t, c, second, "todo.py"))

	require.NoError(t, os.WriteFile(filepath.Join(repository, "todo.py"), []byte("the user's own version\n"), 0o600))
	third := issueFollowUp(second)
	require.Contains(t, strings.Join(third.Warnings, "\n"), "todo.py")
	require.Equal(t, "the user's own version\n", readWorkspaceFile(t, c, third, "todo.py"))
}
