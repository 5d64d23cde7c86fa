//go:build linux || darwin

package repo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/store"
	"sansheng/internal/workspace"
)

// newLargeRepository creates 10,000 different files of 5 KB in 1,000 directories.
func newLargeRepository(b *testing.B) *repoFixture {
	f := newRepoFixture(b, "echo '*.log' > .gitignore")
	for i := range 10_000 {
		name := filepath.Join(f.dir, fmt.Sprintf("src/p%d/q%d/f%d.go", i/200, i/10, i))
		require.NoError(b, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(b, os.WriteFile(name, []byte(strings.Repeat(fmt.Sprintf("a line of file %09d\n", i), 200)), 0o644))
	}
	f.runShell(f.dir, "commit one")
	return f
}

func BenchmarkSnapshot(b *testing.B) {
	f := newLargeRepository(b)
	for b.Loop() {
		db, err := store.OpenSQLite(b.Context(), filepath.Join(b.TempDir(), "store.db"))
		require.NoError(b, err)
		tree, _, err := CreateSnapshot(b.Context(), f.dir, db)
		require.NoError(b, err)
		_, err = db.PutJSON(b.Context(), tree)
		require.NoError(b, err)
		require.NoError(b, db.Close())
	}
}

func BenchmarkRefreshDependencies(b *testing.B) {
	f := newLargeRepository(b)
	w, source := f.createSnapshot(f.dir)
	for b.Loop() {
		source.RefreshDependencies(b.Context(), w.Tree())
	}
}

func BenchmarkBatch(b *testing.B) {
	f := newLargeRepository(b)
	w, _ := f.createSnapshot(f.dir)
	base, err := f.store.PutJSON(b.Context(), w.Tree())
	require.NoError(b, err)
	var own edict.Hash
	runBatch := func(key string) {
		w, err := f.loader.Open(b.Context(), edict.Layers{Base: base}, own)
		require.NoError(b, err)
		require.NoError(b, w.Write("written", []byte(own)))
		_, err = f.pool.Use(b.Context(), key, w, workspace.DirOptions{}, func(dir, _ string) error {
			return os.WriteFile(filepath.Join(dir, "made"), []byte(own), 0o644)
		})
		require.NoError(b, err)
		var blobs [][]byte
		own, blobs = w.Seal()
		require.NoError(b, f.store.PutBlobs(b.Context(), blobs...))
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			runBatch(string(own))
		}
	})
	b.Run("later", func(b *testing.B) {
		runBatch("warm")
		for b.Loop() {
			runBatch("warm")
		}
	})
}
