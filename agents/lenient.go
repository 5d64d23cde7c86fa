package agents

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// These types decode an unambiguous value, whichever JSON type a model has used for it.

// lenientString is a string. A number, an array or an object is decoded as its JSON text.
type lenientString string

func (s *lenientString) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		var compact bytes.Buffer
		if err := json.Compact(&compact, data); err != nil {
			return err
		}
		text = compact.String()
	}
	*s = lenientString(strings.TrimSpace(text))
	return nil
}

func (s lenientString) toLower() string { return strings.ToLower(string(s)) }

// lenientList is an array of strings, or a single string. Empty strings are dropped.
type lenientList []string

func (l *lenientList) UnmarshalJSON(data []byte) error {
	var items []lenientString
	if data[0] != '[' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	err := json.Unmarshal(data, &items)
	*l = nil
	for _, item := range items {
		if item != "" {
			*l = append(*l, string(item))
		}
	}
	return err
}

// lenientBool is true or false, with or without quotes.
type lenientBool bool

func (b *lenientBool) UnmarshalJSON(data []byte) error {
	literal := strings.ToLower(strings.Trim(string(data), `"`))
	if literal != "true" && literal != "false" {
		return fmt.Errorf("a point of the checklist must be true or false, not %.40s", data)
	}
	*b = literal == "true"
	return nil
}
