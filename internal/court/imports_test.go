package court_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

const legacyTasksJSON = `[{"id": "JJC-1", "title": "Write a report", "state": "Doing"}, {"id": "JJC-2", "title": "Audit the ledger", "state": "Done"}]`

func TestImportIsIdempotentAndOverwritesNothing(t *testing.T) {
	c := courttest.New(t, nil)
	storeEdictInState(t, c, "JJC-2", edict.Paused)
	request := court.ImportRequest{Lang: i18n.English, Dir: createFileTree(t, map[string]string{
		"data/tasks_source.json":                legacyTasksJSON,
		"workspace-hubu/SOUL.md":                "Count twice.",
		"workspace-hubu/skills/ledger/SKILL.md": "---\nname: ledger\ndescription: Reads ledgers.\n---\nRead the ledger.",
	})}

	result, err := c.Imports.ImportLocal(t.Context(), request)
	require.NoError(t, err)
	require.Equal(t, []edict.ID{"JJC-1"}, result.Edicts)
	require.Equal(t, []court.ImportSkipped{{Item: "JJC-2", Reason: i18n.ImportIDTaken.Format(i18n.English)}}, result.Skipped)
	require.Len(t, result.Skills, 1)
	require.Len(t, result.PersonaFiles, 1)
	personaPath := result.PersonaFiles[0]
	requireFileContent(t, "Count twice.", personaPath)
	_, err = c.Edicts.Retry(t.Context(), "JJC-1", court.RetryOptions{}, false)
	requireErrorCode(t, i18n.ImportedNeverRuns, err)

	result, err = c.Imports.ImportLocal(t.Context(), request)
	require.NoError(t, err)
	require.Empty(t, result.Edicts)
	require.Equal(t, 3, result.ExistingCount)

	request.Dir = createFileTree(t, map[string]string{"tasks_source.json": strings.Replace(legacyTasksJSON, "Doing", "Done", 1), "agents/hubu/SOUL.md": "Count once."})
	result, err = c.Imports.ImportLocal(t.Context(), request)
	require.NoError(t, err)
	require.Len(t, result.Skipped, 3)
	requireFileContent(t, "Count twice.", personaPath)
}

func TestImportRemoteTakesUploadOrSharedDirectory(t *testing.T) {
	c := courttest.New(t, nil)
	shareDirectory(t, c, "legacy", createFileTree(t, map[string]string{"tasks_source.json": legacyTasksJSON}))
	hash, err := c.Uploads.Put(t.Context(), strings.NewReader(legacyTasksJSON))
	require.NoError(t, err)

	_, err = c.Imports.ImportRemote(t.Context(), "legacy", hash, i18n.English)
	requireErrorCode(t, i18n.WebBadImportRequest, err)
	result, err := c.Imports.ImportRemote(t.Context(), "", hash, i18n.English)
	require.NoError(t, err)
	require.Equal(t, []edict.ID{"JJC-1", "JJC-2"}, result.Edicts)
	result, err = c.Imports.ImportRemote(t.Context(), "legacy", "", i18n.English)
	require.NoError(t, err)
	require.Equal(t, 2, result.ExistingCount)
}
