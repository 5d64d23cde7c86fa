package importer

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
)

// createFiles returns a new directory with files, which maps paths to contents.
func createFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	directory := t.TempDir()
	for path, content := range files {
		require.NoError(t, config.WriteText(filepath.Join(directory, path), []byte(content)))
	}
	return directory
}

func TestReadPrefersListedWorkspace(t *testing.T) {
	workspace := createFiles(t, map[string]string{"SOUL.md": "edited", "skills/ledger/SKILL.md": "skill"})
	project := createFiles(t, map[string]string{
		"data/tasks_source.json": `[{"id": "JJC-1", "title": "Write a report"}]`,
		"data/agent_config.json": fmt.Sprintf(`{"agents": [{"id": "hubu", "workspace": %q}]}`, workspace),
		"agents/hubu/SOUL.md":    "original",
		"agents/libu/soul.md":    "lower case",
		"skills/shared/SKILL.md": "skill",
	})

	installation, err := Read(project)

	require.NoError(t, err)
	require.Len(t, installation.Tasks, 1)
	require.Equal(t, []Persona{{"hubu", []byte("edited")}, {"libu", []byte("lower case")}}, installation.Personas)
	require.Equal(t, []Skill{{"", filepath.Join(project, "skills", "shared")}, {"hubu", filepath.Join(workspace, "skills", "ledger")}}, installation.Skills)
	require.Empty(t, installation.Skipped)
}

func TestReadReportsWhatItSkips(t *testing.T) {
	project := createFiles(t, map[string]string{
		"data/agent_config.json":  `{"agents": [{"id": "hubu", "workspace": "relative"}]}`,
		"agents/bad name/SOUL.md": "persona",
		"agents/hubu/SOUL.md":     "persona",
		"agents/libu/SOUL.md":     strings.Repeat("x", maxPersonaBytes+1),
	})

	installation, err := Read(project)

	require.NoError(t, err)
	require.Len(t, installation.Personas, 1)
	var skippedNames []string
	for _, skipped := range installation.Skipped {
		skippedNames = append(skippedNames, filepath.Base(skipped.Item))
	}
	require.Equal(t, []string{"relative", "bad name", "SOUL.md", TasksFile}, skippedNames)
}

func TestReadRejectsMissingDirectoryAndInvalidTasks(t *testing.T) {
	_, err := Read(filepath.Join(t.TempDir(), "missing"))
	require.ErrorContains(t, err, "missing")
	_, err = Read(createFiles(t, map[string]string{TasksFile: "{"}))
	require.ErrorContains(t, err, TasksFile)
}
