package homesync

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/config"
	"sansheng/internal/store"
	"sansheng/internal/support/atomicfile"
)

type testHome struct {
	*Syncer
	t       *testing.T
	notices []string
}

func newTestStore(t *testing.T) *store.Store {
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func newTestHome(t *testing.T, db *store.Store, home config.Home) *testHome {
	h := &testHome{t: t}
	h.Syncer = New(home, db, func(notice error) { h.notices = append(h.notices, notice.Error()) })
	return h
}

func newTestHomePair(t *testing.T) (a, b *testHome) {
	db := newTestStore(t)
	return newTestHome(t, db, config.Home(t.TempDir())), newTestHome(t, db, config.Home(t.TempDir()))
}

func (h *testHome) writeFile(name, content string) {
	require.NoError(h.t, config.WriteText(h.home.Path(name), []byte(content)))
}

func syncAll(homes ...*testHome) {
	for _, h := range homes {
		require.NoError(h.t, h.Sync(h.t.Context()))
	}
}

// readFiles returns the content of every file under dir in the home.
func (h *testHome) readFiles(dir string) map[string]string {
	files, root := map[string]string{}, os.DirFS(h.home.Path(dir))
	_ = fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, _ error) error {
		if content, err := fs.ReadFile(root, name); err == nil && !strings.HasPrefix(name, "data/") {
			files[name] = string(content)
		}
		return nil
	})
	return files
}

func TestSyncCopiesAndDeletesSkillsButNotSecrets(t *testing.T) {
	a, b := newTestHomePair(t)
	for _, name := range []string{"skills/x/SKILL.md", "skills/x/bin/run", "skills/x/.git/HEAD", "skills/.draft/SKILL.md", "mcp.json", ".env"} {
		a.writeFile(name, "content")
	}
	require.NoError(t, os.Chmod(a.home.Path("skills/x/bin/run"), 0o755))
	syncAll(a)
	require.NoError(t, b.Pull(t.Context()))
	require.Equal(t, map[string]string{"skills/x/SKILL.md": "content", "skills/x/bin/run": "content"}, b.readFiles(""))
	info, err := os.Stat(b.home.Path("skills/x/bin/run"))
	require.NoError(t, err)
	require.NotZero(t, info.Mode()&0o100)

	require.NoError(t, os.RemoveAll(a.home.Path("skills/x")))
	syncAll(a, b)
	require.NoDirExists(t, b.home.Path("skills/x"))
	require.Empty(t, append(a.notices, b.notices...))
}

func TestSyncSkipsInvalidSettings(t *testing.T) {
	a, b := newTestHomePair(t)
	a.writeFile("config.yaml", "model: one\n")
	syncAll(a, b)
	a.writeFile("config.yaml", "unknown_key: two\n")
	syncAll(a, b, a)
	require.Equal(t, "model: one\n", b.readFiles("")["config.yaml"])
	require.Len(t, a.notices, 1)
	require.Contains(t, a.notices[0], "line 1")
}

func TestSyncWithEmptyStoreDeletesNothing(t *testing.T) {
	a, _ := newTestHomePair(t)
	a.writeFile("templates/t.md", "kept")
	syncAll(a)
	db := newTestStore(t)
	a, b := newTestHome(t, db, a.home), newTestHome(t, db, config.Home(t.TempDir()))
	syncAll(a, b)
	require.Equal(t, map[string]string{"templates/t.md": "kept"}, b.readFiles(""))
}

func TestSyncIgnoresPathsOutsideSharedDirectories(t *testing.T) {
	a, b := newTestHomePair(t)
	b.writeFile("skills/linked/SKILL.md", "the fleet's")
	syncAll(b)
	version, err := a.store.Fleet.GetHomeVersion(t.Context())
	require.NoError(t, err)
	_, err = a.store.Fleet.PutHomeFiles(t.Context(), version, []store.HomeFile{{Path: "skills/../mcp.json", Hash: "x"}, {Path: "mcp.json", Hash: "x"}})
	require.NoError(t, err)
	a.writeFile("elsewhere/own.md", "mine")
	require.NoError(t, os.Mkdir(a.home.Path("skills"), 0o700))
	require.NoError(t, os.Symlink(a.home.Path("elsewhere"), a.home.Path("skills/linked")))
	syncAll(a, b)
	require.Equal(t, map[string]string{"elsewhere/own.md": "mine"}, a.readFiles(""))
	require.Equal(t, map[string]string{"skills/linked/SKILL.md": "the fleet's"}, b.readFiles(""))
	require.Contains(t, a.notices[0], "is not shared")
}

// After any sequence of operations two homes converge, and each one's last edit is in the result or backed up.
func TestHomesConvergeAndLoseNoEdit(t *testing.T) {
	db, editNumber := newTestStore(t), 0
	rapid.Check(t, func(rt *rapid.T) {
		homes := []*testHome{newTestHome(t, db, config.Home(t.TempDir())), newTestHome(t, db, config.Home(t.TempDir()))}
		unsyncedEdits := []map[string]string{{}, {}}
		syncHome := func(i int) {
			syncAll(homes[i])
			contents := fmt.Sprint(homes[i].readFiles(""))
			for _, edit := range unsyncedEdits[i] {
				require.Contains(rt, contents, edit)
			}
			clear(unsyncedEdits[i])
		}
		for range rapid.IntRange(1, 6).Draw(rt, "operationCount") {
			i, name := rapid.IntRange(0, 1).Draw(rt, "home"), rapid.SampledFrom([]string{"templates/a", "templates/b"}).Draw(rt, "file")
			editNumber++
			switch rapid.IntRange(0, 2).Draw(rt, "operation") {
			case 0:
				unsyncedEdits[i][name] = fmt.Sprintf("<edit %d>", editNumber)
				homes[i].writeFile(name, unsyncedEdits[i][name])
			case 1:
				delete(unsyncedEdits[i], name)
				require.NoError(rt, os.RemoveAll(homes[i].home.Path(name)))
			default:
				syncHome(i)
			}
		}
		syncHome(0)
		syncHome(1)
		syncHome(0)
		require.Equal(rt, homes[0].readFiles("templates"), homes[1].readFiles("templates"))
	})
}

func TestUncommittedFileIsNotSynchronized(t *testing.T) {
	a, b := newTestHomePair(t)
	a.writeFile("templates/weekly.yaml", "committed")
	uncommitted, err := atomicfile.Create(a.home.Path("templates", "daily.yaml"))
	require.NoError(t, err)
	defer uncommitted.Discard()

	syncAll(a, b)

	entries, err := os.ReadDir(b.home.Path("templates"))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	require.Equal(t, "weekly.yaml", entries[0].Name())
}
