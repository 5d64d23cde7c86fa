package audience

import (
	"strings"
	"unicode"

	"sansheng/internal/edict"
)

// Action is the command that a fixed phrase runs.
type Action int

// The actions. A message that is not a fixed phrase has the action None, and is sent to a model.
const (
	None Action = iota
	Convene
	Adjourn
	Report
	Advance
)

// Phrase is a message that acts as a command.
type Phrase struct {
	Action Action
	// PauseAfterStage is the stage after which an Advance pauses the edict. Text is the rest of the message.
	PauseAfterStage edict.Stage
	Text            string
}

var phrases = map[string]Phrase{
	"启动朝廷": {Action: Convene}, "退朝": {Action: Adjourn}, "/tuichao": {Action: Adjourn}, "六部汇报": {Action: Report},
	"中书省起草": {Action: Advance, PauseAfterStage: edict.StageDraft}, "门下省审核": {Action: Advance, PauseAfterStage: edict.StageReview}, "尚书省执行": {Action: Advance},
}

// ParsePhrase returns the fixed phrase that text consists of. Text that only starts with a phrase, such as
// 门下省审核通过了吗 or 退朝？, is an ordinary message.
func ParsePhrase(text string) Phrase {
	const terminators, separators = "。.！!~～", ":：,，"
	text = strings.TrimLeftFunc(text, unicode.IsSpace)
	isDelimiter := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(terminators+separators, r) }
	end := strings.IndexFunc(text, isDelimiter)
	if end < 0 {
		end = len(text)
	}
	phrase, rest := phrases[strings.ToLower(text[:end])], strings.TrimLeftFunc(text[end:], unicode.IsSpace)
	if strings.TrimFunc(rest, isDelimiter) == "" {
		return phrase
	}
	if phrase.Action != Advance {
		return Phrase{}
	}
	// A leading "." is not trimmed, because the task may start with ./path.
	phrase.Text = strings.TrimLeftFunc(strings.TrimLeft(rest, separators+"。！"), unicode.IsSpace)
	return phrase
}
