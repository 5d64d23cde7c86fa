package acp

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOutputTailHasNoPartOfASplitWord(t *testing.T) {
	rest := strings.Repeat(" x", maxOutputBytes/2-2)
	require.Equal(t, rest, keepOutputTail("password"+rest))
	require.Equal(t, "password x", keepOutputTail("password x"))
}
