package engine

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

// buildPromptAfterDraft returns the first prompt of tasks[0], after a drafter has searched and read a.py and b.py.
// editedPath, if set, is overwritten after the draft.
func buildPromptAfterDraft(t *testing.T, editedPath string, tasks ...edict.Task) string {
	f := newFixture(t,
		fake.CallTools(
			fake.NewToolCall("search", "pattern", "def "), fake.NewToolCall("read_file", "path", "a.py"),
			fake.NewToolCall("read_file", "path", "./b.py"), fake.NewToolCall("read_file", "path", "a.py", "offset", "bad"),
			fake.NewToolCall("read_file", "path", "long.txt"),
		),
		fake.DraftSteps(tasks...), fake.CallTools(fake.Finish("Done.")))
	files := f.openFiles("")
	require.NoError(t, files.Write("a.py", []byte("def alpha():\n    return 111\n")))
	require.NoError(t, files.Write("b.py", []byte("def beta():\n    return 222\n")))
	require.NoError(t, files.Write("long.txt", []byte(strings.Repeat("one of many lines\n", 1000)+"the last line\n")))
	_, blobs := files.Seal()
	require.NoError(t, f.Store.PutBlobs(t.Context(), blobs...))
	var err error
	f.record.Request.Base, err = f.Store.PutJSON(t.Context(), files.Tree())
	require.NoError(t, err)
	require.NotNil(t, f.runConversation(f.startOffice(edict.Drafting, edict.StageDraft, edict.Zhongshu)).Conclusion)
	if editedPath != "" {
		edited, err := f.Loader.Open(t.Context(), f.record.GetMergedLayers(), "")
		require.NoError(t, err)
		require.NoError(t, edited.Write(editedPath, []byte("pass\n")))
		f.record.Request.Base, err = f.Store.PutJSON(t.Context(), edited.Tree())
		require.NoError(t, err)
		require.NoError(t, f.Store.PutBlobs(t.Context(), []byte("pass\n")))
	}

	f.runTurn(f.startPlan(tasks...))

	return f.model.Calls(edict.StageExecute)[0].Text()
}

func TestStepReceivesDrafterReads(t *testing.T) {
	task := edict.Task{ID: "s1", Ministry: "bingbu", Task: "Describe a.py", Outputs: []string{"notes.md"}}

	t.Run("the only step gets every file, and no failed call", func(t *testing.T) {
		text := buildPromptAfterDraft(t, "", task)
		for _, expected := range []string{"a.py:1: def alpha", "b.py:1: def beta", "return 111", "return 222"} {
			require.Contains(t, text, expected)
		}
		require.NotContains(t, text, toolErrorPrefix)
	})
	t.Run("one of several steps gets the files that it names", func(t *testing.T) {
		text := buildPromptAfterDraft(t, "", task, fake.NewTask("s2", "libu", "other.md"))
		require.Contains(t, text, "a.py:1: def alpha")
		require.Contains(t, text, "return 111")
		require.NotContains(t, text, "beta")
	})
	t.Run("a changed file is omitted", func(t *testing.T) {
		text := buildPromptAfterDraft(t, "a.py", task)
		require.NotContains(t, text, "alpha")
		require.Contains(t, text, "return 222")
	})
	t.Run("a long read reaches only the step that must change the file", func(t *testing.T) {
		require.NotContains(t, buildPromptAfterDraft(t, "", task), "the last line")
		require.Contains(t, buildPromptAfterDraft(t, "", fake.NewTask("s1", "bingbu", "long.txt")), "the last line")
	})
	t.Run("a previewed output is not repeated", func(t *testing.T) {
		text := buildPromptAfterDraft(t, "", edict.Task{ID: "s1", Ministry: "bingbu", Task: "Fix it", Outputs: []string{"a.py"}})
		require.Equal(t, 1, strings.Count(text, "def alpha"))
	})
}
