package temporalserver

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/resolver"
	schema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"sansheng/internal/store/sqlite"
)

const (
	databasesDirName = "db"
	historyFile      = "history.db"
	visibilityFile   = "visibility.db"

	// namespaceRetention is how long a closed workflow's history is retained. The default is one day.
	namespaceRetention = 30 * 24 * time.Hour
)

// databases are two SQLite files, so that indexing workflows for search never holds the write lock on their history.
type databases struct {
	history, visibility *config.SQL
	pools               []io.Closer
}

// openDatabases opens the databases, creating them and the namespace if missing. Each step is atomic, so if the process is
// killed at any point, the next start completes the setup.
func openDatabases(options Options) (databases, error) {
	databaseDir, err := filepath.Abs(filepath.Join(options.Dir, databasesDirName))
	if err != nil {
		return databases{}, err
	}
	removeTempDirs(options.Dir)
	previousDir, err := moveIncompatibleDatabases(databaseDir)
	if err != nil {
		return databases{}, fmt.Errorf("check the schema version: %w", err)
	}
	if previousDir != "" && options.OnDatabasesReplaced != nil {
		options.OnDatabasesReplaced(previousDir)
	}
	if err := ensureDir(databaseDir, writeSchema); err != nil {
		return databases{}, fmt.Errorf("create the databases: %w", err)
	}
	d := databases{
		history:    newSQLConfig(filepath.Join(databaseDir, historyFile)),
		visibility: newSQLConfig(filepath.Join(databaseDir, visibilityFile)),
	}
	d.visibility.ConnectAttributes["synchronous"] = "normal" // only Temporal's list queries read it
	if options.RelaxedSync {
		d.history.ConnectAttributes["synchronous"] = "normal"
	}
	for _, database := range []*config.SQL{d.history, d.visibility} {
		pool, err := replaceConnection(database)
		if err != nil {
			return d, fmt.Errorf("open %s: %w", databaseDir, err)
		}
		d.pools = append(d.pools, pool)
	}
	if err := d.ensureNamespace(); err != nil {
		return d, fmt.Errorf("open %s: %w", filepath.Join(databaseDir, historyFile), err)
	}
	return d, nil
}

// removeTempDirs removes the temporary database directories of an interrupted first start. Temporary certificate directories
// are kept, because another process may be writing one without holding the caller's lock.
func removeTempDirs(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), tempDirPrefix+databasesDirName) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

func newSQLConfig(path string) *config.SQL {
	return &config.SQL{
		PluginName:   sqliteplugin.PluginName,
		DatabaseName: toURIPath(path),
		ConnectAttributes: map[string]string{
			// Mode "rw" makes a missing file an error, instead of creating an empty database.
			"mode": "rw",
			// One fsync per commit, so a power failure loses no commit.
			"journal_mode": "wal",
			"synchronous":  "full",
			// The same few pages are rewritten constantly, so less frequent checkpoints copy far less data.
			"wal_autocheckpoint": "10000",
			// Wait while another program, such as a backup tool, has the file locked.
			"busy_timeout": "10000",
		},
	}
}

// toURIPath turns an absolute path into what follows "file:" in a URI. The plugin
// does not escape it, and SQLite gives a meaning to ?, # and %.
func toURIPath(path string) string {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // a Windows drive
	}
	return "//" + (&url.URL{Path: path}).EscapedPath()
}

// ensureNamespace writes the namespace before the server runs. Registered
// through the API, it would be unusable until each service refreshed its cache.
func (d databases) ensureNamespace() error {
	namespace, err := schema.NewNamespaceConfig(clusterName, Namespace, false, nil)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(namespaceRetention)
	return schema.CreateNamespaces(d.history, namespace)
}

func (d databases) close() (err error) {
	for _, pool := range d.pools {
		err = errors.Join(err, pool.Close())
	}
	return err
}

// replaceConnection replaces the plugin's connection with a [sqlite.Shared] database. The plugin's own connection re-parses
// every statement, commits each transaction separately and is never closed. The plugin caches one handle per file and has no
// API to replace it, so this uses reflection.
func replaceConnection(database *config.SQL) (io.Closer, error) {
	plugin, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, database, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return nil, err
	}
	field := reflect.ValueOf(plugin).Elem().FieldByName("db")
	if !field.IsValid() || field.Type() != reflect.TypeFor[*sqlx.DB]() {
		return nil, errors.New("this version of Temporal's SQLite plugin has no db field of type *sqlx.DB")
	}
	parameters := url.Values{"mode": {"rw"}, "_time_format": {"sqlite"}}
	for name, value := range database.ConnectAttributes {
		if name != "mode" {
			parameters.Add("_pragma", name+"="+value)
		}
	}
	handle := (*sqlx.DB)(field.UnsafePointer())
	originalDB := handle.DB
	handle.DB = sqlite.OpenShared("file:" + database.DatabaseName + "?" + parameters.Encode())
	return handle.DB, errors.Join(originalDB.Close(), plugin.Close())
}
