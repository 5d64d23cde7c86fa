package edict

import (
	"strings"

	"sansheng/internal/i18n"
)

// Limits on steering. Every prompt contains all the texts, and compaction never shortens them.
const (
	MaxSteeringBytes = 8 << 10
	MaxSteeringCount = 32
)

// ListSteering returns the hashes of the steering texts, in the order received. The list only grows, so a count identifies
// the texts that a conversation has received.
func (r *Record) ListSteering() (texts []Hash) {
	for _, input := range r.UserInputs {
		if input.Kind == Steering {
			texts = append(texts, input.Text)
		}
	}
	return texts
}

// DescribeSteering returns the confirmation of a steering text that was recorded in state s.
func (s State) DescribeSteering() i18n.Phrase {
	if s.IsWaiting() {
		return i18n.SteeringRecordedWaiting
	}
	return i18n.SteeringRecorded
}

func (r *Record) validateSteering(text string) error {
	switch {
	case r.State.IsEnded():
		return i18n.SteeringTooLate.Err(r.ID)
	case strings.TrimSpace(text) == "":
		return i18n.SteeringIsEmpty.Invalid()
	case len(text) > MaxSteeringBytes:
		return i18n.SteeringTooLong.Invalid(len(text), MaxSteeringBytes)
	case len(r.ListSteering()) >= MaxSteeringCount:
		return i18n.SteeringLimit.Err(r.ID, MaxSteeringCount)
	}
	return ValidateText(text)
}
