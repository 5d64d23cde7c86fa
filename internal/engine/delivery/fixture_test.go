//go:build unix

package delivery

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/store"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/repo"
)

// fileSet maps paths to contents. The prefixes below give a file its mode.
type fileSet map[string]string

const (
	symlinkPrefix    = "-> "
	executablePrefix = "#!"
	memorialPath     = "records/e1-memorial.md"
)

// fixture is an ended edict, e1, with a store and an output directory.
type fixture struct {
	t         *testing.T
	reader    *snapshot.Reader
	record    edict.Record
	outputDir string
}

func newFixture(t *testing.T) *fixture {
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	f := &fixture{t: t, reader: snapshot.NewReader(db), record: edict.New("e1", "Write", time.Now()), outputDir: t.TempDir()}
	f.record.State = edict.Done
	f.record.Request.OutputDir = f.outputDir
	_, err = db.Create(t.Context(), f.record, "Write")
	require.NoError(t, err)
	return f
}

// addRepository makes the edict deliver a patch, against an empty repository.
func (f *fixture) addRepository() {
	hash, err := f.reader.Store.PutJSON(f.t.Context(), repo.Source{Dir: f.t.TempDir()})
	require.NoError(f.t, err)
	f.record.Request.Repo = hash
}

// newBundle returns the bundle of an attempt whose only step wrote files.
func (f *fixture) newBundle(files fileSet) *Bundle {
	ctx, changes := f.t.Context(), workspace.Changes{}
	for name, content := range files {
		var mode workspace.Mode
		if linkTarget, ok := strings.CutPrefix(content, symlinkPrefix); ok {
			mode, content = workspace.Symlink, linkTarget
		} else if strings.HasPrefix(content, executablePrefix) {
			mode = workspace.Executable
		}
		require.NoError(f.t, f.reader.Store.PutBlobs(ctx, []byte(content)))
		changes[name] = workspace.Change{To: workspace.File{Hash: edict.HashOf([]byte(content)), Size: int64(len(content)), Mode: mode}}
	}
	hash, err := f.reader.Store.PutJSON(ctx, changes)
	require.NoError(f.t, err)
	f.record.Steps = edict.Steps{{ID: "s1", State: edict.StepDone, Changes: hash}}
	bundle, err := NewBundle(ctx, f.reader.Open(ctx, f.record), nil)
	require.NoError(f.t, err)
	return bundle
}

func (f *fixture) deliver(files fileSet) ExportResult {
	result, err := f.newBundle(files).Deliver(f.t.Context(), f.outputDir, true)
	require.NoError(f.t, err)
	return result
}

func (f *fixture) getPath(name string) string { return filepath.Join(f.outputDir, name) }

func (f *fixture) writeUserFile(name, content string) {
	require.NoError(f.t, os.MkdirAll(filepath.Dir(f.getPath(name)), 0o755))
	require.NoError(f.t, os.WriteFile(f.getPath(name), []byte(content), 0o644))
}

func (f *fixture) readFile(name string) string {
	content, err := os.ReadFile(f.getPath(name))
	require.NoError(f.t, err)
	return string(content)
}

// readOutput returns the output directory without the edict's four documents. It requires the executable
// bit on exactly the files that begin with executablePrefix.
func (f *fixture) readOutput(t require.TestingT) fileSet {
	files := fileSet{}
	require.NoError(t, fs.WalkDir(os.DirFS(f.outputDir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if linkTarget, err := os.Readlink(f.getPath(name)); err == nil {
			files[name] = symlinkPrefix + linkTarget
			return nil
		}
		info, err := entry.Info()
		require.NoError(t, err)
		files[name] = f.readFile(name)
		require.Equal(t, strings.HasPrefix(files[name], executablePrefix), info.Mode()&0o100 != 0, name)
		return nil
	}))
	for _, kind := range []string{"draft", "review", "exec", "memorial"} {
		delete(files, "records/e1-"+kind+".md")
	}
	return files
}
