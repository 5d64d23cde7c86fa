package store

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
)

func TestUpgradeRequiresExclusiveAccessAndCopiesStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, os.DirFS("migrations"))
	require.NoError(t, err)
	_, err = provider.UpTo(t.Context(), 1)
	require.NoError(t, err)
	require.NoError(t, db.Close())

	inUseLock := flock.New(path + inUseLockSuffix)
	require.NoError(t, inUseLock.RLock())
	_, err = OpenSQLite(t.Context(), path)
	require.True(t, i18n.UpgradeInUse.Is(err), err)
	require.NoError(t, inUseLock.Close())

	upgraded, err := OpenSQLite(t.Context(), path)
	require.NoError(t, err)
	defer upgraded.Close()
	createEdict(t, upgraded, "e1", "text")
	copied, err := os.ReadFile(path + ".version-1")
	require.NoError(t, err)
	require.True(t, bytes.Contains(copied, []byte("edict_texts")) && !bytes.Contains(copied, []byte("model_changes")))
}
