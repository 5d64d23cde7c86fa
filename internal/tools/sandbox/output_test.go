package sandbox

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestOutputBufferRetainsHeadAndTail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o, all := &outputBuffer{maxBytes: MaxOutputBytes}, ""
		for i, n := range rapid.SliceOfN(rapid.IntRange(0, OutputHeadBytes), 0, 20).Draw(t, "writes") {
			chunk := strings.Repeat(fmt.Sprint(i, "字"), n)
			_, _ = o.Write([]byte(chunk))
			all += chunk
		}
		if omittedBytes := len(all) - OutputHeadBytes - OutputTailBytes; omittedBytes > 0 {
			all = fmt.Sprintf("%s\n[%d bytes left out]\n%s", all[:OutputHeadBytes], omittedBytes, all[OutputHeadBytes+omittedBytes:])
		}
		require.Equal(t, strings.ToValidUTF8(all, "\uFFFD"), o.String())
	})
}

func TestOutputBufferBoundsFullOutput(t *testing.T) {
	buffer := &outputBuffer{maxBytes: MaxOutputBytes}
	short := strings.Repeat("a", OutputHeadBytes+OutputTailBytes)
	_, _ = buffer.Write([]byte(short))
	require.Empty(t, buffer.formatFull())
	_, _ = buffer.Write([]byte("b"))
	require.Equal(t, short+"b", buffer.formatFull())
	require.Equal(t, buffer.String(), ShortenOutput(short+"b"))

	_, _ = buffer.Write([]byte(strings.Repeat("c", fullOutputHeadBytes+fullOutputTailBytes-len(short)) + "end"))
	require.Len(t, buffer.formatFull(), fullOutputHeadBytes+len("\n[4 bytes left out]\n")+fullOutputTailBytes)
	require.True(t, strings.HasPrefix(buffer.formatFull(), short+"b") && strings.HasSuffix(buffer.formatFull(), "cend"))
}
