package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	lru "github.com/hashicorp/golang-lru/v2"

	"sansheng/internal/edict"
)

// The entries of one key's directory. Commands can access workDirName and cacheDirName, but not their parent.
const (
	workDirName  = "work"
	cacheDirName = "cache"
	clockFile    = "clock"
)

const (
	lockSuffix       = ".lock"
	lockPollInterval = 5 * time.Millisecond
	// maxStatCaches is the number of directories whose stat caches are held in memory.
	maxStatCaches = 64
)

// DirPool provides real directories to commands, and retains their content between uses. It is safe for concurrent use, also
// by several processes.
type DirPool struct {
	root       string
	store      Store
	statCaches *lru.Cache[string, *statCache]
}

// DirOptions selects which of a command's changes are collected.
type DirOptions struct {
	// Outputs are files and directories that are collected even where they would be build artifacts.
	Outputs []string
	// IgnorePatterns are treated as the first lines of the root .gitignore.
	IgnorePatterns string
	// ValidatePath returns an error if path may not be created, changed or deleted. It may be nil.
	ValidatePath func(path string) error
	// OnExcluded is called with the paths that a command wrote and that were not collected. Each path is reported once. It
	// may be nil.
	OnExcluded func(paths []string)
	// HasLiveProcesses reports whether processes of a command still use the directory. It may be nil. While they do, sockets,
	// pipes and MountPoints are neither collected nor removed, and their changes between two uses are collected by the second.
	HasLiveProcesses func() bool
	MountPoints      []string
	// OnReady, if set, is called before the command with a function that records the changes so far while the command runs.
	// That function reverts nothing, and is not safe for concurrent use.
	OnReady func(collect func(context.Context) error)
}

func (o DirOptions) hasLiveProcesses() bool { return o.HasLiveProcesses != nil && o.HasLiveProcesses() }

// NewDirPool returns a pool of directories under root, an absolute path that it creates on first use.
func NewDirPool(root string, store Store) *DirPool {
	statCaches, _ := lru.New[string, *statCache](maxStatCaches) // fails only for a size below one
	return &DirPool{root: root, store: store, statCaches: statCaches}
}

// Use syncs the directory for key to w's tree, calls run, and records what changed there as w's own changes. Build artifacts
// stay in the directory and are not recorded. Each key has its own cache directory. Rejected changes are reverted, and the
// returned notes explain why to the model.
//
// Outside the run callback, the caller must keep any process that uses the directory suspended. One that runs regardless can cause
// an error, but no access outside the directory, because every path is resolved by [os.Root].
//
// If run returns an error, nothing is recorded, and the next Use reverts its changes. After any other error w may hold some of
// the changes.
func (p *DirPool) Use(ctx context.Context, key string, w *Workspace, options DirOptions, run func(dir, cacheDir string) error) (notes []string, err error) {
	name := encodeKey(key)
	lock, err := p.lock(ctx, name)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	keyDir := filepath.Join(p.root, name)
	root, err := openWorkDir(keyDir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	stats, ok := p.statCaches.Get(name)
	if !ok {
		stats = &statCache{files: map[string]statCacheEntry{}, reportedArtifacts: map[string]bool{}}
	}
	defer p.statCaches.Add(name, stats)
	clockPath, useID := filepath.Join(keyDir, clockFile), rand.Text()
	isCacheValid, err := stats.beginUse(clockPath, useID, options)
	if err != nil {
		return nil, err
	}

	dir := &workDir{root: root, store: p.store, workspace: w, options: options, statCache: stats}
	if err := dir.prepare(ctx, isCacheValid); err != nil {
		return nil, err
	}
	// A live process may have modified a file within the clock tick in which the last use read it.
	if !stats.hadLiveProcesses {
		if stats.commandStartTime, err = readFileSystemClock(clockPath, useID); err != nil {
			return nil, err
		}
	}
	if options.OnReady != nil {
		liveDir := *dir
		liveDir.options.HasLiveProcesses = func() bool { return true }
		options.OnReady(func(ctx context.Context) error {
			_, err := liveDir.collect(ctx) // the final collection reports the rejected changes
			return err
		})
	}
	if err := run(filepath.Join(keyDir, workDirName), filepath.Join(keyDir, cacheDirName)); err != nil {
		return nil, err
	}
	if notes, err = dir.collect(ctx); err == nil && len(notes) > 0 {
		err = dir.sync(ctx)
	}
	if err == nil {
		stats.lastUseID, stats.hadLiveProcesses = useID, options.hasLiveProcesses()
		dir.reportExcluded()
	}
	return notes, err
}

// errDiscardChanges makes Use return before it collects changes.
var errDiscardChanges = errors.New("the changes are discarded")

// UseOnce calls run with a new directory that has w's tree and with an empty cache directory, and then deletes both. It does
// not change w. Their key is below keyPrefix.
func (p *DirPool) UseOnce(ctx context.Context, keyPrefix string, w *Workspace, run func(dir, cacheDir string) error) error {
	key := keyPrefix + "/" + rand.Text()
	defer func() { _ = p.Drop(key) }() // otherwise it is deleted with keyPrefix
	_, err := p.Use(ctx, key, w.Derive(w.tree, nil), DirOptions{}, func(dir, cacheDir string) error {
		return cmp.Or(run(dir, cacheDir), errDiscardChanges)
	})
	if errors.Is(err, errDiscardChanges) {
		return nil
	}
	return err
}

// CreateSharedDirectory returns a directory that several commands may use at once. It exists until key is dropped. If the
// directory is new, it is passed to initialize before any other caller gets it.
func (p *DirPool) CreateSharedDirectory(ctx context.Context, key string, initialize func(dir string)) (string, error) {
	name := encodeKey(key)
	lock, err := p.lock(ctx, name)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	dir := filepath.Join(p.root, name)
	switch err := os.Mkdir(dir, 0o700); {
	case err == nil:
		initialize(dir)
	case !errors.Is(err, fs.ErrExist):
		return "", err
	}
	return dir, nil
}

// Drop deletes the directories of keyPrefix and of the keys under it, waiting for their locks. For example, "e1" matches
// "e1/s1" but not "e10/s1", and "" matches every key.
func (p *DirPool) Drop(keyPrefix string) error {
	root, err := os.OpenRoot(p.root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	prefix := encodeKey(keyPrefix)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), lockSuffix); ok && strings.HasPrefix(name, prefix) {
			err = errors.Join(err, p.drop(root, name))
		}
	}
	return err
}

func (p *DirPool) drop(root *os.Root, name string) error {
	lock, err := p.lock(context.Background(), name)
	if err != nil {
		return err
	}
	defer lock.Close()
	p.statCaches.Remove(name)
	if err := forceRemoveAll(root, name); err != nil {
		return err
	}
	_ = root.Remove(name + lockSuffix) // fails on Windows while the file is open
	return nil
}

func (p *DirPool) lock(ctx context.Context, name string) (*flock.Flock, error) {
	if err := os.MkdirAll(p.root, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(p.root, name+lockSuffix))
	_, err := lock.TryLockContext(ctx, lockPollInterval)
	return lock, err
}

// encodeKey hashes each segment of key to a fixed width, so that any key is a safe file name and prefixes are preserved.
func encodeKey(key string) string {
	name := "d"
	for part := range strings.SplitSeq(key, "/") {
		if part != "" {
			name += "-" + string(edict.HashOf([]byte(part))[:16])
		}
	}
	return name
}

func openWorkDir(keyDir string) (*os.Root, error) {
	if err := os.MkdirAll(keyDir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(keyDir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := errors.Join(ensureDir(root, workDirName), ensureDir(root, cacheDirName)); err != nil {
		return nil, err
	}
	return root.OpenRoot(workDirName)
}
