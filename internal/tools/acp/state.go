package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// The limits of an agent's session state.
const (
	MaxStateBytes = 256 << 20
	MaxStateFiles = 10_000
)

const (
	// chunkBytes is a multiple of SQLite's page size, so that a changed page changes one chunk.
	chunkBytes = 32 << 10
	// maxBatchChunks limits the chunks in memory.
	maxBatchChunks = 128
	// maxScans limits the attempts to read the state while the agent changes none of it.
	maxScans = 3
	// timestampGranularity is how long after a write a second write may leave the file's modification time unchanged.
	timestampGranularity = 20 * time.Millisecond
)

// Store holds content-addressed blobs.
type Store interface {
	PutBlobs(ctx context.Context, blobs ...[]byte) error
	GetBlob(ctx context.Context, hash edict.Hash) ([]byte, error)
}

// manifest maps each path of a saved state, relative to the home, to its content. It is stored as a JSON object, in which the
// store's sweep finds the hashes of the chunks.
type manifest map[string]savedFile

type savedFile struct {
	Chunks       []edict.Hash `json:"chunks"`
	IsExecutable bool         `json:"executable,omitempty"`

	// info is from before the file was read. It is nil if a later write might not change it.
	info fs.FileInfo
}

// StateSaver saves the session state in an agent's home. It is safe for concurrent use.
type StateSaver struct {
	agent         Agent
	homeDirectory string
	store         Store

	mu sync.Mutex
	// previous is the last manifest that was stored, and previousHash its hash.
	previous     manifest
	previousHash edict.Hash
}

// NewStateSaver returns a saver for the state of agent in homeDirectory, which is a path on the host.
func NewStateSaver(agent Agent, homeDirectory string, store Store) *StateSaver {
	return &StateSaver{agent: agent, homeDirectory: homeDirectory, store: store}
}

// Save stores the chunks that are new since the previous call, and returns the hash for [RestoreState]. The hash is empty if
// there is no state. The agent may be running.
func (s *StateSaver) Save(ctx context.Context) (edict.Hash, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	root, err := os.OpenRoot(s.homeDirectory)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil {
		defer root.Close()
		err = s.saveStableState(ctx, root)
	}
	if err != nil {
		return "", fmt.Errorf("save the state of %s: %w", s.agent.Name, err)
	}
	return s.previousHash, nil
}

// saveStableState saves again if a file changed meanwhile, because a database and its write-ahead log must match.
func (s *StateSaver) saveStableState(ctx context.Context, root *os.Root) error {
	var savedInfos map[string]fs.FileInfo
	for range maxScans {
		infos, err := s.statFiles(root)
		if err != nil {
			return err
		}
		if savedInfos != nil && maps.EqualFunc(savedInfos, infos, isUnchanged) {
			break
		}
		if err := s.saveFiles(ctx, root, infos); err != nil {
			return err
		}
		savedInfos = infos
	}
	return nil
}

func isUnchanged(before, after fs.FileInfo) bool {
	return before != nil && os.SameFile(before, after) && before.Size() == after.Size() && before.Mode() == after.Mode() &&
		before.ModTime().Equal(after.ModTime())
}

// statFiles returns the regular files of the state, or an error if they exceed a limit.
func (s *StateSaver) statFiles(root *os.Root) (map[string]fs.FileInfo, error) {
	infos := map[string]fs.FileInfo{}
	var totalBytes int64
	err := walkFiles(root, s.agent.selectState(), func(name string, info fs.FileInfo) error {
		if !info.Mode().IsRegular() || isSharedMemoryFile(name) {
			return nil
		}
		infos[name] = info
		totalBytes += info.Size()
		if totalBytes > MaxStateBytes || len(infos) > MaxStateFiles {
			return i18n.CodingAgentStateTooLarge.Err(s.agent.Name, MaxStateBytes>>20, MaxStateFiles)
		}
		return nil
	})
	return infos, err
}

func (s *StateSaver) saveFiles(ctx context.Context, root *os.Root, infos map[string]fs.FileInfo) error {
	writer := &chunkWriter{store: s.store, storedHashes: map[edict.Hash]bool{s.previousHash: true}}
	for _, file := range s.previous {
		for _, hash := range file.Chunks {
			writer.storedHashes[hash] = true
		}
	}
	current := manifest{}
	for name, info := range infos {
		if isUnchanged(s.previous[name].info, info) {
			current[name] = s.previous[name]
			continue
		}
		file, err := writer.addFile(ctx, root, name, info)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		current[name] = file
	}
	var hash edict.Hash
	if len(current) > 0 {
		encoded, err := json.Marshal(current)
		if err != nil {
			return err
		}
		hash = writer.addBlob(encoded)
	}
	if err := writer.flush(ctx); err != nil {
		return err
	}
	s.previous, s.previousHash = current, hash
	return nil
}

// chunkWriter stores, in batches, the blobs that are not in storedHashes.
type chunkWriter struct {
	store        Store
	storedHashes map[edict.Hash]bool
	batch        [][]byte
}

// addFile adds the first info.Size() bytes of name. It returns [fs.ErrNotExist] if name is no longer the file of info.
func (w *chunkWriter) addFile(ctx context.Context, root *os.Root, name string, info fs.FileInfo) (savedFile, error) {
	saved := savedFile{IsExecutable: info.Mode()&0o100 != 0}
	if time.Since(info.ModTime()) > timestampGranularity {
		saved.info = info
	}
	// Without O_NONBLOCK, opening a FIFO that has replaced the file waits for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return saved, err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() || !os.SameFile(info, opened) {
		return saved, fs.ErrNotExist
	}
	content, buffer := io.LimitReader(file, info.Size()), make([]byte, chunkBytes)
	for {
		count, err := io.ReadFull(content, buffer)
		if errors.Is(err, io.EOF) {
			return saved, nil
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return saved, err
		}
		saved.Chunks = append(saved.Chunks, w.addBlob(buffer[:count]))
		if len(w.batch) >= maxBatchChunks {
			if err := w.flush(ctx); err != nil {
				return saved, err
			}
		}
	}
}

func (w *chunkWriter) addBlob(data []byte) edict.Hash {
	hash := edict.HashOf(data)
	if !w.storedHashes[hash] {
		w.storedHashes[hash] = true
		w.batch = append(w.batch, slices.Clone(data))
	}
	return hash
}

func (w *chunkWriter) flush(ctx context.Context) error {
	batch := w.batch
	w.batch = nil
	if len(batch) == 0 {
		return nil
	}
	return w.store.PutBlobs(ctx, batch...)
}

// RestoreState replaces the state of agent in homeDirectory with the one that [StateSaver.Save] returned hash for. An empty
// hash clears the state. The agent must not be running.
func RestoreState(ctx context.Context, agent Agent, homeDirectory string, store Store, hash edict.Hash) error {
	if err := restoreFiles(ctx, agent, homeDirectory, store, hash); err != nil {
		return fmt.Errorf("restore the state of %s: %w", agent.Name, err)
	}
	return nil
}

func restoreFiles(ctx context.Context, agent Agent, homeDirectory string, store Store, hash edict.Hash) error {
	var files manifest
	if hash != "" {
		encoded, err := store.GetBlob(ctx, hash)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(encoded, &files); err != nil {
			return fmt.Errorf("parse manifest %s: %w", hash, err)
		}
	}
	if err := os.MkdirAll(homeDirectory, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(homeDirectory)
	if err != nil {
		return err
	}
	defer root.Close()
	stale := agent.selectState()
	stale.included = slices.Concat(stale.included, agent.preset.DerivedStatePatterns)
	if err := walkFiles(root, stale, func(name string, _ fs.FileInfo) error { return root.Remove(name) }); err != nil {
		return err
	}
	for name, saved := range files {
		if err := restoreFile(ctx, root, store, name, saved); err != nil {
			return err
		}
	}
	return nil
}

func restoreFile(ctx context.Context, root *os.Root, store Store, name string, saved savedFile) (err error) {
	mode := os.FileMode(0o600)
	if saved.IsExecutable {
		mode = 0o700
	}
	file, err := createFile(root, name, mode)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for _, hash := range saved.Chunks {
		chunk, err := store.GetBlob(ctx, hash)
		if err != nil {
			return err
		}
		if _, err := file.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}
