package homesync

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/tools/skills"
)

// sharedPaths excludes mcp.json, which may contain secrets and starts programs outside the sandbox.
var sharedPaths = []string{config.FileName, "agents", "skills", "templates", "qijuzhu"}

// Limits on the size of one shared file, and on the count and total size of all shared files.
const (
	maxFileBytes  = skills.MaxBytes
	maxFileCount  = 50_000
	maxTotalBytes = 512 << 20
)

// fileState is a file's content hash, with the size and modification time that detect a change without reading it.
type fileState struct {
	Hash         edict.Hash `json:"hash"`
	Size         int64      `json:"size,omitempty"`
	ModTimeNanos int64      `json:"modified,omitempty"`
}

// localState is the state of a home's files during one sync.
type localState struct {
	home config.Home
	// base is the state that the home and the store last had in common, and savedJSON is its encoding on disk.
	base       map[string]fileState
	savedJSON  []byte
	current    map[string]fileState
	totalBytes int64
	// skippedPaths are the files and directories that are not synced in either direction.
	skippedPaths []string
	notices      []error
}

func loadLocalState(home config.Home) *localState {
	local := &localState{home: home, base: map[string]fileState{}, current: map[string]fileState{}}
	// If mirror.json is missing or invalid, the home is treated as new to the fleet, which loses no data.
	local.savedJSON, _ = os.ReadFile(home.DataPath("mirror.json"))
	_ = json.Unmarshal(local.savedJSON, &local.base)
	return local
}

func (local *localState) saveBase() error {
	data, err := json.Marshal(local.base)
	if err != nil || bytes.Equal(data, local.savedJSON) {
		return err
	}
	return config.WriteText(local.home.DataPath("mirror.json"), data)
}

// isShared reports whether name is synced. It also confines paths from the store to the shared directories.
func (local *localState) isShared(name string) bool {
	parts := strings.Split(name, "/")
	_, localizeErr := filepath.Localize(name)
	return localizeErr == nil && slices.Contains(sharedPaths, parts[0]) && !slices.ContainsFunc(parts, skills.IsTemporaryFile) &&
		!slices.ContainsFunc(local.skippedPaths, func(skippedPath string) bool { return strings.HasPrefix(name+"/", skippedPath+"/") })
}

func (local *localState) skip(name string, reason error) {
	local.skippedPaths = append(local.skippedPaths, name)
	local.notices = append(local.notices, i18n.HomeFileNotSynced.Err(local.home.Path(name), reason))
}

func (local *localState) scan() error {
	for _, name := range sharedPaths {
		local.scanPath(name)
	}
	if local.exceedsLimits() {
		return i18n.HomeSyncLimitExceeded.Invalid(maxFileCount, maxTotalBytes>>20, local.home)
	}
	return nil
}

func (local *localState) exceedsLimits() bool {
	return len(local.current) > maxFileCount || local.totalBytes > maxTotalBytes
}

func (local *localState) scanPath(name string) {
	info, err := os.Lstat(local.home.Path(name))
	// Users symlink their settings from a repository, so symlinks to files are followed. Symlinks to directories are
	// skipped, because a sync must not modify their targets. Skills may contain no symlinks.
	if err == nil && info.Mode()&fs.ModeSymlink != 0 && !slices.Contains(strings.Split(name, "/"), "skills") {
		if target, err := os.Stat(local.home.Path(name)); err == nil && !target.IsDir() {
			info = target
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || local.exceedsLimits():
		return
	case err != nil:
	case info.IsDir():
		var entries []fs.DirEntry
		entries, err = os.ReadDir(local.home.Path(name))
		for _, entry := range entries {
			if !skills.IsTemporaryFile(entry.Name()) {
				local.scanPath(path.Join(name, entry.Name()))
			}
		}
	case !info.Mode().IsRegular():
		err = i18n.HomeFileNotRegular.Err()
	case info.Size() > maxFileBytes:
		err = i18n.HomeFileTooLarge.Err(maxFileBytes >> 20)
	default:
		err = local.recordFile(name, info)
	}
	if err != nil {
		local.skip(name, err)
	}
}

func (local *localState) recordFile(name string, info fs.FileInfo) error {
	state := fileState{local.base[name].Hash, info.Size(), info.ModTime().UnixNano()}
	if state != local.base[name] {
		data, err := os.ReadFile(local.home.Path(name))
		if err != nil {
			return err
		}
		state.Hash = edict.HashOf(data)
		if time.Since(info.ModTime()).Abs() < skills.MinStableAge {
			state.ModTimeNanos = 0
		}
	}
	local.current[name], local.totalBytes = state, local.totalBytes+state.Size
	return nil
}

func (local *localState) markSynced(name string) {
	local.base[name] = local.current[name]
	if local.current[name].Hash == "" {
		delete(local.base, name)
	}
}

// readFile returns the file to upload, with an empty Hash if it was deleted. ok is false if it is unreadable or invalid.
func (local *localState) readFile(name string) (file store.HomeFile, ok bool) {
	file.Path = name
	if local.current[name].Hash == "" {
		return file, true
	}
	info, err := os.Stat(local.home.Path(name))
	if err == nil {
		file.Data, err = os.ReadFile(local.home.Path(name))
		file.Hash, file.Executable = edict.HashOf(file.Data), info.Mode()&0o100 != 0
	}
	if err == nil && name == config.FileName {
		err = config.Check(local.home, file.Data)
	}
	if err != nil {
		local.skip(name, err)
	}
	return file, err == nil
}

// applyFile applies a file, or its deletion, from the store.
func (local *localState) applyFile(file store.HomeFile) {
	fullPath := local.home.Path(file.Path)
	err := local.backUpLocalEdit(file)
	switch {
	case err != nil:
	case file.Hash == "":
		err = os.Remove(fullPath)
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		// An empty directory would be reported as a broken skill.
		for dir := path.Dir(file.Path); dir != "." && os.Remove(local.home.Path(dir)) == nil; {
			dir = path.Dir(dir)
		}
	default:
		if err = config.WriteText(fullPath, file.Data); err == nil && file.Executable {
			err = os.Chmod(fullPath, 0o700)
		}
	}
	if err != nil {
		local.skip(file.Path, err)
		return
	}
	local.current[file.Path] = fileState{Hash: file.Hash}
	local.markSynced(file.Path)
}

// backUpLocalEdit backs up the local content that file would replace, unless that content was already synced. It rereads the
// local file, which may have been edited since the scan.
func (local *localState) backUpLocalEdit(file store.HomeFile) error {
	data, err := os.ReadFile(local.home.Path(file.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if hash := edict.HashOf(data); err != nil || hash == local.base[file.Path].Hash || hash == file.Hash {
		return err
	}
	backupPath := local.home.Path("replaced", time.Now().Format("20060102-150405.000"), file.Path)
	if err := config.WriteText(backupPath, data); err != nil {
		return err
	}
	local.notices = append(local.notices, i18n.HomeFileReplaced.Err(local.home.Path(file.Path), backupPath))
	return nil
}
