// Package protect matches workspace paths against the user's protected globs.
//
// The syntax is that of .gitignore, so a directory covers all files under it, and a glob with no inner slash matches at any
// depth. The differences are: braces expand as in Bash, a backslash is a path separator, "./" anchors a glob at the root,
// brackets also match themselves, "#" starts no comment, and "!" is rejected.
package protect

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/git-pkgs/gitignore"
	"golang.org/x/text/unicode/norm"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

const (
	// MaxGlobBytes limits the length of one glob.
	MaxGlobBytes = 16 << 10
	// maxPatternCount limits the patterns of all globs after brace expansion, which is exponential.
	maxPatternCount = 1000
	// maxQuotedBytes limits how much of a glob an error quotes.
	maxQuotedBytes = 200
)

// Matcher reports whether a path is protected. It is safe for concurrent use.
type Matcher struct{ rules *gitignore.Matcher }

// Compile returns the matcher of the union of globs. An error is Invalid and names the glob.
func Compile(globs []string) (*Matcher, error) {
	matcher := &Matcher{rules: gitignore.New("")} // an empty root reads no file
	patternCount := 0
	for _, glob := range globs {
		quoted := textutil.Truncate(glob, maxQuotedBytes)
		if err := validateGlob(glob, quoted); err != nil {
			return nil, err
		}
		word := &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: NormalizeGlob(glob)}}}
		syntax.SplitBraces(word)
		for alternative, err := range expand.BracesSeq(nil, word) {
			patternCount++
			if err != nil || patternCount > maxPatternCount {
				return nil, i18n.GlobExpansionSize.Invalid(quoted, maxPatternCount)
			}
			if err := matcher.addPattern(alternative.Lit(), quoted); err != nil {
				return nil, err
			}
		}
	}
	return matcher, nil
}

// Matches reports whether the file at path, a clean workspace path, is protected. A nil Matcher matches nothing.
func (m *Matcher) Matches(path string) bool {
	return m != nil && m.rules.MatchPath(norm.NFC.String(path), false)
}

// NormalizeGlob returns glob without surrounding white space, in NFC, and with slashes as separators.
func NormalizeGlob(glob string) string {
	return norm.NFC.String(strings.ReplaceAll(strings.TrimSpace(glob), `\`, "/"))
}

func validateGlob(glob, quoted string) error {
	trimmed := strings.TrimSpace(glob)
	switch {
	case len(glob) > MaxGlobBytes:
		return i18n.GlobTooLong.Invalid(quoted, MaxGlobBytes)
	case !utf8.ValidString(trimmed) || strings.ContainsFunc(trimmed, unicode.IsControl):
		return i18n.GlobNotText.Invalid(quoted)
	case strings.HasPrefix(trimmed, "!"):
		return i18n.GlobNegated.Invalid(quoted)
	}
	return nil
}

// addPattern adds one brace-free pattern. quoted identifies its glob in errors.
func (m *Matcher) addPattern(pattern, quoted string) error {
	pattern = strings.TrimSpace(pattern)
	if pattern == "" {
		return i18n.EmptyGlob.Invalid()
	}
	if slices.Contains(strings.Split(pattern, "/"), "..") {
		return i18n.GlobOutside.Invalid(quoted)
	}
	// A trailing slash is dropped, so that "tests/" also covers a symbolic link or a file that replaces the directory.
	rule := path.Clean("/" + pattern)
	if rule == "/" {
		rule = "**"
	} else if !strings.Contains(strings.TrimRight(pattern, "/"), "/") {
		rule = "**" + rule
	}
	m.rules.AddPatterns([]byte(rule), "")
	if problems := m.rules.Errors(); len(problems) > 0 {
		return i18n.GlobSyntax.Invalid(quoted, problems[0].Message)
	}
	if strings.Contains(rule, "[") { // web frameworks use literal names such as app/[id]/page.tsx
		m.rules.AddPatterns([]byte(strings.ReplaceAll(rule, "[", `\[`)), "")
	}
	return nil
}
