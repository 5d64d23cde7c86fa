package delivery

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/workspace"
)

// renamedDirectory receives the steps' files whose paths are reserved.
const renamedDirectory = "step-files"

// compileReservedPaths returns a pattern for the paths at which a step's file could pass for one of the
// edict's records, its patch or any edict's memorial, or could keep them from being written.
func compileReservedPaths(id edict.ID, hasRepository bool) *regexp.Regexp {
	const (
		alternative = `(?:\.sansheng(?:-\d+)?)?` // as getAlternativeName adds
		end         = `[. ]*`                    // Windows drops trailing dots and spaces
		records     = RecordsDirectory + alternative + end
	)
	quotedID := regexp.QuoteMeta(string(id))
	recordStem := `(?:` + quotedID + `-(?:draft|review|exec|sources|signoff-\d+)|[^/]+-memorial)`
	pattern := records + `$|` + records + `/` + recordStem + alternative + `(?:\.md)?` + end + `(?:/|$)`
	if hasRepository {
		pattern += `|` + quotedID + alternative + `\.patch` + end + `(?:/|$)`
	}
	return regexp.MustCompile(`(?i)^(?:` + pattern + `)`)
}

// renameReservedFiles moves the files at reserved paths to an unused directory, and maps each old path to its new one.
func renameReservedFiles(files workspace.Tree, reserved *regexp.Regexp) map[string]string {
	paths := files.Paths()
	directory := renamedDirectory
	for number := 2; slices.ContainsFunc(paths, func(name string) bool { return edict.PathsOverlap(name, directory) }); number++ {
		directory = fmt.Sprintf("%s-%d", renamedDirectory, number)
	}
	renamed := map[string]string{}
	for _, name := range paths {
		if reserved.MatchString(name) {
			renamed[name] = path.Join(directory, name)
			files[renamed[name]] = files[name]
			delete(files, name)
		}
	}
	return renamed
}
