package packages

import (
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/support/shellquote"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
)

// Installation is a set of installed packages.
type Installation struct {
	// Key identifies the installed files. It is empty if nothing is installed.
	Key string
	// Versions has a specifier with the exact version of each declared package.
	Versions edict.Packages
	// Warnings describes the dependencies of the repository that are not installed.
	Warnings []error
	// IsCached reports whether no package manager had to install anything.
	IsCached bool

	layers []layer
}

// layer is the cached result of one job.
type layer struct {
	job   *job
	entry *entry
	// isSuperseded marks a layer whose packages a later layer also has. It is not mounted.
	isSuperseded bool
	// isOnPath marks the Python project whose environment commands use by default.
	isOnPath bool
	// isIncomplete marks a layer of an ecosystem whose manifests were not all installed.
	isIncomplete bool
	// tree has the files of the command to which the layer is being applied.
	tree workspace.Tree
}

// newInstallation merges results, which are in the order of [edict.Ecosystems].
func newInstallation(results []ecosystemResult, warnings []error) *Installation {
	n := &Installation{Warnings: slices.Clone(warnings), IsCached: true}
	for index, result := range results {
		for _, l := range result.layers {
			l.isIncomplete = len(result.warnings) > 0
			n.layers = append(n.layers, l)
		}
		n.Warnings = append(n.Warnings, result.warnings...)
		n.IsCached = n.IsCached && !result.isUncached
		n.Versions = edict.MergePackages(n.Versions, edict.Packages{edict.Ecosystems[index]: result.versions})
	}
	var names []string
	for _, l := range n.layers {
		names = append(names, filepath.Base(l.entry.directory), l.job.directory)
	}
	if len(names) > 0 {
		n.Key = hashStrings(names...)
	}
	return n
}

// Apply gives command the packages, read-only. command must have the repository's mounts and prelude, and not yet its own script:
// Apply appends to command.Script, without a newline. command.AllowNetwork must be final. No mount hides a file of tree.
func (n *Installation) Apply(command *sandbox.Command, tree workspace.Tree) {
	// The slices may share their arrays with another command.
	command.Mounts, command.Env = slices.Clip(command.Mounts), slices.Clip(command.Env)
	command.ScratchDirectories = slices.Clip(command.ScratchDirectories)
	for _, l := range n.layers {
		if !l.isSuperseded {
			l.tree = tree
			l.job.apply(l, command)
		}
	}
}

// Release allows the packages to be evicted from the cache. Call it after the commands have exited.
func (n *Installation) Release() {
	for _, l := range n.layers {
		l.entry.release()
	}
}

// mountAtHostPath mounts the entry's directory name at its own path, which is valid on every platform, and returns that path.
func (l layer) mountAtHostPath(command *sandbox.Command, name string) string {
	hostPath := l.entry.getPath(name)
	command.Mounts = append(command.Mounts, sandbox.Mount{Host: hostPath, Target: hostPath})
	return hostPath
}

// canMountAt reports whether a mount at target would conflict with no mount of command and no file of l.tree.
func (l layer) canMountAt(command *sandbox.Command, target string) bool {
	hasMount := slices.ContainsFunc(command.Mounts, func(mount sandbox.Mount) bool { return edict.IsWithin(mount.Target, target) })
	return !hasMount && !l.tree.Has(target) && !l.tree.HasFileAtOrAbove(target)
}

// quoteShell returns words as literal shell arguments.
func quoteShell(words ...string) string {
	quoted := make([]string, len(words))
	for index, word := range words {
		quoted[index] = shellquote.Quote(word)
	}
	return strings.Join(quoted, " ")
}
