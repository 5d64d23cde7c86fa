package skills

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"sansheng/internal/i18n"
)

// fetchedSource is the content of a source of any kind.
type fetchedSource struct {
	source, commit string
	tree           fs.FS
	// baseDir is the directory of tree that the source refers to. defaultName names a top-level skill that declares no name.
	baseDir, defaultName string

	tempDir string
	closers []io.Closer
}

func (src *fetchedSource) close() {
	for _, file := range src.closers {
		_ = file.Close()
	}
	_ = os.RemoveAll(src.tempDir)
}

// candidate is a skill that was found in a fetchedSource.
type candidate struct{ dir, name string }

// listCandidates finds every skill. A SKILL.md within another skill is treated as one of its files.
func (src *fetchedSource) listCandidates() ([]candidate, error) {
	var candidates []candidate
	entryCount := 0
	err := fs.WalkDir(src.tree, src.baseDir, func(dir string, entry fs.DirEntry, err error) error {
		entryCount++
		switch {
		case err != nil || !entry.IsDir():
			return err
		case entryCount > MaxSourceFiles:
			return newSourceTooLargeError()
		case isIgnored(entry.Name()):
			return fs.SkipDir
		}
		file := src.findManifest(dir)
		if file == nil {
			return nil
		}
		candidates = append(candidates, candidate{dir, src.getSkillName(dir, file)})
		if len(candidates) > MaxSourceSkills {
			return newSourceTooLargeError()
		}
		return fs.SkipDir
	})
	if err != nil {
		return nil, i18n.SkillUnreachable.Invalid(src.source, err)
	}
	if len(candidates) == 0 {
		return nil, i18n.SkillNoManifest.Invalid(src.source)
	}
	return candidates, nil
}

func (src *fetchedSource) findManifest(dir string) fs.DirEntry {
	entries, _ := fs.ReadDir(src.tree, dir) // the walk reports an unreadable directory
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return isManifest(e.Name()) && !e.IsDir() }); i >= 0 {
		return entries[i]
	}
	return nil
}

// getSkillName falls back to the directory's name. An invalid manifest is reported later, by readSkill.
func (src *fetchedSource) getSkillName(dir string, file fs.DirEntry) string {
	var m manifest
	if file.Type().IsRegular() {
		data, _ := readFile(src.tree, path.Join(dir, file.Name()), MaxManifestBytes)
		m, _ = parseManifest(data)
	}
	return cmp.Or(slugify(m.name), slugify(path.Base(dir)), slugify(strings.TrimSuffix(src.defaultName, path.Ext(src.defaultName))))
}

// selectCandidate returns the only skill, or else the one that matches name.
func (src *fetchedSource) selectCandidate(name string) (candidate, error) {
	candidates, err := src.listCandidates()
	if err != nil {
		return candidate{}, err
	}
	var names []string
	for _, c := range candidates {
		if len(candidates) == 1 || c.name == name || path.Base(c.dir) == name {
			return c, nil
		}
		names = append(names, c.name)
	}
	return candidate{}, i18n.SkillAmbiguous.Invalid(src.source, i18n.JoinList(i18n.English, names))
}

// locateSkill returns the directory of an installed skill in the source: previousDir, or else that of a skill that matches
// name.
func (src *fetchedSource) locateSkill(previousDir, name string) (string, error) {
	if dir := cmp.Or(previousDir, src.baseDir); src.findManifest(dir) != nil {
		return dir, nil
	}
	candidates, err := src.listCandidates()
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(candidates, func(c candidate) bool { return c.name == name }); i >= 0 {
		return candidates[i].dir, nil
	}
	return "", i18n.SkillNoManifest.Invalid(src.source + " " + previousDir)
}
