package llm_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
)

func TestNormalizeToolSchema(t *testing.T) {
	wrap := func(property string) string { return `{"type":"object","properties":{"a":` + property + `}}` }
	for name, c := range map[string]struct{ schema, expected string }{
		"empty":          {``, `{"type":"object","properties":{}}`},
		"const":          {wrap(`{"const":"x"}`), wrap(`{"type":"string","enum":["x"]}`)},
		"nullable type":  {wrap(`{"type":["string","null"],"enum":["x",null]}`), wrap(`{"type":"string","enum":["x"]}`)},
		"nullable anyOf": {wrap(`{"anyOf":[{"type":"integer"},{"type":"null"}],"description":"d"}`), wrap(`{"type":"integer","description":"d"}`)},
		"list of types":  {wrap(`{"type":["string","array"]}`), wrap(`{"anyOf":[{"type":"string"},{"type":"array","items":{}}]}`)},
		"oneOf":          {wrap(`{"oneOf":[{"const":1},{"type":"string"}]}`), wrap(`{"anyOf":[{"type":"number","enum":[1]},{"type":"string"}]}`)},
		"property named like a keyword": {
			`{"$schema":"x","additionalProperties":false,"properties":{"const":{"type":"string"}},"required":["const"]}`,
			`{"type":"object","properties":{"const":{"type":"string"}},"required":["const"]}`,
		},
		"recursive reference": {
			`{"properties":{"a":{"$ref":"#/$defs/n"}},"$defs":{"n":{"type":"object","properties":{"next":{"$ref":"#/$defs/n"}}}}}`,
			wrap(`{"type":"object","properties":{"next":{}}}`),
		},
		"alternatives at the root": {
			`{"oneOf":[{"properties":{"a":{"type":"string"}},"required":["a"]},{"properties":{"b":{"type":"string"}},"required":["b"]}]}`,
			`{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"string"}}}`,
		},
		"allOf": {
			`{"allOf":[{"properties":{"a":{"type":"string"}},"required":["a"]},{"properties":{"b":{"type":"string"}},"required":["b"]}]}`,
			`{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"string"}},"required":["a","b"]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			require.JSONEq(t, c.expected, string(llm.NormalizeToolSchema(json.RawMessage(c.schema))))
		})
	}
}
