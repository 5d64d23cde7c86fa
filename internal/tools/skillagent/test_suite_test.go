package skillagent_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/tools/skillagent"
)

func FuzzParseTestSuite(f *testing.F) {
	spec, err := skillagent.Parse("count", []byte("command: sh main.sh\ninput: {type: object, required: [text]}\noutput: {type: object}\n"))
	require.NoError(f, err)
	f.Add("{script: main.sh, command: sh test.sh, examples: [{input: {text: a}, output: {count: 1}}]}")
	f.Add("{script: main.sh, command: sh test.sh, examples: [{input: {text: .nan}, output: {}}]}")
	f.Add("{script: main.sh, command: sh test.sh, examples: [{output: {}}]}")
	f.Fuzz(func(t *testing.T, source string) {
		suite, err := skillagent.ParseTestSuite([]byte(source), spec)
		if err != nil {
			return
		}
		require.NotEmpty(t, suite.Examples)
		for _, example := range suite.Examples {
			require.NoError(t, spec.ValidateInput(example.EncodeInput()))
			require.Error(t, example.CompareOutput("[]"))
		}
	})
}
