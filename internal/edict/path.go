package edict

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"sansheng/internal/support/textutil"
)

// Limits in bytes on a workspace path and on each of its components. File systems impose the component limit.
const (
	MaxPathBytes          = 1024
	maxPathComponentBytes = 255
)

// InputsDir is the read-only directory that contains the attachments.
const InputsDir = "inputs"

// BuildDirectory holds the sources and the rendered pages of documents. Later steps and follow-ups have it, but it is not delivered.
const BuildDirectory = ".sansheng-build"

// IsDeliverablePath reports whether name, a clean path, is outside [InputsDir] and [BuildDirectory].
func IsDeliverablePath(name string) bool {
	return !IsWithin(name, InputsDir) && !IsWithin(name, BuildDirectory)
}

// CleanPath returns the canonical form of a path inside a workspace, or an error if name is not a valid one.
func CleanPath(name string) (string, error) {
	clean := path.Clean(strings.ReplaceAll(strings.TrimSpace(name), `\`, "/"))
	parts := strings.Split(clean, "/")
	var reason string
	switch {
	case clean == ".":
		reason = "names no file"
	case parts[0] == "" || parts[0] == ".." || parts[0] == "~" || len(clean) > 1 && clean[1] == ':':
		reason = "leaves the workspace; use a relative path inside it"
	case len(clean) > MaxPathBytes || slices.ContainsFunc(parts, func(p string) bool { return len(p) > maxPathComponentBytes }):
		reason = "is too long"
	case !utf8.ValidString(clean) || textutil.StripControl(clean) != clean || strings.ContainsAny(clean, "\n\t"):
		reason = "has control characters"
	case slices.ContainsFunc(parts, func(p string) bool { return strings.EqualFold(p, ".git") }):
		reason = "is inside .git, which is not part of the workspace"
	default:
		return clean, nil
	}
	return "", fmt.Errorf("path %q %s", textutil.Truncate(name, 200), reason)
}

// CleanOutput is CleanPath for a path that is to be written.
func CleanOutput(name string) (string, error) {
	clean, err := CleanPath(name)
	if err == nil && IsWithin(clean, InputsDir) {
		return "", fmt.Errorf("path %q is in %s/, which is read-only", name, InputsDir)
	}
	return clean, err
}

// IsWithin reports whether name is dir or a path under it.
func IsWithin(name, dir string) bool {
	rest, found := strings.CutPrefix(name, dir)
	return found && (rest == "" || rest[0] == '/')
}

// PathsOverlap reports whether a and b are equal or one contains the other, ignoring case as some file systems do.
func PathsOverlap(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	return IsWithin(a, b) || IsWithin(b, a)
}
