package delivery

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/store"
	"sansheng/internal/support/atomicfile"
	"sansheng/internal/workspace"
)

// outputDirectory writes files without overwriting the user's, and without following a symlink inside it.
type outputDirectory struct {
	root     *os.Root
	realPath string
	// requested has the deliverables' names and their parents, and assigned the paths chosen so far. Keys are
	// in lower case, because some file systems ignore case.
	requested, assigned map[string]bool
	// requestedParents has the directories that the deliverables are in.
	requestedParents map[string]bool
	// parents maps a requested directory to the one that is used for it.
	parents map[string]string
}

// target is an entry and the path that it is to have.
type target struct {
	entry
	path string
	// upToDate is set if path already has the entry's content and mode.
	upToDate bool
}

func openOutputDirectory(dir string, deliverableNames []string) (*outputDirectory, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	realPath, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(realPath)
	if err != nil {
		return nil, err
	}
	o := &outputDirectory{
		root: root, realPath: realPath,
		requested: map[string]bool{}, assigned: map[string]bool{}, requestedParents: map[string]bool{},
		parents: map[string]string{".": "."},
	}
	for _, name := range deliverableNames {
		for ; name != "."; name = path.Dir(name) {
			o.requested[strings.ToLower(name)] = true
			o.requestedParents[path.Dir(name)] = true
		}
	}
	return o, nil
}

// chooseTarget returns the first of e's candidate paths that is free, identical or replaceable.
// isReplaceable may be nil.
func (o *outputDirectory) chooseTarget(e entry, isReplaceable func(path string) bool) (target, error) {
	parent, err := o.chooseParent(path.Dir(e.name))
	if err != nil {
		return target{}, err
	}
	for index := 0; ; index++ {
		candidate := path.Join(parent, getAlternativeName(path.Base(e.name), index))
		key := strings.ToLower(candidate)
		if o.assigned[key] || index > 0 && o.requested[key] {
			continue
		}
		existing, err := o.readVersion(candidate)
		if err != nil {
			return target{}, err
		}
		upToDate := existing.Hash == e.file.Hash && isSameMode(existing.Mode, e.file.Mode)
		if upToDate || !existing.Exists() || isReplaceable != nil && isReplaceable(candidate) {
			o.assigned[key] = true
			return target{e, candidate, upToDate}, nil
		}
	}
}

// chooseParent returns name, or an alternative if a file or symlink has that name.
func (o *outputDirectory) chooseParent(name string) (string, error) {
	if chosen, ok := o.parents[name]; ok {
		return chosen, nil
	}
	parent, err := o.chooseParent(path.Dir(name))
	if err != nil {
		return "", err
	}
	for index := 0; ; index++ {
		candidate := path.Join(parent, getAlternativeName(path.Base(name), index))
		if index > 0 && o.requested[strings.ToLower(candidate)] {
			continue
		}
		info, err := o.root.Lstat(candidate)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err != nil || info.IsDir() {
			o.parents[name] = candidate
			return candidate, nil
		}
	}
}

// getAlternativeName returns name for index 0. Other names keep the extension, so that the file still opens.
func getAlternativeName(name string, index int) string {
	extension := path.Ext(name)
	if extension == name {
		extension = ""
	}
	switch stem := strings.TrimSuffix(name, extension); index {
	case 0:
		return name
	case 1:
		return stem + ".sansheng" + extension
	default:
		return fmt.Sprintf("%s.sansheng-%d%s", stem, index, extension)
	}
}

func isSameMode(a, b workspace.Mode) bool {
	if runtime.GOOS == "windows" { // Windows has no executable bit
		return (a == workspace.Symlink) == (b == workspace.Symlink)
	}
	return a == b
}

// opaqueFile represents a directory, a special file or an unreadable file. It equals no deliverable.
var opaqueFile = workspace.File{Hash: "opaque"}

// readVersion returns the hash and mode of the file at name, or the zero File if there is none.
func (o *outputDirectory) readVersion(name string) (workspace.File, error) {
	info, err := o.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return workspace.File{}, nil
	case err != nil:
		return workspace.File{}, err
	case info.Mode()&fs.ModeSymlink != 0:
		linkTarget, err := o.root.Readlink(name)
		return workspace.File{Hash: edict.HashOf([]byte(filepath.ToSlash(linkTarget))), Mode: workspace.Symlink}, err
	case !info.Mode().IsRegular():
		return opaqueFile, nil
	}
	content, err := o.root.Open(name)
	if errors.Is(err, fs.ErrPermission) {
		return opaqueFile, nil
	}
	if err != nil {
		return workspace.File{}, err
	}
	defer content.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, content)
	file := workspace.File{Hash: edict.Hash(hex.EncodeToString(digest.Sum(nil)))}
	if info.Mode()&0o100 != 0 {
		file.Mode = workspace.Executable
	}
	return file, err
}

// hasVersion reports whether the file still has the content that was delivered. The executable bit is not
// compared, because some file systems report it for every file.
func (o *outputDirectory) hasVersion(version store.DeliveredFile) bool {
	for parent := path.Dir(version.Path); parent != "."; parent = path.Dir(parent) {
		if info, err := o.root.Lstat(parent); err != nil || !info.IsDir() {
			return false
		}
	}
	existing, err := o.readVersion(version.Path)
	wasSymlink := workspace.Mode(version.Mode) == workspace.Symlink
	return err == nil && existing.Hash == version.Hash && (existing.Mode == workspace.Symlink) == wasSymlink
}

// remove deletes a file, and then each parent that is empty and that no deliverable needs as a directory.
func (o *outputDirectory) remove(name string) error {
	if err := o.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for parent := path.Dir(name); parent != "." && !o.requestedParents[parent]; parent = path.Dir(parent) {
		if o.root.Remove(parent) != nil {
			break // parent is not empty
		}
	}
	return nil
}

// write renames a temporary file, so that a crash leaves no partial file that could be mistaken for the user's.
func (o *outputDirectory) write(name string, e entry) error {
	content, err := e.open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := o.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	temporaryName := path.Join(path.Dir(name), atomicfile.TempPrefix+rand.Text())
	err = o.create(temporaryName, e.file.Mode, content)
	if err == nil {
		err = o.root.Rename(temporaryName, name)
	}
	if err != nil {
		_ = o.root.Remove(temporaryName) // it may not have been created
	}
	return err
}

func (o *outputDirectory) create(name string, mode workspace.Mode, content io.Reader) error {
	if mode == workspace.Symlink {
		linkTarget, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return o.root.Symlink(filepath.FromSlash(string(linkTarget)), name)
	}
	permissions := fs.FileMode(0o666)
	if mode == workspace.Executable {
		permissions = 0o777
	}
	file, err := o.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// addChecksum inserts a comment with the document's hash under its title. While the hash matches, the user has not edited
// the file and a later version may replace it. The hash does not prevent forgery by steps; reserved paths do.
func addChecksum(text string) []byte {
	title, rest, _ := strings.Cut(text, "\n")
	return fmt.Appendf(nil, "%s\n<!-- sansheng %.12s -->\n%s", title, edict.HashOf([]byte(text)), rest)
}

func (o *outputDirectory) isUneditedRecord(name string) bool {
	if info, err := o.root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	content, err := o.root.ReadFile(name)
	lines := strings.SplitN(string(content), "\n", 3)
	return err == nil && len(lines) == 3 && bytes.Equal(content, addChecksum(lines[0]+"\n"+lines[2]))
}
