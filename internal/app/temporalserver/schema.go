package temporalserver

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/schema/sqlite"
)

const (
	versionFile = "schema-version"
	// schemaVersion is the version of the history tables, followed by the version of the visibility tables.
	schemaVersion = sqlite.Version + " " + sqlite.VisibilityVersion
)

// moveIncompatibleDatabases renames dir if its version is not schemaVersion, and returns the new path, or else "". Temporal has
// no migrations for SQLite, and its plugin would write to the incompatible tables. One rename moves every file, so a crash
// leaves all of them in one place.
func moveIncompatibleDatabases(dir string) (previousDir string, err error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	content, err := os.ReadFile(filepath.Join(dir, versionFile))
	if err != nil || strings.TrimSpace(string(content)) == schemaVersion {
		return "", err
	}
	previousDir = dir + time.Now().Format("-before-20060102-150405.000")
	if err := os.Rename(dir, previousDir); err != nil {
		return "", err
	}
	syncDir(filepath.Dir(dir))
	return previousDir, nil
}

// writeSchema creates the empty databases and the version file in dir. Temporal sets up both sets of tables in one call, so
// both files are copies of one template.
func writeSchema(dir string) error {
	path := filepath.Join(dir, "template.db")
	if err := createTables(path); err != nil {
		return err
	}
	template, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return writeFiles(dir, map[string][]byte{
		historyFile:    template,
		visibilityFile: template,
		versionFile:    []byte(schemaVersion + "\n"),
	})
}

// createTables opens its own connection, because the plugin never closes its connections and Windows cannot move an open
// file. The template is temporary, so it is not fsynced.
func createTables(path string) (err error) {
	db, err := sql.Open("sqlite", "file:"+toURIPath(path)+"?_pragma=synchronous=off")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := sqlite.SetupSchemaOnDB(schemaWriter{tx: tx}); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	_, err = db.Exec("PRAGMA journal_mode=wal")
	return err
}

// schemaWriter implements Exec, the only AdminDB method that schema setup calls.
type schemaWriter struct {
	sqlplugin.AdminDB
	tx *sql.Tx
}

func (w schemaWriter) Exec(statement string, args ...any) error {
	_, err := w.tx.Exec(statement, args...)
	return err
}
