package terminal

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

func newDialog(input string) SetupDialog {
	return SetupDialog{Printer: Printer{Output: io.Discard}, Input: bufio.NewReader(strings.NewReader(input))}
}

func TestAskCodingAgent(t *testing.T) {
	for input, expected := range map[string]string{"2\n": "qwen", "3\nother\ncodex\n": "codex", "\n1\n": "", "": ""} {
		require.Equal(t, expected, newDialog(input).AskCodingAgent(t.Context(), []string{"codex", "qwen"}), "%q", input)
	}
}

func TestAskRuling(t *testing.T) {
	vetoed := court.View{Rulings: []edict.Ruling{edict.RulingApprove, edict.RulingRedraft, edict.RulingAbandon}}
	questioned := court.View{Question: "Which language?", Rulings: []edict.Ruling{edict.RulingAnswer, edict.RulingAbandon}}
	for _, test := range []struct {
		name  string
		view  court.View
		input string
		// expectedRuling is empty if the ruling is postponed.
		expectedRuling edict.Ruling
		expectedText   string
	}{
		{"by number", vetoed, "1\n", edict.RulingApprove, ""},
		{"by name with text", vetoed, "REDRAFT use Go\n", edict.RulingRedraft, "use Go"},
		{"text on the next line", vetoed, "2\nuse Go\n", edict.RulingRedraft, "use Go"},
		{"invalid choice", vetoed, "9\nabandon\n", edict.RulingAbandon, ""},
		{"direct answer", questioned, "Go, please\n", edict.RulingAnswer, "Go, please"},
		{"empty answer", questioned, "answer\n\n", "", ""},
		{"end of input", vetoed, "", "", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.view.Record.RulingRequestCount = 2
			dialog := newDialog(test.input)
			order, ruled := dialog.AskRuling(t.Context(), test.view, dialog.Input)
			require.Equal(t, test.expectedRuling != "", ruled)
			if ruled {
				require.Equal(t, edict.Order{Verb: edict.SubmitRuling, Ruling: test.expectedRuling, Text: test.expectedText, RulingRequestNumber: 2}, order)
			}
		})
	}
}

func TestConfirm(t *testing.T) {
	for input, expected := range map[string]bool{"\n": true, "Y\n": true, "是\n": true, "n\n": false} {
		require.Equal(t, expected, newDialog(input).Confirm(t.Context(), i18n.OfferSetup), input)
	}
}

func TestInterruptDoesNotConfirm(t *testing.T) {
	reader, writer := io.Pipe()
	defer writer.Close()
	dialog := newDialog("")
	dialog.Input = bufio.NewReader(reader)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.False(t, dialog.Confirm(ctx, i18n.OfferSetup))
}

func TestAskProvider(t *testing.T) {
	for input, expected := range map[string]config.Setup{
		"2\n":                        {Preset: config.Presets[1].Name},
		"0\nDeepSeek\n":              {Preset: "deepseek"},
		"https://llm.example.com/v1": {BaseURL: "https://llm.example.com/v1"},
	} {
		var setup config.Setup
		require.NoError(t, newDialog(input).AskProvider(t.Context(), &setup))
		require.Equal(t, expected, setup)
	}
	require.True(t, i18n.SetupCancelled.Is(newDialog("\n").AskProvider(t.Context(), &config.Setup{})))
}

func TestAskKeyDoesNotEchoIt(t *testing.T) {
	output := captureOutput(func(p Printer) {
		dialog := SetupDialog{Printer: p, ReadSecret: func(context.Context) (string, error) { return " dummy-key ", nil }}
		key, err := dialog.AskKey(t.Context())
		require.NoError(t, err)
		require.Equal(t, "dummy-key", key)
	})
	require.Equal(t, i18n.AskKey.En+"\n", output)
}

func TestAskModel(t *testing.T) {
	names := []string{"small", "large", "large-preview"}
	for i := range maxMenuModels {
		names = append(names, fmt.Sprint("other-", i))
	}
	for input, expected := range map[string]string{
		"2\n":        "large",
		"large\n":    "large",
		"LAR\n2\n":   "large-preview",
		"sma\n\n":    "small",
		"unlisted\n": "unlisted",
	} {
		model, err := newDialog(input).AskModel(t.Context(), names)
		require.NoError(t, err)
		require.Equal(t, expected, model, input)
	}
	_, err := newDialog("\n").AskModel(t.Context(), names)
	require.True(t, i18n.SetupCancelled.Is(err))
}
