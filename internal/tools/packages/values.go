package packages

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

var exactVersionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`)

// areExactVersions reports whether each specifier ends in separator and a complete semantic version.
func areExactVersions(specifiers []string, separator string) bool {
	return !slices.ContainsFunc(specifiers, func(specifier string) bool {
		index := strings.LastIndex(specifier, separator)
		return index < 0 || !exactVersionPattern.MatchString(specifier[index+len(separator):])
	})
}

// getTable returns the table at keys in a decoded JSON, TOML or YAML document, or nil.
func getTable(document any, keys ...string) map[string]any {
	table, _ := document.(map[string]any)
	for _, key := range keys {
		table, _ = table[key].(map[string]any)
	}
	return table
}

// getString returns value if it is a string, or else "".
func getString(value any) string {
	text, _ := value.(string)
	return text
}

// getList returns value if it is a list, or else nil.
func getList(value any) []any {
	list, _ := value.([]any)
	return list
}

// getStrings returns the strings in the list value.
func getStrings(value any) (texts []string) {
	for _, item := range getList(value) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func trimByteOrderMark(content []byte) []byte { return bytes.TrimPrefix(content, []byte("\ufeff")) }
