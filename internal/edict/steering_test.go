package edict

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
)

func TestSteeringIsValidUntilEdictEnds(t *testing.T) {
	for _, state := range States {
		record := Record{State: state}
		err := record.ValidateOrder(Order{Verb: Steer, Text: "Use tabs"})
		require.Equal(t, state.IsEnded(), err != nil, state)
		require.Equal(t, state.IsEnded(), i18n.SteeringTooLate.Is(err), state)
	}
}

func TestSteeringLimits(t *testing.T) {
	record := Record{State: Executing, UserInputs: slices.Repeat([]UserInput{{Kind: Steering}, {Kind: Answer}}, MaxSteeringCount-1)}
	validateText := func(text string) error { return record.ValidateOrder(Order{Verb: Steer, Text: text}) }
	longestText := strings.Repeat("x", MaxSteeringBytes)
	require.NoError(t, validateText(longestText))
	require.True(t, i18n.SteeringTooLong.Is(validateText(longestText+"x")))
	require.True(t, i18n.SteeringIsEmpty.Is(validateText(" \n")))
	require.True(t, i18n.TextNotUTF8.Is(validateText("\xff")))

	record.UserInputs = append(record.UserInputs, UserInput{Kind: Steering})
	require.True(t, i18n.SteeringLimit.Is(validateText("x")))
}

func TestAmendmentIsValidInEveryWorkingState(t *testing.T) {
	for _, state := range WorkingStates {
		record := Record{State: state}
		require.NoError(t, record.ValidateOrder(Order{Verb: Resume, Amendment: "Use Go"}))
		require.True(t, state.CanTransition(Drafting), state)
	}
}
