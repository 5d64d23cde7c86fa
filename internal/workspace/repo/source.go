// Package repo imports a user's git work tree into a workspace, and exports the changes as a patch. Only [Applier] writes to
// the repository, and nothing runs a program that the repository's configuration names.
//
//	tree, source, err := repo.CreateSnapshot(ctx, dir, store)
//	source = source.RefreshDependencies(ctx, tree) // before a command, which gets source.Mounts
//	err = source.CreateGitDir(ctx, stepDir)
//	err = source.WritePatch(ctx, workspace, out)
package repo

import (
	"path"
	"strings"

	"sansheng/internal/support/shellquote"
)

// Source is the repository metadata that is needed after its snapshot. Its absolute paths are those of the machine that took
// the snapshot.
type Source struct {
	Dir string `json:"dir"`
	// Head is the commit that was checked out, if there is one. Branch is the ref that HEAD pointed to, if any.
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Refs maps a ref name to its object ID, for the default branch and the newest other branches and tags.
	Refs       map[string]string `json:"refs,omitempty"`
	ObjectsDir string            `json:"objects"`
	UsesSHA256 bool              `json:"sha256,omitempty"`
	// CoreConfig holds the lines of [core] that decide whether a file counts as changed.
	CoreConfig string   `json:"settings,omitempty"`
	Submodules []string `json:"submodules,omitempty"`

	// Mounts are what commands need to read: git's objects and the ignored dependency directories. A stored Source has the
	// mounts found at snapshot time; see [Source.RefreshDependencies].
	Mounts []Mount `json:"mounts,omitempty"`
	// PathDirs and PythonPathDirs are the workspace directories that [Source.BuildPrelude] adds to PATH and PYTHONPATH.
	PathDirs       []string `json:"path,omitempty"`
	PythonPathDirs []string `json:"python_path,omitempty"`
	// IgnorePatterns are the ignore rules that come from outside any .gitignore, for [workspace.DirOptions].
	IgnorePatterns string `json:"ignore,omitempty"`

	// SkippedCount counts the files that a workspace cannot hold because of their name or size. SkippedNames lists the first
	// few.
	SkippedCount int      `json:"skipped,omitempty"`
	SkippedNames []string `json:"skipped_names,omitempty"`
	// CredentialFiles are the untracked credential files, which are not in the snapshot.
	CredentialFiles []string `json:"credential_files,omitempty"`
}

// Mount is a file or directory that commands may read. Target is relative to the workspace, or absolute.
type Mount struct {
	Host   string `json:"host"`
	Target string `json:"at"`
}

// BuildPrelude returns the shell commands that add the repository's tools and packages to the search paths. Prepend them to
// a script that starts in the workspace directory. They contain no newline, so the script's line numbers are unchanged.
func (s Source) BuildPrelude() string {
	prelude := formatPathExport("PATH", s.PathDirs) + formatPathExport("PYTHONPATH", s.PythonPathDirs)
	for _, mount := range s.Mounts {
		if variable := noReinstallVariables[path.Base(mount.Target)]; variable != "" && !strings.Contains(prelude, variable) {
			prelude += "export " + variable + "; "
		}
	}
	return prelude
}

func formatPathExport(variable string, dirs []string) string {
	if len(dirs) == 0 {
		return ""
	}
	quoted := make([]string, len(dirs))
	for i, dir := range dirs {
		quoted[i] = `"$PWD"/` + shellquote.Quote(dir)
	}
	return "export " + variable + "=" + strings.Join(quoted, ":") + `"${` + variable + ":+:$" + variable + `}"; `
}

func compareDepth(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") }
