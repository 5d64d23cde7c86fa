// Package credentials recognises credentials in the user's files, and masks them in text for a model.
//
//	secrets, err := credentials.Find(ctx, "settings.py", content)
//	masker := credentials.NewMasker(credentials.Inventory{Secrets: secrets}, key)
//	text = masker.Mask(ctx, text)
//
// The rules are those of Betterleaks. They run offline, and are loaded on first use.
package credentials

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/betterleaks/betterleaks/v2/config"
	"github.com/betterleaks/betterleaks/v2/scan"
	"github.com/betterleaks/betterleaks/v2/sources"
	"github.com/betterleaks/betterleaks/v2/sources/prefilter"
)

const (
	// decodeDepth is how many layers of base64, hex or percent encoding the scanner removes.
	decodeDepth = 1
	// maxPrefixLength bounds [Secret.Prefix], in bytes.
	maxPrefixLength = 24
)

// keyLinePattern matches the encoded data on one line of a multi-line key. It also matches escaped line breaks and PEM
// delimiters, in capture group 1, so that the caller can skip them.
var keyLinePattern = regexp.MustCompile(`(\\[nr]|-----[A-Z0-9 ]+-----)|[A-Za-z0-9/][\w+/=-]{15,}`)

// Secret is a credential, or one line of a multi-line credential.
type Secret struct {
	Value string `json:"value"`
	// Prefix is the text before Value, set if Value could be an ordinary word. Value is then masked only after Prefix.
	Prefix string `json:"prefix,omitempty"`
}

// span is a half-open range of bytes.
type span struct{ start, end int }

// These load embedded rules. A panic is possible only after a module upgrade, and the tests would catch it.
var (
	loadRules = sync.OnceValue(func() *config.Config {
		rules, err := config.Default()
		if err != nil {
			panic(fmt.Errorf("load the credential rules: %w", err))
		}
		return rules
	})
	loadScanner = sync.OnceValue(func() *scan.Scanner {
		// Ignore "gitleaks:allow" comments: they permit committing a value, not sending it to a provider.
		scanner, err := scan.New(loadRules(), scan.WithAllowSignatures(), scan.WithMaxDecodeDepth(decodeDepth))
		if err != nil {
			panic(fmt.Errorf("compile the credential rules: %w", err))
		}
		return scanner
	})
	loadPrefilter = sync.OnceValue(func() sources.PrefilterFunc {
		matches, err := prefilter.Compile(loadRules().PrefilterExpr, prefilter.Options{})
		if err != nil {
			panic(fmt.Errorf("compile the credential prefilter: %w", err))
		}
		return matches
	})
)

// isPrefiltered reports whether the rules skip the file at path, such as a lock file or vendored code.
func isPrefiltered(path string) bool {
	return loadPrefilter()(map[string]string{sources.AttrPath: path})
}

// Find returns the secrets in a file's content. path is slash-separated, and may be empty.
func Find(ctx context.Context, path, content string) ([]Secret, error) {
	spans, err := scanText(ctx, path, content)
	if err != nil {
		return nil, err
	}
	if path != "" && IsCredentialFile(path) {
		spans = append(spans, listValueSpans(content)...)
	}
	var secrets []Secret
	for _, secretSpan := range spans {
		secrets = append(secrets, newSecret(content, secretSpan))
	}
	return secrets, nil
}

// scanText returns the spans that the rules match. No span has a line break, because diffs, grep and head
// separate the lines of a key.
func scanText(ctx context.Context, path, text string) ([]span, error) {
	matches, err := loadScanner().ScanSpans(ctx, sources.Fragment{Raw: text, Attributes: map[string]string{sources.AttrPath: path}})
	if err != nil {
		return nil, fmt.Errorf("scan %q for credentials: %w", path, err)
	}
	var spans []span
	for _, match := range matches {
		value := text[match.Start:match.End]
		if !strings.Contains(value, "\n") && !strings.HasPrefix(value, "-----") {
			spans = append(spans, span{match.Start, match.End})
			continue
		}
		for _, indexes := range keyLinePattern.FindAllStringSubmatchIndex(value, -1) {
			isData := indexes[2] < 0
			if isData && isDistinctive(value[indexes[0]:indexes[1]]) {
				spans = append(spans, span{match.Start + indexes[0], match.Start + indexes[1]})
			}
		}
	}
	return spans, nil
}

func newSecret(content string, secretSpan span) Secret {
	// Cloned, so that a Secret does not keep the whole file in memory.
	secret := Secret{Value: strings.Clone(content[secretSpan.start:secretSpan.end])}
	if isDistinctive(secret.Value) {
		return secret
	}
	prefix := content[max(secretSpan.start-maxPrefixLength, 0):secretSpan.start]
	prefix = prefix[strings.LastIndexByte(prefix, '\n')+1:]
	// Indentation and diff markers differ between a file and the output that quotes it.
	secret.Prefix = strings.Clone(strings.TrimLeft(strings.ToValidUTF8(prefix, ""), "+- \t"))
	return secret
}

// isDistinctive reports whether value is unlikely to occur in a text by chance.
func isDistinctive(value string) bool {
	const minLength, minAlphanumericLength = 32, 10
	hasLetterAndDigit := strings.ContainsFunc(value, unicode.IsLetter) && strings.ContainsFunc(value, unicode.IsDigit)
	return len(value) >= minLength || len(value) >= minAlphanumericLength && hasLetterAndDigit
}
