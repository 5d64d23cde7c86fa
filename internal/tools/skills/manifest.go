package skills

import (
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// maxDescriptionBytes fits the format's limit of 1,024 characters in any script. A longer description is truncated, because
// every description is in every prompt.
const maxDescriptionBytes = 4096

// manifest holds the parsed fields of SKILL.md.
type manifest struct{ name, description, body string }

// ExtractBody returns the instructions in the content of a [ManifestFile], as UTF-8 and without the front matter.
func ExtractBody(data []byte) string {
	m, _ := parseManifest(data) // the manifest of a loaded skill is valid
	return m.body
}

var frontMatterPattern = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n(|.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\z)`)

func parseManifest(data []byte) (manifest, error) {
	data, err := config.DecodeText(data)
	if err != nil {
		return manifest{}, i18n.BadSettings.Invalid(ManifestFile, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	match := frontMatterPattern.FindStringSubmatch(text)
	if match == nil {
		return manifest{body: strings.TrimSpace(text)}, nil
	}
	return manifest{
		name: parseField(match[1], "name"), description: parseField(match[1], "description"),
		body: strings.TrimSpace(text[len(match[0]):]),
	}, nil
}

// parseField parses one key of the front matter in isolation, because published skills have syntax errors in other keys. A
// value that is not valid YAML, usually because it contains a colon, is used verbatim.
func parseField(frontMatter, key string) string {
	match := regexp.MustCompile(`(?im)^["']?` + key + `["']?[ \t]*:(.*(?:\n(?:[ \t].*|$))*)`).FindStringSubmatch(frontMatter)
	if match == nil {
		return ""
	}
	value := strings.TrimSpace(match[1])
	if strings.IndexAny(value, `"'|>`) == 0 {
		var parsed map[string]string
		if yaml.Unmarshal([]byte("value: "+textutil.Truncate(value, 8*maxDescriptionBytes)+"\n"), &parsed) == nil {
			value = parsed["value"]
		}
	} else if key == "name" {
		value, _, _ = strings.Cut(value, " #") // strips a YAML comment; in a description, " #" is more often text such as "PR #12"
	}
	return textutil.TruncateLine(value, maxDescriptionBytes)
}

var (
	namePattern             = regexp.MustCompile(`^[\pL\pN][\pL\pN_-]{0,63}$`)
	invalidNameCharsPattern = regexp.MustCompile(`[^\pL\pN_-]+`)
)

// slugify converts a title such as "Code Review" to a skill name.
func slugify(name string) string {
	return strings.Trim(invalidNameCharsPattern.ReplaceAllString(strings.ToLower(name), "-"), "-_")
}
