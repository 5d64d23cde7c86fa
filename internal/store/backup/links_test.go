package backup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/store"
)

func TestBackupIncludesOrNamesEveryLink(t *testing.T) {
	external := newHome(t, "ledger/SKILL.md", "audit/SKILL.md", "weekly.md", "project/main.go")
	home, file := newHome(t, "skills/local/SKILL.md", "agents/hubu/skills/own/SKILL.md", "templates/a.md", "folders/copy/a"), filepath.Join(t.TempDir(), "backup")
	for link, target := range map[string]string{
		"skills/ledger": "ledger", "agents/hubu/skills/audit": "audit", "templates/weekly.md": "weekly.md",
		"skills/local/data": "project", "skills/broken": "absent", "folders/project": "project",
	} {
		require.NoError(t, os.Symlink(external.Path(target), home.Path(link)))
	}
	db, err := store.OpenSQLite(t.Context(), home.Path(storeFile))
	require.NoError(t, err)
	defer db.Close()

	contents, err := Write(t.Context(), home, db, file)

	require.NoError(t, err)
	require.Equal(t, []string{
		"skills/broken -> " + external.Path("absent"), "skills/local/data -> " + external.Path("project"),
		"folders/copy", "folders/project -> " + external.Path("project"),
	}, contents.OmittedEntries)
	require.NoError(t, os.RemoveAll(external.Path()))
	restoredHome := newHome(t)
	_, err = Restore(t.Context(), restoredHome, file)
	require.NoError(t, err)
	for _, name := range []string{"skills/ledger/SKILL.md", "agents/hubu/skills/audit/SKILL.md", "templates/weekly.md"} {
		require.Equal(t, string(external), readFile(t, restoredHome.Path(name)), name)
	}
}
