package llm_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/llm"
)

type verdict struct {
	OK   *bool  `json:"ok"`
	Note string `json:"note"`
}

func checkVerdict(v *verdict) error {
	if v.OK == nil {
		return errors.New("ok is required")
	}
	return nil
}

var validReplies = []string{
	"\ufeff" + `{"ok":true}`,
	`<think>perhaps {"ok":false}</think>{"ok":true}`,
	"it's \"odd {\"ok\":false\n</think>\n{\"ok\":true}",
	"```json\n{\"ok\":true}\n```\nNote: see {x}",
	`Use { with care. He said "yes": {"ok":true}`,
	`The form is {"ok": ...}, so: {"ok":true}`,
	`Given {"path":"a"}, I say {"ok":true}. Again: { "ok": true }`,
	"{\"note\":\"a\nb </think> }\",\"ok\":true,\n}",
	`[{"ok":true}]`,
}

var invalidReplies = map[string]string{
	"yes":                                         "no JSON object",
	`<think>{"ok":true}`:                          "no JSON object",
	`{"结论":"通过"}`:                                 "ok is required",
	`{"result":{"ok":true}}`:                      "ok is required",
	`{"ok":"yes"}`:                                `"ok" must be true or false`,
	`{"steps":[{"ok":true},{"ok":`:                "cut off",
	`[{"ok":true},`:                               "cut off",
	`{"ok":true} or rather {"ok":fal`:             "cut off",
	`{result: {"ok":true}}`:                       "not valid",
	`{"ok":true} {"ok":false}`:                    "differ",
	`Not {"ok":true} but {"ok":false,"n":"a"b""}`: "differ",
	`{"ok":false,"OK":true}`:                      "twice",
}

func TestExtract(t *testing.T) {
	for _, text := range validReplies {
		actual, err := llm.Extract(text, checkVerdict)
		require.NoError(t, err, text)
		require.True(t, *actual.OK, text)
	}
	for text, expected := range invalidReplies {
		actual, err := llm.Extract(text, checkVerdict)
		require.ErrorContains(t, err, expected, text)
		require.Zero(t, actual)
	}
}

func TestExtractRejectsTruncatedJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		note := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"</think>", "{", "}", `"`, `\`, "`", "\n", ",]", "准", `{"ok":false}`})).Draw(t, "note"), "")
		raw, err := json.Marshal(map[string]any{"inner": verdict{OK: new(false)}, "note": note, "ok": true})
		require.NoError(t, err)
		text := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(raw))
		actual, err := llm.Extract("Here: "+text, checkVerdict)
		require.NoError(t, err)
		require.Equal(t, verdict{new(true), note}, actual)
		_, err = llm.Extract(text[:rapid.IntRange(0, len(text)-1).Draw(t, "cut")], checkVerdict)
		require.Error(t, err)
	})
}

func FuzzExtract(f *testing.F) {
	for _, text := range validReplies {
		f.Add(text)
	}
	for text := range invalidReplies {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		actual, err := llm.Extract(text, checkVerdict)
		require.Equal(t, err == nil, actual.OK != nil)
		var complete verdict
		if err == nil && json.Unmarshal([]byte(text), &complete) == nil {
			require.Equal(t, complete, actual)
		}
	})
}

func BenchmarkExtract(b *testing.B) {
	for _, unit := range []string{"{", `{"a":`, "{}", "{a ", "[ ", `[{}] `, "`</think>`", "<think></think>"} {
		b.Run(unit, func(b *testing.B) {
			text := strings.Repeat(unit, 1<<20/len(unit))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, err := llm.Extract(text, checkVerdict)
				require.Error(b, err)
			}
		})
	}
}
