package backup

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"sansheng/internal/config"
)

// linkablePatterns match the entries that a user may link from elsewhere: a skill, an agent's directory, one of its files or
// skills, and a template. The patterns have a bounded depth, so the walk terminates even if links form a cycle.
var linkablePatterns = []string{"skills/*", "agents/*", "agents/*/*", "agents/*/skills/*", "templates/*"}

// isInternalLink reports whether the symlink at linkPath has a relative target within the directory that is being
// archived. relativePath is the link's path in that directory.
func isInternalLink(linkPath, relativePath string) bool {
	target, err := os.Readlink(linkPath)
	return err == nil && !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(filepath.Dir(relativePath), target))
}

// shouldFollowLink reports whether the archive entry called name gets the content of the symlink's target.
func shouldFollowLink(name, linkPath string) bool {
	if _, err := os.Stat(linkPath); err != nil {
		return false
	}
	return slices.ContainsFunc(linkablePatterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are valid
		return matches
	})
}

// listSharedDirectories describes the entries of folders/. They are the user's repositories, not the court's data.
func listSharedDirectories(home config.Home) (descriptions []string) {
	entries, _ := os.ReadDir(home.Path("folders")) // most homes have none
	for _, entry := range entries {
		descriptions = append(descriptions, describeEntry("folders/"+entry.Name(), home.Path("folders", entry.Name())))
	}
	return descriptions
}

// describeEntry returns name, with the target if entryPath is a symlink.
func describeEntry(name, entryPath string) string {
	if target, err := os.Readlink(entryPath); err == nil {
		return name + " -> " + target
	}
	return name
}
