package terminal

import (
	"bufio"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// maxMenuModels is the longest list of models that is shown without a search.
const maxMenuModels = 40

// SetupDialog prompts the user for setup values. Each method returns [i18n.SetupCancelled] for an empty answer that selects
// no default.
type SetupDialog struct {
	Printer
	Input *bufio.Reader
	// ReadSecret reads one line without echoing it.
	ReadSecret func(context.Context) (string, error)
}

// Confirm asks a question whose default answer is yes.
func (d SetupDialog) Confirm(ctx context.Context, question i18n.Phrase) bool {
	answer := strings.ToLower(d.PromptLine(ctx, d.Input, question))
	return ctx.Err() == nil && slices.Contains([]string{"", "y", "yes", "是", "好"}, answer)
}

// AskProvider sets the preset or the base URL of setup.
func (d SetupDialog) AskProvider(ctx context.Context, setup *config.Setup) error {
	var rows [][]string
	for i, preset := range config.Presets {
		rows = append(rows, []string{fmt.Sprintf("%3d)", i+1), preset.Title, preset.BaseURL})
	}
	d.PrintTable(nil, rows)
	for {
		answer := d.PromptLine(ctx, d.Input, i18n.AskProvider)
		index := slices.IndexFunc(config.Presets, func(preset config.Preset) bool { return strings.EqualFold(answer, preset.Name) })
		if number, err := strconv.Atoi(answer); err == nil && number >= 1 && number <= len(config.Presets) {
			index = number - 1
		}
		switch {
		case answer == "":
			return i18n.SetupCancelled.Invalid()
		case index >= 0:
			setup.Preset = config.Presets[index].Name
			return nil
		case strings.Contains(answer, "://"):
			setup.BaseURL = answer
			return nil
		}
	}
}

// AskKey returns a key as typed, which may be empty.
func (d SetupDialog) AskKey(ctx context.Context) (string, error) {
	_, _ = fmt.Fprint(d.Output, i18n.AskKey.Format(d.Lang))
	key, err := d.ReadSecret(ctx)
	d.PrintLine("")
	return strings.TrimSpace(key), err
}

// AskModel returns one of names, selected by number or by name. Part of a name narrows the list. Input that matches no name
// is returned unchanged, since providers do not list every alias.
func (d SetupDialog) AskModel(ctx context.Context, names []string) (string, error) {
	for candidates := names; ; {
		shown := candidates[:min(len(candidates), maxMenuModels)]
		for i, name := range shown {
			d.PrintLine(fmt.Sprintf("%3d) %s", i+1, name))
		}
		if len(candidates) > len(shown) {
			d.PrintLine("     " + i18n.AndMore.Format(d.Lang, len(candidates)-len(shown)))
		}
		answer := d.PromptLine(ctx, d.Input, i18n.AskModel)
		if number, err := strconv.Atoi(answer); err == nil && number >= 1 && number <= len(shown) {
			return shown[number-1], nil
		}
		switch {
		case answer == "" && len(candidates) == 1 && ctx.Err() == nil:
			return candidates[0], nil
		case answer == "":
			return "", i18n.SetupCancelled.Invalid()
		}
		candidates = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !strings.Contains(strings.ToLower(name), strings.ToLower(answer))
		})
		if len(candidates) == 0 || slices.Contains(names, answer) {
			return answer, nil
		}
	}
}

// AskCodingAgent returns one of names, selected by number or by name, or "" for an empty answer.
func (d SetupDialog) AskCodingAgent(ctx context.Context, names []string) string {
	for i, name := range names {
		d.PrintLine(fmt.Sprintf("%3d) %s", i+1, name))
	}
	for {
		answer := d.PromptLine(ctx, d.Input, i18n.CodingAgentAsk)
		if number, err := strconv.Atoi(answer); err == nil && number >= 1 && number <= len(names) {
			return names[number-1]
		}
		if answer == "" || slices.Contains(names, answer) {
			return answer
		}
	}
}

// AskRuling prompts the user for a ruling on a waiting edict. It returns false if the user postpones it.
func (p Printer) AskRuling(ctx context.Context, view court.View, input *bufio.Reader) (edict.Order, bool) {
	outcome := view.DescribeOutcome(p.Lang)
	p.printSections(outcome.Sections)
	if view.BlockedStep != "" {
		p.printChecks(outcome.Checks)
	}
	p.PrintLine("")
	if outputDir := view.Record.Request.OutputDir; outputDir != "" && view.Record.FindGatedStep() != nil {
		p.PrintPhrase(i18n.ResultsAreIn, filepath.Join(outputDir, delivery.GetGateDirectory(&view.Record)))
	}
	for i, ruling := range view.Rulings {
		p.PrintLine(fmt.Sprintf("  %d) %-8s %s", i+1, ruling, view.Record.DescribeRuling(ruling).Format(p.Lang)))
	}
	for {
		answer := p.PromptLine(ctx, input, i18n.RulingPrompt)
		if answer == "" {
			return edict.Order{}, false
		}
		choice, text, _ := strings.Cut(answer, " ")
		for i, ruling := range view.Rulings {
			if choice != strconv.Itoa(i+1) && !strings.EqualFold(choice, string(ruling)) {
				continue
			}
			if text == "" && ruling.RequiresText() {
				text = p.PromptLine(ctx, input, i18n.UserInputPrompt)
			}
			isComplete := text != "" || ruling != edict.RulingAnswer
			return edict.Order{Verb: edict.SubmitRuling, Ruling: ruling, Text: text, RulingRequestNumber: view.Record.RulingRequestCount}, isComplete && ctx.Err() == nil
		}
		// If the edict asked a question, input that names no ruling is the answer.
		if view.Question != "" {
			return edict.Order{Verb: edict.SubmitRuling, Ruling: edict.RulingAnswer, Text: answer, RulingRequestNumber: view.Record.RulingRequestCount}, true
		}
	}
}

// PromptLine prints prompt and returns the next line of input, or "" at the end of input or when ctx is done.
func (p Printer) PromptLine(ctx context.Context, input *bufio.Reader, prompt i18n.Phrase) string {
	_, _ = fmt.Fprint(p.Output, textutil.StripControl(prompt.Format(p.Lang)))
	lineCh := make(chan string, 1)
	go func() {
		line, _ := input.ReadString('\n')
		lineCh <- strings.TrimSpace(line)
	}()
	select {
	case line := <-lineCh:
		return line
	case <-ctx.Done():
		return ""
	}
}
