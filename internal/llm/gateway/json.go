package gateway

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"
)

// maxJSONValues bounds the memory of a parsed request, in which a value is much larger than its JSON text.
const maxJSONValues = 1 << 20

// object is a JSON object that keeps the order of its members, on which schemas and prompt caches depend.
type object struct{ members []member }

// member has a value of type *object, []any, string, or jsontext.Value for a number, a boolean or null.
type member struct {
	name  string
	value any
}

// get returns the value of the member name. It returns nil if o is nil, or the member is absent or null.
func (o *object) get(name string) any {
	if o == nil {
		return nil
	}
	for _, m := range o.members {
		if m.name == name && !isLiteral(m.value, "null") {
			return m.value
		}
	}
	return nil
}

// getString returns the member name, or "" if it is not a string.
func (o *object) getString(name string) string {
	text, _ := o.get(name).(string)
	return text
}

// getObject returns the member name, or nil if it is not an object.
func (o *object) getObject(name string) *object { return asObject(o.get(name)) }

// set replaces the value of an existing member.
func (o *object) set(name string, value any) {
	index := slices.IndexFunc(o.members, func(m member) bool { return m.name == name })
	o.members[index].value = value
}

// retain deletes the members whose names do not satisfy isRetained.
func (o *object) retain(isRetained func(name string) bool) {
	o.members = slices.DeleteFunc(o.members, func(m member) bool { return !isRetained(m.name) })
}

func asObject(value any) *object {
	o, _ := value.(*object)
	return o
}

func isLiteral(value any, text string) bool {
	literal, ok := value.(jsontext.Value)
	return ok && string(literal) == text
}

// parseObject rejects duplicate names, which providers resolve in different ways. It replaces invalid Unicode, because
// JavaScript programs send half of a surrogate pair when they truncate text.
func parseObject(data []byte) (*object, error) {
	p := parser{decoder: jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))}
	value, err := p.parseValue()
	if err != nil {
		return nil, err
	}
	if _, err := p.decoder.ReadToken(); !errors.Is(err, io.EOF) || asObject(value) == nil {
		return nil, errors.New("expected exactly one object")
	}
	return asObject(value), nil
}

type parser struct {
	decoder    *jsontext.Decoder
	valueCount int
}

func (p *parser) parseValue() (any, error) {
	p.valueCount++
	if p.valueCount > maxJSONValues {
		return nil, fmt.Errorf("it has more than %d values", maxJSONValues)
	}
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return p.parseMembers()
	case '[':
		return p.parseElements()
	case '"':
		return token.String(), nil
	}
	return jsontext.Value(token.String()), nil
}

func (p *parser) parseMembers() (*object, error) {
	parsed := &object{}
	for {
		token, err := p.decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return parsed, err
		}
		name := token.String()
		value, err := p.parseValue()
		if err != nil {
			return nil, err
		}
		parsed.members = append(parsed.members, member{name, value})
	}
}

func (p *parser) parseElements() (elements []any, err error) {
	for p.decoder.PeekKind() != ']' {
		value, err := p.parseValue()
		if err != nil {
			return nil, err
		}
		elements = append(elements, value)
	}
	_, err = p.decoder.ReadToken()
	return elements, err
}

// appendJSON appends the encoding of a member's value to buffer.
func appendJSON(buffer []byte, value any) json.RawMessage {
	switch value := value.(type) {
	case *object:
		buffer = append(buffer, '{')
		for i, m := range value.members {
			if i > 0 {
				buffer = append(buffer, ',')
			}
			buffer = append(appendJSON(buffer, m.name), ':')
			buffer = appendJSON(buffer, m.value)
		}
		return append(buffer, '}')
	case []any:
		buffer = append(buffer, '[')
		for i, element := range value {
			if i > 0 {
				buffer = append(buffer, ',')
			}
			buffer = appendJSON(buffer, element)
		}
		return append(buffer, ']')
	case string:
		buffer, _ = jsontext.AppendQuote(buffer, value) // it reports invalid UTF-8 after replacing it
		return buffer
	}
	return append(buffer, value.(jsontext.Value)...)
}
