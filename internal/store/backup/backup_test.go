package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

func newHome(t *testing.T, files ...string) config.Home {
	home := config.Home(t.TempDir())
	require.NoError(t, home.Prepare())
	for _, name := range files {
		require.NoError(t, config.WriteText(home.Path(name), []byte(home)))
	}
	return home
}

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func writeBackup(t *testing.T, home config.Home, file string) error {
	db, err := store.OpenSQLite(t.Context(), home.Path(storeFile))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Create(t.Context(), edict.New("e1", "text", time.Now()), "text")
	require.NoError(t, err)
	_, err = Write(t.Context(), home, db, file)
	return err
}

func TestRestoreReplacesFilesAndSavesPrevious(t *testing.T) {
	source, file := newHome(t, "dotfiles/config.yaml", "skills/账本/run.sh", "data/token"), filepath.Join(t.TempDir(), "backup")
	require.NoError(t, os.Symlink("dotfiles/config.yaml", source.Path("config.yaml")))
	require.NoError(t, os.Symlink("账本", source.Path("skills", "ledger")))
	require.NoError(t, os.Chmod(source.Path("skills/账本/run.sh"), 0o755))
	require.NoError(t, writeBackup(t, source, file))

	target := newHome(t, "config.yaml", "templates/later.md", "data/temporal/db/history.db", "data/token", "notes.txt")
	restored, err := Restore(t.Context(), target, file)
	require.NoError(t, err)
	require.Equal(t, []edict.ID{"e1"}, restored.WorkingEdictIDs)
	for name, owner := range map[string]config.Home{"config.yaml": source, "skills/ledger/run.sh": source, "data/token": target, "notes.txt": target} {
		require.Equal(t, string(owner), readFile(t, target.Path(name)), name)
	}
	for _, name := range []string{"templates/later.md", "data/temporal/db/history.db"} {
		require.NoFileExists(t, target.Path(name))
		require.Equal(t, string(target), readFile(t, filepath.Join(restored.PreviousDir, name)))
	}
	for path, mode := range map[string]os.FileMode{target.Path("skills/账本/run.sh"): 0o700, file: 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode())
	}
}

func TestWriteReplacesOnlyBackups(t *testing.T) {
	home, file := newHome(t, "thesis.txt"), filepath.Join(t.TempDir(), "backup")
	require.NoError(t, writeBackup(t, home, file))
	require.NoError(t, writeBackup(t, home, file))
	for _, name := range []string{"thesis.txt", storeFile, "data"} {
		require.True(t, i18n.BackupPathExists.Is(writeBackup(t, home, home.Path(name))), name)
	}
	require.ErrorContains(t, writeBackup(t, home, home.Path("missing", "backup")), "missing/backup: no such file")
}

func buildArchive(t *testing.T, manifest string, entries ...tar.Header) []byte {
	var content bytes.Buffer
	gzipWriter := gzip.NewWriter(&content)
	archive := tar.NewWriter(gzipWriter)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: manifestFile, Size: int64(len(manifest))}))
	_, _ = archive.Write([]byte(manifest))
	for _, entry := range entries {
		require.NoError(t, archive.WriteHeader(&entry))
	}
	require.NoError(t, archive.Close())
	require.NoError(t, gzipWriter.Close())
	return content.Bytes()
}

func TestRestoreRejectsInvalidBackup(t *testing.T) {
	home, outside, file := newHome(t, "config.yaml"), t.TempDir(), filepath.Join(t.TempDir(), "backup")
	require.NoError(t, writeBackup(t, home, file))
	valid, manifest := []byte(readFile(t, file)), `{"format": 1}`
	corrupted := slices.Clone(valid)
	corrupted[len(valid)-6] ^= 1
	for reason, cases := range map[string][][]byte{
		"not made by starter backup": {nil, []byte("text"), buildArchive(t, "?"), buildArchive(t, manifest)},
		"corrupt or truncated":       {valid[:len(valid)/2], valid[:len(valid)-1], corrupted},
		"later version, v9":          {buildArchive(t, `{"format": 2, "version": "v9"}`)},
		"the unexpected entry": {
			buildArchive(t, manifest, tar.Header{Name: "skills/../../escaped"}),
			buildArchive(t, manifest, tar.Header{Name: "data/token"}),
			buildArchive(t, manifest, tar.Header{Name: storeFile, Typeflag: tar.TypeSymlink, Linkname: outside}),
		},
		"skills/out": {buildArchive(t, manifest, tar.Header{Name: "skills/out", Typeflag: tar.TypeSymlink, Linkname: outside}, tar.Header{Name: "skills/out/escaped"})},
	} {
		for _, content := range cases {
			require.NoError(t, os.WriteFile(file, content, 0o600))
			_, err := Restore(t.Context(), home, file)
			require.ErrorContains(t, err, reason)
			require.Equal(t, string(home), readFile(t, home.Path("config.yaml")))
		}
	}
	require.NoFileExists(t, filepath.Join(outside, "escaped"))
	require.NoDirExists(t, home.DataPath("backup"))
}
