// Package strictyaml reads and writes the YAML files that users share: the JSON data model, with no aliases, using a type's
// JSON tags.
package strictyaml

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"sansheng/internal/i18n"
)

// maxDepth is far above the depth of any valid file. The parser is quadratic in depth.
const maxDepth = 64

// Decode parses source into value. It rejects an unknown key, and reports its line.
func Decode(source []byte, value any) error {
	depth := 0
	for _, t := range lexer.Tokenize(string(source)) {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		// A few aliases can expand to gigabytes.
		if t.Type == token.AliasType || depth > maxDepth || t.Type == token.SequenceEntryType && t.Position.Column > 4*maxDepth {
			return i18n.YAMLNotPlain.Invalid(t.Position.Line)
		}
	}
	if err := yaml.UnmarshalWithOptions(source, value, yaml.Strict()); err != nil {
		return errors.New(yaml.FormatError(err, false, false))
	}
	return nil
}

// Encode writes multi-line strings as literal blocks, which read well in a diff. If the YAML would not round-trip exactly it
// writes JSON, which is valid YAML.
func Encode[T any](value T) ([]byte, error) {
	jsonData, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return nil, err
	}
	var tree any
	if yaml.UnmarshalWithOptions(jsonData, &tree, yaml.UseOrderedMap()) == nil {
		var actual, expected T
		yamlData, err := yaml.MarshalWithOptions(tree, yaml.UseLiteralStyleIfMultiline(true), yaml.IndentSequence(true))
		if err == nil && Decode(yamlData, &actual) == nil && json.Unmarshal(jsonData, &expected) == nil && reflect.DeepEqual(actual, expected) {
			return yamlData, nil
		}
	}
	return append(bytes.TrimSpace(jsonData), '\n'), nil
}
