package skillagent

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const declaration = `command: ./count
timeout: 5s
input: {type: object, properties: {text: {type: string}}, required: [text]}
output: {type: object, properties: {n: {type: integer}}, required: [n]}
`

func TestValidateInputAndOutput(t *testing.T) {
	spec, err := Parse("count", []byte(declaration))
	require.NoError(t, err)
	require.Equal(t, 5*time.Second, spec.Timeout)
	require.NoError(t, spec.ValidateInput([]byte(`{"text": "茶"}`)))
	require.ErrorContains(t, spec.ValidateInput([]byte(`{"text": 1}`)), "text")

	result, err := spec.ValidateOutput("{\"n\": 1}\n")
	require.NoError(t, err)
	require.JSONEq(t, `{"n": 1}`, result)
	for _, stdout := range []string{`{"n": "one"}`, `{}`, `done`, `{"n": 1} {"n": 2}`} {
		_, err := spec.ValidateOutput(stdout)
		require.Error(t, err, stdout)
	}
}

func TestParseRejectsInvalidDeclaration(t *testing.T) {
	for cause, source := range map[string]string{
		"command must not be empty": strings.Replace(declaration, "./count", `""`, 1),
		`unknown field "comand"`:    strings.Replace(declaration, "command", "comand", 1),
		"timeout must be":           strings.Replace(declaration, "5s", "2h", 1),
		"output must be":            strings.Split(declaration, "output")[0],
		"$ref":                      strings.Replace(declaration, "{type: string}", `{$ref: "#"}`, 1),
		"line 2 has an alias":       "input: &a {type: object}\noutput: *a\ncommand: x",
		"nested too deeply":         "input: " + strings.Repeat("[", 10000),
	} {
		_, err := Parse("count", []byte(source))
		require.ErrorContains(t, err, cause)
	}
	_, err := Parse("计数", []byte(declaration))
	require.ErrorContains(t, err, "ASCII")
}
