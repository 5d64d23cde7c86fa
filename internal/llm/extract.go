package llm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"sansheng/internal/llm/internal/rawjson"
)

var (
	// objectStartPattern also matches objects that are not valid JSON, so that their members are not mistaken for the answer.
	objectStartPattern = regexp.MustCompile(`^\{\s*(["'“}]|/[/*]|\w+\s*:|$)`)
	arrayStartPattern  = regexp.MustCompile(`^\[\s*\{`)
	placeholderPattern = regexp.MustCompile(`\.\.\.|…|:\s*<|"\s*\|\s*"`)

	errTruncatedJSON = errors.New("the JSON is cut off or its brackets and quotes do not match; send one complete JSON object")
	errAmbiguous     = errors.New("the reply holds JSON objects that differ; send exactly one")
)

// Extract finds the one JSON object in a model's reply that decodes as T and passes validate, which may be nil. It ignores
// surrounding reasoning, code fences and prose, and repairs trailing commas and raw line breaks in strings. It rejects
// truncated or ambiguous JSON. The error text is for the model. It takes linear time.
func Extract[T any](text string, validate func(*T) error) (T, error) {
	var zero T
	_, text = splitThink(text, true)
	candidates, err := findObjects(text)
	if err != nil {
		return zero, err
	}
	var (
		found         *T
		keys          []string
		malformed     [][]byte
		longestLength int
	)
	decodeErr := errors.New("the reply holds no JSON object; send exactly one")
	for _, raw := range candidates {
		value, names, err := decodeObject(raw, validate)
		switch {
		case err != nil:
			if len(raw) > longestLength {
				decodeErr, longestLength = err, len(raw)
			}
			if !json.Valid(raw) && !placeholderPattern.Match(raw) {
				malformed = append(malformed, raw)
			}
		case found != nil && !reflect.DeepEqual(found, value):
			return zero, errAmbiguous
		default:
			found, keys = value, names
		}
	}
	if found == nil {
		return zero, decodeErr
	}
	// A malformed object with the same first key may be the real answer, and the valid object only an example.
	for _, raw := range malformed {
		if len(keys) > 0 && len(keys[0]) < len(raw) && bytes.Contains(raw, []byte(`"`+keys[0]+`"`)) {
			return zero, errAmbiguous
		}
	}
	return *found, nil
}

// findObjects returns the outermost objects in text, valid or not.
func findObjects(text string) (found [][]byte, err error) {
	listEnd := 0
	for i := 0; i < len(text); i++ {
		rest := text[i:]
		switch {
		case rest[0] == '[' && i >= listEnd && arrayStartPattern.MatchString(rest):
			_, length := rawjson.CutValue(rest)
			if length == 0 {
				return nil, errTruncatedJSON
			}
			listEnd = i + length
		case rest[0] == '{' && objectStartPattern.MatchString(rest):
			raw, length := rawjson.CutValue(rest)
			if length == 0 {
				return nil, errTruncatedJSON
			}
			// An object that follows a key is a member of a parent whose opening brace is missing.
			if !strings.HasSuffix(strings.TrimRight(text[:i], whitespaceChars), `":`) || len(found) == 0 {
				found = append(found, raw)
			}
			i += length - 1
		}
	}
	return found, nil
}

func decodeObject[T any](raw []byte, validate func(*T) error) (value *T, keys []string, err error) {
	value = new(T)
	if err := json.Unmarshal(raw, value); err != nil {
		if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, nil, fmt.Errorf("the field %q must be %s, not a JSON %s", typeErr.Field, describeJSONType(typeErr.Type), typeErr.Value)
		}
		return nil, nil, fmt.Errorf("the JSON is not valid: %w", err)
	}
	// encoding/json accepts duplicate keys, uses the last, and ignores case.
	seen := map[string]json.RawMessage{}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	for _, _ = decoder.Token(); decoder.More(); {
		var member json.RawMessage
		token, _ := decoder.Token()
		key, _ := token.(string)
		if err := decoder.Decode(&member); err != nil {
			return nil, nil, fmt.Errorf("the JSON is not valid: %w", err)
		}
		if previous := seen[strings.ToLower(key)]; previous != nil && !bytes.Equal(previous, member) {
			return nil, nil, fmt.Errorf("the field %q is given twice; give it once", key)
		}
		seen[strings.ToLower(key)], keys = member, append(keys, key)
	}
	if validate != nil {
		err = validate(value)
	}
	return value, keys, err
}

func describeJSONType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
