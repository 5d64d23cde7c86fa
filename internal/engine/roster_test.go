package engine

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/testutil"
)

func TestLoadRosterReturnsStoreOutage(t *testing.T) {
	home := t.TempDir()
	settings, err := config.Load(func(name string) string { return map[string]string{"SANSHENG_HOME": home}[name] })
	require.NoError(t, err)
	address := testutil.CreatePostgresDatabase(t)
	db, err := store.OpenPostgres(t.Context(), address)
	require.NoError(t, err)
	defer db.Close()

	// This trigger fails each write of a blob as a full disk does.
	connection, err := sql.Open("pgx", address)
	require.NoError(t, err)
	defer connection.Close()
	_, err = connection.ExecContext(t.Context(), `
		CREATE FUNCTION fail_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER fail_write BEFORE INSERT ON blobs EXECUTE FUNCTION fail_write()`)
	require.NoError(t, err)
	skill := "---\nname: tea\ndescription: Brews tea.\n---\nBoil water.\n"
	require.NoError(t, config.WriteText(settings.Home.Path("skills", "tea", "SKILL.md"), []byte(skill)))

	rosterSnapshot, err := New(settings, snapshot.NewReader(db), nil, nil, "home").LoadRoster(t.Context(), i18n.English, edict.OrgBinding{}, "")
	require.Nil(t, rosterSnapshot.Block)
	require.True(t, store.IsUnavailable(err), "%v", err)
}
