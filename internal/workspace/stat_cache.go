package workspace

import (
	"io/fs"
	"os"
	"slices"
)

// fileStat is the metadata that identifies a version of a file. A command can forge mtime, but not ctime.
type fileStat struct {
	inode       uint64
	ctime, size int64
	// isHardLinked is set if the file has another hard link, which could be outside the directory.
	isHardLinked bool
}

type statCacheEntry struct {
	stat fileStat
	file File
}

// statCache avoids reading unchanged files. It can be rebuilt from the directory.
type statCache struct {
	files map[string]statCacheEntry
	// commandStartTime is the file system's time before the last command. A file with an earlier ctime cannot change without
	// changing its fileStat. A file with a later ctime can, if it is written twice within one clock tick.
	commandStartTime int64
	// artifacts holds the build artifacts that the last scan skipped, with one entry for a whole directory.
	artifacts map[string]bool
	// reportedArtifacts holds the artifacts already passed to [DirOptions.OnExcluded].
	reportedArtifacts map[string]bool
	// hadLiveProcesses is set if the directory may have changed since the last use completed.
	hadLiveProcesses bool
	// lastUseID identifies the last call of [DirPool.Use], if it completed. Each call writes its ID to clockFile.
	lastUseID string
	options   DirOptions
}

// beginUse starts a call of [DirPool.Use], and reports whether the cache still describes the directory.
func (c *statCache) beginUse(clockPath, useID string, options DirOptions) (isCacheValid bool, err error) {
	storedUseID, _ := os.ReadFile(clockPath)
	isCacheValid = c.lastUseID != "" && c.lastUseID == string(storedUseID) && c.options.IgnorePatterns == options.IgnorePatterns && slices.Equal(c.options.Outputs, options.Outputs)
	c.lastUseID = ""
	c.options = DirOptions{IgnorePatterns: options.IgnorePatterns, Outputs: slices.Clone(options.Outputs)}
	_, err = readFileSystemClock(clockPath, useID)
	return isCacheValid, err
}

// readFileSystemClock writes useID to clockPath and returns its ctime. The file system's clock is coarser than time.Now.
func readFileSystemClock(clockPath, useID string) (now int64, err error) {
	// No O_TRUNC, because ext4 flushes a truncated file to disk when it is closed.
	file, err := os.OpenFile(clockPath, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, err := file.WriteString(useID); err != nil {
		return 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return getFileStat(info).ctime, nil
}

// matches reports whether the entry at name is the expected version of the file.
func (c *statCache) matches(root *os.Root, name string, info fs.FileInfo, expected File) bool {
	entry := statCacheEntry{getFileStat(info), expected}
	if c.files[name] == entry && entry.stat.ctime < c.commandStartTime {
		return true
	}
	delete(c.files, name)
	if !isSafeToOpen(info) || getMode(info) != expected.Mode || info.Size() != expected.Size {
		return false
	}
	if file, err := hashEntry(root, name, info); err != nil || file != expected {
		return false
	}
	c.files[name] = entry
	return true
}

// isSafeToOpen reports whether an entry is a regular file or a symbolic link, with no other hard link.
func isSafeToOpen(info fs.FileInfo) bool {
	return (info.Mode().IsRegular() || getMode(info) == Symlink) && !getFileStat(info).isHardLinked
}
