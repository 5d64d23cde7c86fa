package formats

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/convert"
)

// Above these limits a file is accepted without being parsed.
const (
	maxParsedSize = convert.MaxUntrustedTextSize
	// maxTreeSize applies to the parsers that build a tree in memory.
	maxTreeSize = 1 << 20
	// maxTOMLSize is lower because the parser's time is quadratic in the number of keys.
	maxTOMLSize = 256 << 10
	maxXMLDepth = 10000
)

// configurationPattern matches the paths of files that select the defaults if they are empty, such as rustfmt.toml.
var configurationPattern = regexp.MustCompile(`(?i)\.toml$|(conf|settings|values|override|(^|/)\.).*\.ya?ml$`)

// A parser returns the first syntax error in text, which is UTF-8 without a byte-order mark.
type parser func(name, text string) error

// newTextValidator returns a validator that decodes a file and rejects an empty one. parse may be nil.
func newTextValidator(parse parser) validator {
	return func(ctx context.Context, name string, content []byte) error {
		if len(content) > maxParsedSize {
			return nil
		}
		if mediaType := detectMediaType(content); mediaType == "application/pdf" || mediaType == "application/zip" {
			return newOtherContentError(content)
		}
		text, err := ExtractText(ctx, "", content)
		switch {
		case i18n.AttachBinary.Is(err): // may be UTF-32, or UTF-16 without a byte-order mark
			return nil
		case i18n.AttachUnknownFormat.Is(err):
			return newOtherContentError(content)
		case err != nil:
			return err
		case strings.TrimSpace(text) == "" && !configurationPattern.MatchString(name):
			return i18n.AttachEmpty.Err()
		case parse == nil:
			return nil
		}
		err = parse(name, text)
		// A wrongly guessed multi-byte encoding can consume a delimiter, so the ASCII characters alone get a second attempt.
		if err != nil && !utf8.Valid(content) && parse(name, strings.ToValidUTF8(string(content), "x")) == nil {
			return nil
		}
		return err
	}
}

// templatePattern matches the syntax of Go, Jinja, ERB, PHP, Maven and envsubst templates. It excludes the ${{ }} of GitHub
// Actions, whose files must parse as they are.
var templatePattern = regexp.MustCompile(`(^|[^$])\{\{|\{%|<%|<\?php|<#|[:=-] +(@[\w.-]+@|%[\w.-]+%)|(?m:(^|[=\[,])[ \t]*\$\{\w)`)

// allowTemplates accepts a template, which has to parse only after it is rendered.
func allowTemplates(parse parser) parser {
	return func(name, text string) error {
		if err := parse(name, text); err != nil && !templatePattern.MatchString(text) {
			return err
		}
		return nil
	}
}

// parseYAML decodes to nodes, so that custom tags are accepted and aliases are not expanded.
func parseYAML(_, text string) error {
	if len(text) > maxTreeSize || parseStrictJSON(text, 0) == nil { // the library rejects JSON's surrogate pairs
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		err := decoder.Decode(new(yaml.Node))
		if err == nil {
			continue
		}
		// The library supports neither the %YAML 1.2 directive nor unlimited nesting.
		if errors.Is(err, io.EOF) || strings.Contains(err.Error(), "incompatible YAML document") || isDepthLimit(err) {
			return nil
		}
		return err
	}
}

func isDepthLimit(err error) bool { return strings.Contains(err.Error(), "exceeded max depth") }

func parseTOML(_, text string) error {
	if len(text) > maxTOMLSize {
		return nil
	}
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if syntaxErr, hasPosition := errors.AsType[*toml.DecodeError](err); hasPosition {
		line, _ := syntaxErr.Position()
		return i18n.FormatSyntaxError.Err(line, summarizeError(err))
	}
	return err
}

var entityPattern = regexp.MustCompile(`&([\pL_][\pL\d_.:-]*);`)

func parseXML(name, text string) error {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil } // text is decoded already
	if strings.Contains(text, "<!DOCTYPE") {                                                         // a DTD, which may be external, can define any entity
		decoder.Entity = map[string]string{}
		for _, match := range entityPattern.FindAllStringSubmatch(text, maxTreeSize) {
			decoder.Entity[match[1]] = ""
		}
	}
	var roots []string
	for depth := 0; depth <= maxXMLDepth; {
		token, err := decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			if depth == 0 {
				roots = append(roots, token.Name.Local)
			}
			depth++
		case xml.EndElement:
			depth--
		case xml.CharData:
			if depth == 0 && strings.TrimSpace(string(token)) != "" {
				return i18n.FormatRootElement.Err()
			}
		}
		_, isSyntaxError := errors.AsType[*xml.SyntaxError](err)
		switch isEOF := errors.Is(err, io.EOF); {
		case isSyntaxError:
			return err
		case len(roots) > 1, isEOF && roots == nil:
			return i18n.FormatRootElement.Err()
		case isEOF && getExtension(name) == ".svg" && roots[0] != "svg":
			return i18n.FormatUnexpectedRoot.Err(roots[0], "svg")
		case err != nil: // the end, or XML 1.1, which the library does not support
			return nil
		}
	}
	return nil
}

// parseCSV finds an unclosed quote. encoding/csv cannot: it either rejects a bare quote, as in 5" disk, or accepts both.
func parseCSV(_, text string) error {
	if strings.Contains(text, `\"`) { // the dialect may escape quotes with a backslash
		return nil
	}
	fieldBoundaries := detectDelimiter(text) + "\r\n"
	isBoundary := func(index int) bool {
		return index < 0 || index >= len(text) || strings.IndexByte(fieldBoundaries, text[index]) >= 0
	}
	for start := 0; start < len(text); start++ {
		if text[start] != '"' || !isBoundary(start-1) {
			continue
		}
		end := findClosingQuote(text, start)
		// If a field spans lines and its last quote is inside another field, that quote opens the other field.
		if end < 0 || strings.Contains(text[start:end], "\n") && isBoundary(end-1) && !isBoundary(end+1) && !strings.ContainsAny(text[end+1:end+2], " ,;\t|") {
			return i18n.FormatUnclosedQuote.Err(getLineNumber(text, start))
		}
		start = end
	}
	return nil
}

// findClosingQuote returns the index of the quote that closes the one at start, or -1.
func findClosingQuote(text string, start int) int {
	for i := start + 1; i < len(text); i++ {
		if strings.HasPrefix(text[i:], `""`) {
			i++
		} else if text[i] == '"' {
			return i
		}
	}
	return -1
}

// detectDelimiter returns the most frequent delimiter of the first line, outside quotes.
func detectDelimiter(text string) string {
	header, _, _ := strings.Cut(text, "\n")
	counts, isQuoted, delimiter := map[rune]int{}, false, ','
	for _, character := range header {
		isQuoted = isQuoted != (character == '"')
		if isQuoted || !strings.ContainsRune(",;\t|", character) {
			continue
		}
		counts[character]++
		if counts[character] > counts[delimiter] {
			delimiter = character
		}
	}
	return string(delimiter)
}

func getLineNumber(text string, offset int) int {
	return strings.Count(text[:min(max(offset, 0), len(text))], "\n") + 1
}
