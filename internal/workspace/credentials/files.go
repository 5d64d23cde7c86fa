package credentials

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// minValueLength is the length below which a value in a credential file, such as a port or "true", is not masked.
const minValueLength = 6

var (
	// fileGlobs match the files in which a credential may have any format. The scanner's rules match known formats, so they
	// would miss such a value.
	fileGlobs = []string{
		".env", ".env.*", "*.env", ".envrc", ".netrc", "_netrc", ".pgpass", ".git-credentials", ".pypirc",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".ssh/*", ".aws/credentials",
	}
	// publicSuffixes identify a template or a public key, which is not a credential file even if it matches fileGlobs.
	publicSuffixes = []string{".example", ".sample", ".template", ".dist", ".pub"}

	// valuePattern captures the value of a NAME=VALUE line, or else the whole line, except for comments and headings.
	valuePattern = regexp.MustCompile(`(?m)^[ \t]*(?:#?[ \t]*(?:export[ \t]+)?[\w.-]{1,64}[ \t]*=[ \t]*(?:"([^"\r\n]*)"|'([^'\r\n]*)'|([^\r\n]*?))(?:[ \t]+#.*)?|([^\s#\[-][^\r\n]*?))[ \t\r]*$`)

	// loadPathRules returns the rules that match a file by its path alone.
	loadPathRules = sync.OnceValue(func() (patterns []*regexp.Regexp) {
		for _, rule := range loadRules().Rules {
			if rule.Regex == "" && rule.Path != "" {
				patterns = append(patterns, regexp.MustCompile(rule.Path))
			}
		}
		return patterns
	})
)

// IsCredentialFile reports whether the file at the slash-separated filePath exists to hold credentials.
func IsCredentialFile(filePath string) bool {
	filePath = strings.ToLower(filePath)
	if slices.Contains(publicSuffixes, path.Ext(filePath)) {
		return false
	}
	name := path.Base(filePath)
	nameWithParent := path.Base(path.Dir(filePath)) + "/" + name
	for _, pattern := range fileGlobs {
		candidate := name
		if strings.Contains(pattern, "/") {
			candidate = nameWithParent
		}
		if matches, _ := path.Match(pattern, candidate); matches { // the patterns are valid
			return true
		}
	}
	return slices.ContainsFunc(loadPathRules(), func(rule *regexp.Regexp) bool { return rule.MatchString(filePath) })
}

// ListFileGlobs returns patterns for the last elements of the paths of credential files and key files.
func ListFileGlobs() []string { return append(slices.Clone(fileGlobs), "*.pem", "*.key") }

// listValueSpans returns the spans of the values in the content of a credential file.
func listValueSpans(content string) (spans []span) {
	for _, indexes := range valuePattern.FindAllStringSubmatchIndex(content, -1) {
		for group := range slices.Chunk(indexes[2:], 2) {
			if group[1]-group[0] >= minValueLength {
				spans = append(spans, span{group[0], group[1]})
			}
		}
	}
	return spans
}
