package formats

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"

	"sansheng/internal/i18n"
)

// commentedJSONPattern matches the paths of configuration files whose programs accept comments and trailing commas.
var commentedJSONPattern = regexp.MustCompile(`(?i)(^|/)(\.[^/]+/.*|\.[^/]+|[^/]*(tsconfig|jsconfig|appsettings)[^/]*|(tsconfig|typescript-config)s?/[^/]+|` +
	`[^/]*[a-z.-]config|[^/]*settings|[^/]*-theme|launch|tasks|keybindings|keymap|extensions|argv|devcontainer(-feature)?|language-configuration|` +
	`deno|biome|turbo|nx|project|angular|rush|tslint|typedoc|tsdoc|api-extractor|cspell|renovate|wrangler|global|host|ocelot|manifest|pages|opencode)\.json$`)

// jsonTemplatePattern matches a template action at the position of a syntax error.
var jsonTemplatePattern = regexp.MustCompile(`^(\{\{[-\s.$#\w]|\{%|(?s:.)(\{\{[-\s.$#\w]|\{%|\$\{|<%))`)

func parseJSON(name, text string) error {
	err := parseStrictJSON(text, 0)
	if err == nil || !commentedJSONPattern.MatchString(name) {
		return err
	}
	if len(text) > maxTreeSize {
		return nil
	}
	_, err = hujson.Parse([]byte(text + "\n")) // a line comment must end in a newline
	return err
}

// parseStrictJSON parses one value. precedingLineCount is added to the line number in an error.
func parseStrictJSON(text string, precedingLineCount int) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	syntaxErr, isSyntaxError := errors.AsType[*json.SyntaxError](err)
	if !isSyntaxError {
		return err
	}
	offset := min(int(syntaxErr.Offset), len(text)) // the index after the invalid byte
	if isDepthLimit(err) || jsonTemplatePattern.MatchString(text[max(offset-2, 0):]) {
		return nil
	}
	return i18n.FormatSyntaxError.Err(precedingLineCount+getLineNumber(text, offset-1), summarizeError(err))
}

func parseJSONLines(_, text string) error {
	lineIndex := 0
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			if err := parseStrictJSON(strings.TrimSuffix(line, "\n"), lineIndex); err != nil {
				return err
			}
		}
		lineIndex++
	}
	return nil
}

func parseNotebook(_, text string) error {
	if err := parseStrictJSON(text, 0); err != nil {
		return err
	}
	var notebook struct {
		Version    *int       `json:"nbformat"`
		Cells      []struct{} `json:"cells"`
		Worksheets []struct{} `json:"worksheets"` // version 3 has these instead of cells
	}
	_ = json.Unmarshal([]byte(text), &notebook) // a field of the wrong type stays unset
	switch {
	case notebook.Cells == nil && notebook.Worksheets == nil:
		return i18n.FormatMissingField.Err("cells")
	case notebook.Version == nil:
		return i18n.FormatMissingField.Err("nbformat")
	case len(notebook.Cells)+len(notebook.Worksheets) == 0:
		return i18n.FormatNoContent.Err()
	}
	return nil
}
