package packages

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"sansheng/internal/i18n"
	"sansheng/internal/support/atomicfile"
)

// The content of an entry's directory, which is named KEY-RANDOM. A package manager can write only in filesDirectory.
const (
	// metadataFile is written last and removed first, so an entry without it is incomplete. Its modification time is the last use.
	metadataFile = "entry.json"
	// lockFile has a shared lock while the entry is written or used. Eviction needs an exclusive lock.
	lockFile       = "lock"
	filesDirectory = "files"
)

const (
	// incompleteGracePeriod protects an entry between the creation of its directory and its lock.
	incompleteGracePeriod = time.Minute
	// maxResultFileBytes limits a file that is read from an installation.
	maxResultFileBytes = 8 << 20
)

// cache is a directory of entries, which processes may share.
type cache struct {
	directory string
	maxBytes  int64
}

// metadata is the content of metadataFile.
type metadata struct {
	SizeBytes int64     `json:"size_bytes"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Outputs are those of the job's outputs that exist and have no symlink in their path.
	Outputs  []string `json:"outputs"`
	Versions []string `json:"versions,omitempty"`
	Warning  string   `json:"warning,omitempty"`
}

// entry is the locked result of a job.
type entry struct {
	metadata
	directory string
	lock      *flock.Flock
}

// findEntry returns the complete entry for key that has not expired, or nil.
func (c *cache) findEntry(key string, now time.Time) *entry {
	for _, directory := range c.listEntries(key + "-") {
		e, err := openEntry(directory)
		if err != nil {
			continue // the entry is being written or removed
		}
		if e.ExpiresAt.IsZero() || now.Before(e.ExpiresAt) {
			_ = os.Chtimes(filepath.Join(directory, metadataFile), now, now) // a failure affects only the order of eviction
			return e
		}
		e.release()
	}
	return nil
}

// listEntries returns the real paths of the entries whose names start with prefix.
func (c *cache) listEntries(prefix string) (directories []string) {
	parent, err := c.resolveDirectory()
	if err != nil {
		return nil
	}
	children, _ := os.ReadDir(parent) // createIncompleteEntry reports an unusable directory
	for _, child := range children {
		if child.IsDir() && strings.HasPrefix(child.Name(), prefix) {
			directories = append(directories, filepath.Join(parent, child.Name()))
		}
	}
	return directories
}

// resolveDirectory returns the real path of the directory that has the entries and nothing else.
func (c *cache) resolveDirectory() (string, error) {
	directory, err := filepath.Abs(filepath.Join(c.directory, "entries"))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(directory)
}

// createEntry returns a new entry that fill has written, and evicts other entries to stay within c.maxBytes.
func (c *cache) createEntry(key string, fill func(*entry) error) (*entry, error) {
	e, err := c.createIncompleteEntry(key)
	if err != nil {
		return nil, err
	}
	err = fill(e)
	if err == nil {
		err = e.commit(c.maxBytes)
	}
	if err != nil {
		e.remove()
		return nil, err
	}
	c.evictEntries()
	return e, nil
}

func (c *cache) createIncompleteEntry(key string) (*entry, error) {
	parent, err := c.resolveDirectory()
	if err != nil {
		return nil, fmt.Errorf("create the package cache: %w", err)
	}
	directory, err := os.MkdirTemp(parent, key+"-")
	if err != nil {
		return nil, fmt.Errorf("create an entry in the package cache: %w", err)
	}
	e := &entry{directory: directory, lock: flock.New(filepath.Join(directory, lockFile))}
	if err := errors.Join(e.lock.RLock(), os.Mkdir(e.getPath("."), 0o700)); err != nil {
		e.remove()
		return nil, fmt.Errorf("create an entry in the package cache: %w", err)
	}
	return e, nil
}

// evictEntries removes what crashed installations have left, and the least recently used entries above c.maxBytes. Locked
// entries remain.
func (c *cache) evictEntries() {
	type candidate struct {
		directory string
		sizeBytes int64
		usedAt    time.Time
	}
	var candidates []candidate
	var totalBytes int64
	for _, directory := range c.listEntries("") {
		stored, readErr := readMetadata(directory)
		if info, err := os.Stat(filepath.Join(directory, metadataFile)); readErr == nil && err == nil {
			candidates = append(candidates, candidate{directory, stored.SizeBytes, info.ModTime()})
			totalBytes += stored.SizeBytes
		} else if info, err := os.Stat(directory); err == nil && time.Since(info.ModTime()) > incompleteGracePeriod {
			removeUnlockedEntry(directory)
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return a.usedAt.Compare(b.usedAt) })
	for _, oldest := range candidates {
		if totalBytes <= c.maxBytes {
			return
		}
		isRemoved := removeUnlockedEntry(oldest.directory)
		if isRemoved {
			totalBytes -= oldest.sizeBytes
		}
	}
}

func removeUnlockedEntry(directory string) (isRemoved bool) {
	e := &entry{directory: directory, lock: flock.New(filepath.Join(directory, lockFile))}
	isLocked, _ := e.lock.TryLock() // it fails if another process has removed the entry
	if isLocked {
		e.remove()
	}
	return isLocked
}

// openEntry locks the complete entry in directory.
func openEntry(directory string) (*entry, error) {
	e := &entry{directory: directory, lock: flock.New(filepath.Join(directory, lockFile), flock.SetFlag(os.O_RDONLY))}
	isLocked, err := e.lock.TryRLock()
	if !isLocked {
		return nil, errors.Join(fmt.Errorf("cannot lock the package cache entry %s", directory), err)
	}
	e.metadata, err = readMetadata(directory)
	if err != nil {
		e.release()
		return nil, err
	}
	return e, nil
}

func readMetadata(directory string) (stored metadata, err error) {
	data, err := os.ReadFile(filepath.Join(directory, metadataFile))
	if err != nil {
		return stored, err
	}
	err = json.Unmarshal(data, &stored)
	return stored, err
}

// getPath returns the host path of name, which is relative to the job's directory.
func (e *entry) getPath(name string) string { return filepath.Join(e.directory, filesDirectory, name) }

// getFileType returns the type of name, or fs.ModeIrregular if it is missing or one of its parents is not a real directory.
func (e *entry) getFileType(name string) fs.FileMode {
	if name != "." && e.getFileType(path.Dir(name)) != fs.ModeDir {
		return fs.ModeIrregular
	}
	info, err := os.Lstat(e.getPath(name))
	if err != nil {
		return fs.ModeIrregular
	}
	return info.Mode().Type()
}

// readFile returns the content of name, or nil unless it is a regular file of at most maxResultFileBytes.
func (e *entry) readFile(name string) []byte {
	if !e.getFileType(name).IsRegular() {
		return nil
	}
	if info, err := os.Lstat(e.getPath(name)); err != nil || info.Size() > maxResultFileBytes {
		return nil
	}
	data, _ := os.ReadFile(e.getPath(name)) // an unreadable file has no versions to report
	return data
}

// recordOutputs sets the metadata from the files that j has left. An output that is a symlink would expose a host path.
func (e *entry) recordOutputs(j *job) error {
	for _, name := range j.outputs {
		if e.getFileType(name) == fs.ModeDir {
			e.Outputs = append(e.Outputs, name)
		}
	}
	if !slices.Contains(e.Outputs, j.outputs[0]) {
		return fmt.Errorf("the installation's output %s is not a directory", j.outputs[0])
	}
	if j.parseVersions != nil {
		e.Versions = j.parseVersions(e.readFile)
	}
	e.Warning = formatOutputTail(string(e.readFile(warningFile)))
	return nil
}

// commit marks e as complete, unless it is larger than maxBytes.
func (e *entry) commit(maxBytes int64) error {
	err := walkTree(e.getPath("."), func(info fs.FileInfo) { e.SizeBytes += info.Size() })
	if err != nil {
		return fmt.Errorf("measure the installation: %w", err)
	}
	if e.SizeBytes > maxBytes {
		return i18n.PackagesCacheExceeded.Err(e.SizeBytes, maxBytes)
	}
	data, err := json.Marshal(e.metadata)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(e.directory, metadataFile), data)
}

// release unlocks e. Further calls have no effect.
func (e *entry) release() { _ = e.lock.Unlock() }

// remove deletes and releases e.
func (e *entry) remove() {
	_ = os.Remove(filepath.Join(e.directory, metadataFile)) // an incomplete entry has none
	removeTree(e.directory)
	e.release()
}

// removeTree deletes directory. If that fails, a later eviction tries again.
func removeTree(directory string) {
	if err := os.RemoveAll(directory); err != nil {
		_ = walkTree(directory, func(fs.FileInfo) {})
		_ = os.RemoveAll(directory)
	}
}

// walkTree calls visit for each file in directory, and restores the owner's permissions on each directory. It follows no symlink.
func walkTree(directory string, visit func(fs.FileInfo)) error {
	return filepath.WalkDir(directory, func(name string, child fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := child.Info()
		if err != nil {
			return err
		}
		visit(info)
		if info.IsDir() && info.Mode()&0o700 != 0o700 {
			return os.Chmod(name, info.Mode()|0o700)
		}
		return nil
	})
}
