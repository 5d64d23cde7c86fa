package acp

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

var customExecutor = config.Executor{Command: []string{"agent"}}

func generateContent(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return string(content)
}

func saveState(t testing.TB, saver *StateSaver) edict.Hash {
	t.Helper()
	hash, err := saver.Save(t.Context())
	require.NoError(t, err)
	return hash
}

// readSavedState restores hash into a new home, and returns its files.
func readSavedState(t *testing.T, saver *StateSaver, hash edict.Hash) map[string]string {
	t.Helper()
	home := filepath.Join(t.TempDir(), "home")
	require.NoError(t, RestoreState(t.Context(), saver.agent, home, saver.store, hash))
	return readFiles(t, home)
}

func TestCustomAgentStateOmitsCachesAndSymlinks(t *testing.T) {
	home, outside := t.TempDir(), t.TempDir()
	expected := map[string]string{".agent/log": generateContent(maxBatchChunks*chunkBytes + 1), ".agent/empty": "", ".local/state/db-wal": "log"}
	writeFiles(t, home, expected)
	writeFiles(t, home, map[string]string{".cache/a": "a", ".local/lib/b": "b", environmentFile: "token", ".local/state/db-shm": "index"})
	writeFiles(t, outside, map[string]string{"secret": "secret"})
	require.NoError(t, os.Symlink(outside, filepath.Join(home, "outside")))
	require.NoError(t, os.Symlink(".cache/a", filepath.Join(home, "inside")))
	saver := NewStateSaver(findAgent(t, "custom", customExecutor), home, &memoryStore{})
	require.Equal(t, expected, readSavedState(t, saver, saveState(t, saver)))
}

func TestRestoreReplacesStateAndDerivedState(t *testing.T) {
	home, outside, store, agent := t.TempDir(), t.TempDir(), &memoryStore{}, findAgent(t, "codex", config.Executor{})
	saver := NewStateSaver(agent, home, store)
	require.Empty(t, saveState(t, saver))
	writeFiles(t, home, map[string]string{".codex/sessions/day/a.jsonl": "saved", ".codex/log/tui.log": "log"})
	hash := saveState(t, saver)
	require.Equal(t, map[string]string{".codex/sessions/day/a.jsonl": "saved"}, readSavedState(t, saver, hash))

	writeFiles(t, home, map[string]string{".codex/sessions/b.jsonl": "later", ".codex/state_5.sqlite-wal": "index"})
	require.NoError(t, RestoreState(t.Context(), agent, home, store, ""))
	require.Equal(t, map[string]string{".codex/log/tui.log": "log"}, readFiles(t, home))

	require.NoError(t, os.RemoveAll(filepath.Join(home, ".codex")))
	require.NoError(t, os.Symlink(outside, filepath.Join(home, ".codex")))
	require.NoError(t, RestoreState(t.Context(), agent, home, store, hash))
	require.Equal(t, map[string]string{".codex/sessions/day/a.jsonl": "saved"}, readFiles(t, home))
	require.Empty(t, readFiles(t, outside))
}

func TestSaveStoresOnlyChangedChunks(t *testing.T) {
	home, store, content := t.TempDir(), &memoryStore{}, generateContent(1<<20)
	saver := NewStateSaver(findAgent(t, "custom", customExecutor), home, store)
	writeFiles(t, home, map[string]string{"log": content})
	hash := saveState(t, saver)
	store.writtenBytes = 0
	require.Equal(t, hash, saveState(t, saver))
	require.Zero(t, store.writtenBytes)

	// Both writes have the same size, and probably the same modification time.
	for _, page := range []string{"first", "other"} {
		store.writtenBytes = 0
		expected := map[string]string{"log": page + content[len(page):] + "appended"}
		writeFiles(t, home, expected)
		require.Equal(t, expected, readSavedState(t, saver, saveState(t, saver)))
		require.Less(t, store.writtenBytes, 2*chunkBytes)
	}
}

func TestSaveSkipsFileWithUnchangedStat(t *testing.T) {
	home := t.TempDir()
	saver := NewStateSaver(findAgent(t, "custom", customExecutor), home, &memoryStore{})
	var hashes []edict.Hash
	for _, content := range []string{"first", "other"} {
		writeFiles(t, home, map[string]string{"log": content})
		require.NoError(t, os.Chtimes(filepath.Join(home, "log"), time.Time{}, time.Unix(1000, 0)))
		hashes = append(hashes, saveState(t, saver))
	}
	require.Equal(t, hashes[0], hashes[1])
}

func TestSaveRecoversFromStoreFailure(t *testing.T) {
	home, store, files := t.TempDir(), &memoryStore{putErr: errors.New("outage")}, map[string]string{"log": "content"}
	writeFiles(t, home, files)
	saver := NewStateSaver(findAgent(t, "custom", customExecutor), home, store)
	_, err := saver.Save(t.Context())
	require.ErrorIs(t, err, store.putErr)
	store.putErr = nil
	require.Equal(t, files, readSavedState(t, saver, saveState(t, saver)))
}

func TestSaveRejectsOversizedState(t *testing.T) {
	home, store := t.TempDir(), &memoryStore{}
	writeFiles(t, home, map[string]string{"log": ""})
	require.NoError(t, os.Truncate(filepath.Join(home, "log"), MaxStateBytes+1))
	_, err := NewStateSaver(findAgent(t, "custom", customExecutor), home, store).Save(t.Context())
	require.True(t, i18n.CodingAgentStateTooLarge.Is(err))
	require.Zero(t, store.writtenBytes)
}

// The store's sweep follows the hashes in a blob only if the blob starts like JSON.
func TestManifestIsJSONWithEveryChunkHash(t *testing.T) {
	home, store, content := t.TempDir(), &memoryStore{}, generateContent(chunkBytes+1)
	writeFiles(t, home, map[string]string{"log": content})
	encoded, err := store.GetBlob(t.Context(), saveState(t, NewStateSaver(findAgent(t, "custom", customExecutor), home, store)))
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(string(encoded), "{"))
	for _, chunk := range []string{content[:chunkBytes], content[chunkBytes:]} {
		require.Contains(t, string(encoded), `"`+string(edict.HashOf([]byte(chunk)))+`"`)
	}
}

func BenchmarkSaveAfterAppend(b *testing.B) {
	home := b.TempDir()
	writeFiles(b, home, map[string]string{"log": generateContent(2 << 20)})
	log, err := os.OpenFile(filepath.Join(home, "log"), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(b, err)
	defer log.Close()
	saver := NewStateSaver(findAgent(b, "custom", customExecutor), home, &memoryStore{})
	for b.Loop() {
		_, err := log.WriteString("one more turn\n")
		require.NoError(b, err)
		saveState(b, saver)
	}
}
