package edict

import "sansheng/internal/i18n"

var stepSymbols = map[StepState]string{StepPending: "○", StepRunning: "▶", StepDone: "✓", StepFailed: "✗", StepSkipped: "–"}

// Symbol returns the state as one character.
func (s StepState) Symbol() string { return stepSymbols[s] }

var rulingDescriptions = map[Ruling]i18n.Phrase{
	RulingApprove: i18n.RuleApproveHelp, RulingRedraft: i18n.RuleRedraftHelp, RulingAnswer: i18n.RuleAnswerHelp, RulingAbandon: i18n.RuleAbandonHelp,
}

// DescribeRuling returns the effect that ruling would have on the edict in its current state.
func (r *Record) DescribeRuling(ruling Ruling) i18n.Phrase {
	switch isGated := r.FindGatedStep() != nil; {
	case ruling == RulingAnswer && r.FindBlockedStep() != nil:
		return i18n.RuleUnblockHelp
	case ruling == RulingRedraft && r.FindBlockedStep() != nil:
		return i18n.RuleReplanHelp
	case ruling == RulingAnswer && r.StepAwaitingRuling != "":
		return i18n.RuleDeclineHelp
	case ruling == RulingApprove && isGated:
		return i18n.RuleSignOffHelp
	case ruling == RulingRedraft && isGated:
		return i18n.RuleSendBackHelp
	}
	return rulingDescriptions[ruling]
}

// RequiresText reports whether the user is expected to add text to the ruling.
func (r Ruling) RequiresText() bool { return r == RulingRedraft || r == RulingAnswer }
