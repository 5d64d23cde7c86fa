package workspace

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/edict"
)

// memoryStore is an in-memory blob store, which is fast enough for property tests.
type memoryStore struct{ blobs sync.Map }

func (m *memoryStore) GetBlob(_ context.Context, hash edict.Hash) ([]byte, error) {
	if data, ok := m.blobs.Load(hash); ok {
		return data.([]byte), nil
	}
	return nil, fmt.Errorf("no blob %q", hash)
}

func (m *memoryStore) GetJSON(ctx context.Context, hash edict.Hash, value any) error {
	if hash == "" {
		return nil
	}
	data, err := m.GetBlob(ctx, hash)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

func (m *memoryStore) PutBlobs(_ context.Context, blobs ...[]byte) error {
	for _, data := range blobs {
		m.blobs.Store(edict.HashOf(data), data)
	}
	return nil
}

func (m *memoryStore) PutStream(ctx context.Context, content io.Reader) (edict.Hash, int64, error) {
	data, err := io.ReadAll(content)
	if err != nil {
		return "", 0, err
	}
	return edict.HashOf(data), int64(len(data)), m.PutBlobs(ctx, data)
}

func (m *memoryStore) OpenBlob(ctx context.Context, hash edict.Hash) (io.ReadCloser, error) {
	data, err := m.GetBlob(ctx, hash)
	return io.NopCloser(bytes.NewReader(data)), err
}

// fileContents maps paths to content. Content that starts with "-> " is a symlink, and with "#!" an executable.
type fileContents map[string]string

type testingT interface {
	require.TestingT
	Context() context.Context
}

type fixture struct {
	t      testingT
	store  *memoryStore
	loader *Loader
	base   edict.Hash
}

func newFixture(t testingT, base fileContents) *fixture {
	f, tree := &fixture{t: t, store: &memoryStore{}}, Tree{}
	for name, content := range base {
		file := File{}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			content, file.Mode = target, Symlink
		} else if strings.HasPrefix(content, "#!") {
			file.Mode = Executable
		}
		file.Hash, file.Size = edict.HashOf([]byte(content)), int64(len(content))
		tree[name] = file
		require.NoError(t, f.store.PutBlobs(t.Context(), []byte(content)))
	}
	encoded, err := json.Marshal(tree)
	require.NoError(t, err)
	require.NoError(t, f.store.PutBlobs(t.Context(), encoded))
	f.loader, f.base = NewLoader(f.store), edict.HashOf(encoded)
	return f
}

func (f *fixture) open(own edict.Hash, layers ...edict.Hash) *Workspace {
	w, err := f.loader.Open(f.t.Context(), edict.Layers{Base: f.base, Changes: layers}, own)
	require.NoError(f.t, err)
	return w
}

func (f *fixture) seal(w *Workspace) edict.Hash {
	hash, blobs := w.Seal()
	require.NoError(f.t, f.store.PutBlobs(f.t.Context(), blobs...))
	return hash
}

func (f *fixture) readContents(w *Workspace) fileContents {
	contents := fileContents{}
	for name, file := range w.Tree() {
		data, err := w.Read(f.t.Context(), name)
		require.NoError(f.t, err)
		contents[name] = string(data)
		if file.Mode == Symlink {
			contents[name] = "-> " + string(data)
		}
	}
	return contents
}

// The generators draw from few names and contents, so that collisions are frequent.
var (
	contentGenerator = rapid.SampledFrom([]string{"", "one\n", "two\n", "#!/bin/sh\n"})
	smallBase        = fileContents{"a": "one\n", "b/a": "#!/bin/sh\n", "b/b": "two\n", "c": "-> b"}
)

func newPathGenerator(parts ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 3), func(parts []string) string { return strings.Join(parts, "/") })
}

// applyRandomEdits makes random changes, and checks each rejection against a search of the whole tree.
func applyRandomEdits(t *rapid.T, w *Workspace, paths *rapid.Generator[string]) {
	for range rapid.IntRange(0, 5).Draw(t, "edits") {
		if existing := w.Tree().Paths(); len(existing) > 0 && rapid.Bool().Draw(t, "remove") {
			require.NoError(t, w.Remove(rapid.SampledFrom(existing).Draw(t, "removed")))
			continue
		}
		name := paths.Draw(t, "path")
		isRejected := w.Tree()[name].Mode == Symlink ||
			slices.ContainsFunc(w.Tree().Paths(), func(other string) bool { return other != name && edict.PathsOverlap(name, other) })
		require.Equal(t, isRejected, w.Write(name, []byte(contentGenerator.Draw(t, "content"))) != nil)
	}
}

func TestSealOpenRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, smallBase)
		var layers []edict.Hash
		for range 3 {
			var own edict.Hash
			for range 2 {
				w := f.open(own, layers...)
				applyRandomEdits(t, w, newPathGenerator("a", "A", "b", "c"))
				own = f.seal(w)
				require.Equal(t, w.Tree(), f.open(own, layers...).Tree())
				require.Equal(t, f.readContents(w), f.readContents(f.open("", append(layers, own)...)))

				replayed := f.open("")
				_, err := replayed.applyLayer(context.Background(), w.ChangesFromBase())
				require.NoError(t, err)
				require.Equal(t, w.Tree(), replayed.Tree())
			}
			layers = append(layers, own)
		}
		require.Equal(t, smallBase, f.readContents(f.open("")))
	})
}

func TestMergeAppliesChangeOrReportsConflict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, smallBase)
		left, right := f.open(""), f.open("")
		applyRandomEdits(t, left, newPathGenerator("a", "A", "b", "c"))
		applyRandomEdits(t, right, newPathGenerator("a", "A", "b", "c"))
		merged := f.open("", f.seal(left), f.seal(right)).Tree()

		conflicts := right.ownChanges.FindConflicts(left.ownChanges)
		for name, change := range left.ownChanges {
			require.Equal(t, change.To, merged[name])
		}
		for name, change := range right.ownChanges {
			require.True(t, merged[name] == change.To || len(conflicts) > 0, name)
		}
		if len(conflicts) == 0 && len(left.ownChanges.FindConflicts(right.ownChanges)) == 0 {
			require.Equal(t, merged, f.open("", f.seal(right), f.seal(left)).Tree())
		}
		for a := range merged {
			for b := range merged {
				require.Equal(t, a == b, edict.PathsOverlap(a, b), "%s and %s", a, b)
			}
		}
	})
}

func TestWritePreservesModeAndRejectsSymlink(t *testing.T) {
	w := newFixture(t, smallBase).open("")
	require.NoError(t, w.Write("b/a", []byte("echo")))
	require.Equal(t, Executable, w.Tree()["b/a"].Mode)
	require.ErrorContains(t, w.Write("c", []byte("/etc/passwd")), "symbolic link")
	require.ErrorContains(t, w.Write("c/new", nil), "collide")
	require.ErrorContains(t, w.Remove("b"), "no file")
}

func TestMaxChangedFiles(t *testing.T) {
	w := newFixture(t, smallBase).open("")
	for i := range MaxChangedFiles {
		require.NoError(t, w.Write(fmt.Sprint("f", i), nil))
	}
	require.ErrorContains(t, w.Write("more", nil), "at most")
	require.ErrorContains(t, w.Remove("a"), "at most")
	require.NoError(t, w.Write("f0", []byte("again")))
}

func TestDeriveSharesNoState(t *testing.T) {
	w := newFixture(t, smallBase).open("")
	require.NoError(t, w.Write("unsaved", []byte("first")))

	derived := w.Derive(w.Tree(), map[string][]byte{"inputs/extra": []byte("second")})
	require.NoError(t, w.Remove("unsaved"))

	content, err := derived.Read(t.Context(), "unsaved")
	require.NoError(t, err)
	require.Equal(t, "first", string(content))
	require.True(t, derived.Has("inputs/extra"))
	require.False(t, w.Has("inputs/extra"))
	require.NotEqual(t, w.Tree().Digest(), derived.Tree().Digest())
}

func TestApplyCopiesAnotherWorkspacesChanges(t *testing.T) {
	f := newFixture(t, fileContents{"dir/old": "old", "kept": "kept"})
	source := f.open("")
	require.NoError(t, source.Remove("dir/old"))
	require.NoError(t, source.Write("dir", []byte("now a file")))
	f.seal(source)
	target := f.open("")

	require.NoError(t, target.Apply(source.OwnChanges()))

	require.Equal(t, fileContents{"dir": "now a file", "kept": "kept"}, f.readContents(target))
	require.True(t, target.HasUndeclaredChanges(func(path string) bool { return path == "dir" }))
	require.False(t, target.HasUndeclaredChanges(func(path string) bool { return edict.IsWithin(path, "dir") }))
}

func TestHasMatchesWholePathElements(t *testing.T) {
	w := newFixture(t, fileContents{"src/app/main.go": ""}).open("")
	for path, expected := range map[string]bool{"src": true, "src/app": true, "src/app/main.go": true, "src/ap": false, "app": false} {
		require.Equal(t, expected, w.Has(path), path)
	}
}
