package court_test

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func TestArtifactsOfCompletedEdict(t *testing.T) {
	const source = "print('todo')\n"
	c := courttest.New(t, writeTodoScript.WithStage(edict.StageExecute, fake.RepeatReply(fake.CallTools(fake.WriteFile("todo.py", source), fake.Finish("Written.")))))
	outputParent := t.TempDir()
	id := c.Run(court.Request{ID: "todo", Text: "Write a TODO tool", OutputParent: outputParent}).ID
	ctx := t.Context()

	t.Run("delivery", func(t *testing.T) {
		requireFileContent(t, source, filepath.Join(outputParent, "todo", "todo.py"))
	})
	t.Run("export", func(t *testing.T) {
		directory := t.TempDir()
		_, err := c.Artifacts.Export(ctx, id, directory, true)
		require.NoError(t, err)
		requireFileContent(t, source, filepath.Join(directory, "todo.py"))
	})
	t.Run("file", func(t *testing.T) {
		file, err := c.Artifacts.OpenFile(ctx, id, "todo.py")
		require.NoError(t, err)
		defer file.Close()
		content, err := io.ReadAll(file)
		require.NoError(t, err)
		require.Equal(t, source, string(content))

		_, err = c.Artifacts.OpenFile(ctx, id, "missing.py")
		requireErrorCode(t, i18n.WebNoSuchFile, err)
	})
	t.Run("zip", func(t *testing.T) {
		writeZip, err := c.Artifacts.PrepareZip(ctx, id)
		require.NoError(t, err)
		var buffer bytes.Buffer
		require.NoError(t, writeZip(&buffer))
		archive, err := zip.NewReader(bytes.NewReader(buffer.Bytes()), int64(buffer.Len()))
		require.NoError(t, err)
		content, err := fs.ReadFile(archive, "todo.py")
		require.NoError(t, err)
		require.Equal(t, source, string(content))
	})
	t.Run("documents", func(t *testing.T) {
		documents, err := c.Artifacts.GetDocuments(ctx, id)
		require.NoError(t, err)
		require.Contains(t, documents[delivery.Memorial], "todo.py")

		_, err = c.Artifacts.GetDocuments(ctx, "missing")
		requireErrorCode(t, i18n.UnknownEdict, err)
	})
	t.Run("conversations", func(t *testing.T) {
		conversations, err := c.Artifacts.ListConversations(ctx, id)
		require.NoError(t, err)
		var stages []edict.Stage
		for _, conversation := range conversations {
			stages = append(stages, conversation.Stage)
		}
		require.Equal(t, []edict.Stage{edict.StageDraft, edict.StageReview, edict.StageExecute, edict.StageInspect}, stages)
		execution := conversations[2]
		require.Equal(t, edict.StepID("s1"), execution.Step)
		require.Equal(t, "write_file", execution.Turns[0].Tools[0].Name)
	})
}

func TestDefaultOutputDirectoryIsOutsideRepository(t *testing.T) {
	c := courttest.New(t, courttest.WaitForDisconnect)
	repository, otherDirectory := createGitRepository(t, map[string]string{"README.md": "text\n"}), t.TempDir()
	record := c.Issue(court.Request{ID: "todo", Text: "Write a TODO tool", Repo: repository}).Record
	for parent, expected := range map[string]string{
		filepath.Join(repository, court.DefaultOutputParent):     c.Settings.Home.Path(court.DefaultOutputParent, "todo"),
		filepath.Join(repository, "chosen"):                      filepath.Join(repository, "chosen", "todo"),
		filepath.Join(otherDirectory, court.DefaultOutputParent): filepath.Join(otherDirectory, court.DefaultOutputParent, "todo"),
	} {
		outputDir, err := c.Artifacts.ChooseOutputDirectory(t.Context(), &record, parent)
		require.NoError(t, err)
		require.Equal(t, expected, outputDir)
	}
}
