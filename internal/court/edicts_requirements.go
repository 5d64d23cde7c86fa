package court

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace/protect"
)

// Limits on the user's checks and protected globs, including those of a template or an earlier edict.
const (
	maxCheckCount = 16
	maxCheckBytes = 16 << 10
	maxGlobCount  = 100
)

// absolutePathPattern matches the start of a Unix or Windows absolute path, or of a home directory that no shell expanded.
var absolutePathPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([A-Za-z]:|~)?/`) })

// validateChecks rejects commands that could never pass.
func validateChecks(checks []string) error {
	checks = removeDuplicates(checks)
	if len(checks) > maxCheckCount {
		return i18n.TooManyChecks.Invalid(len(checks), maxCheckCount)
	}
	for _, check := range checks {
		quoted := textutil.Truncate(check, maxNameListBytes)
		if len(check) > maxCheckBytes {
			return i18n.CheckTooLong.Invalid(quoted, maxCheckBytes)
		}
		if !utf8.ValidString(check) || strings.ContainsRune(check, 0) {
			return i18n.CheckNotText.Invalid(quoted)
		}
		script, err := syntax.NewParser().Parse(strings.NewReader(check), "")
		if err != nil {
			return i18n.CheckSyntax.Invalid(quoted, err)
		}
		if len(script.Stmts) == 0 {
			return i18n.EmptyCheck.Invalid(quoted)
		}
	}
	return nil
}

func validateGlobs(globs []string) error {
	globs = removeDuplicates(globs)
	if len(globs) > maxGlobCount {
		return i18n.TooManyGlobs.Invalid(len(globs), maxGlobCount)
	}
	_, err := protect.Compile(globs)
	return err
}

// resolveGlobs returns globs without duplicates, and with absolute paths made relative to repoDirectory, which is empty if
// the edict has no repository.
func resolveGlobs(globs []string, repoDirectory string) ([]string, error) {
	if err := validateGlobs(globs); err != nil {
		return nil, err
	}
	resolved := removeDuplicates(globs)
	for i, glob := range resolved {
		normalized := protect.NormalizeGlob(glob)
		if absolutePathPattern().MatchString(normalized) {
			relative, isInside := trimDirectoryPrefix(normalized, repoDirectory)
			if !isInside {
				return nil, i18n.GlobOutside.Invalid(textutil.Truncate(glob, maxNameListBytes))
			}
			normalized = "./" + relative
		}
		resolved[i] = normalized
	}
	return removeDuplicates(resolved), nil
}

// trimDirectoryPrefix returns the part of the slash-separated absolutePath after directory. It compares files, not names,
// because either path may contain a symbolic link.
func trimDirectoryPrefix(absolutePath, directory string) (relative string, isInside bool) {
	directoryInfo, err := os.Stat(directory)
	if err != nil {
		return "", false
	}
	prefixLength := 0
	for segment := range strings.SplitAfterSeq(absolutePath, "/") {
		prefixLength += len(segment)
		info, err := os.Stat(absolutePath[:prefixLength])
		if err == nil && os.SameFile(info, directoryInfo) {
			return absolutePath[prefixLength:], true
		}
	}
	return "", false
}

// listUnmatchedGlobWarnings names the protected globs that match none of the edict's initial files.
func listUnmatchedGlobWarnings(snap *snapshot.Snapshot, globs []string) (warnings []string) {
	if len(globs) == 0 {
		return nil
	}
	files, err := snap.OpenWorkspace()
	if err != nil {
		return nil // the first activity reads the same files, and reports the error
	}
	paths := files.Tree().Paths()
	for _, glob := range globs {
		if matcher, err := protect.Compile([]string{glob}); err == nil && !slices.ContainsFunc(paths, matcher.Matches) {
			warnings = append(warnings, snap.Localize(i18n.GlobMatchesNoFile, textutil.Truncate(glob, maxNameListBytes)))
		}
	}
	return warnings
}

// removeDuplicates returns a copy of items with only the first occurrence of each.
func removeDuplicates(items []string) (unique []string) {
	isListed := map[string]bool{}
	for _, item := range items {
		if !isListed[item] {
			isListed[item] = true
			unique = append(unique, item)
		}
	}
	return unique
}

// sortUnique returns items in a form that is independent of their order and repetition.
func sortUnique(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
