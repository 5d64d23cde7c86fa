// Package rawjson inspects and normalises JSON text without decoding it.
package rawjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// IsSet reports whether raw holds a value other than null, false, zero or an empty string, array or object.
func IsSet(raw json.RawMessage) bool {
	switch string(raw) {
	case "", "null", "{}", "[]", `""`, "false", "0":
		return false
	}
	return true
}

var htmlUnescaper = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&", `\u2028`, "\u2028", `\u2029`, "\u2029")

// Canonicalize undoes the escaping that encoding/json applies to raw JSON, so that a message is sent
// with the same bytes before and after storage. Invalid JSON is returned unchanged.
func Canonicalize(raw json.RawMessage) json.RawMessage {
	var compact bytes.Buffer
	if len(raw) == 0 || json.Compact(&compact, raw) != nil {
		return raw
	}
	if !bytes.Contains(raw, []byte(`\u`)) {
		return compact.Bytes()
	}
	return json.RawMessage(htmlUnescaper.Replace(compact.String()))
}

// CutValue returns the object or array at the start of text and its length in text, or 0 if it never closes.
// It repairs the two unambiguous syntax errors: trailing commas and raw control characters in strings.
func CutValue(text string) (repaired []byte, length int) {
	var scanner Scanner
	for i := range len(text) {
		c := text[i]
		switch {
		case scanner.InString && !scanner.escaped && c < ' ':
			repaired = fmt.Appendf(repaired, `\u%04x`, c)
			continue
		case !scanner.InString && (c == '}' || c == ']'):
			repaired = bytes.TrimSuffix(bytes.TrimRight(repaired, " \t\r\n"), []byte(","))
		}
		repaired = append(repaired, c)
		scanner.Scan(text[i : i+1])
		if scanner.depth == 0 {
			return repaired, i + 1
		}
	}
	return nil, 0
}

// Scanner tracks the brackets and strings of JSON text that arrives in fragments.
type Scanner struct {
	InString        bool
	depth           int
	opened, escaped bool
}

// Scan advances over fragment.
func (s *Scanner) Scan(fragment string) {
	for i := range len(fragment) {
		switch c := fragment[i]; {
		case s.escaped:
			s.escaped = false
		case c == '"':
			s.InString = !s.InString
		case s.InString:
			s.escaped = c == '\\'
		case c == '{' || c == '[':
			s.depth++
			s.opened = true
		case c == '}' || c == ']':
			s.depth--
		}
	}
}

// IsClosed reports whether an object or array has been opened and closed again.
func (s *Scanner) IsClosed() bool { return s.opened && s.depth == 0 }
