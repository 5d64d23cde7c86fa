package inside

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The system calls need new namespaces, so the tests of package sandbox cover them.
func TestEncodeRoundTrips(t *testing.T) {
	for _, steps := range [][]Step{
		nil,
		{{Op: OpListen}},
		{
			{Op: OpWriteFile, Path: "/家/script", Data: strings.Repeat("\x00\xff\n", 30_000)},
			{Op: OpSetRlimit, Resource: 7, Value: math.MaxUint64},
			{Op: OpRun, Path: "/bin/sh"},
		},
	} {
		encoded := message(Encode(steps))
		bodyLength := encoded.readUint64()
		require.Len(t, encoded, int(bodyLength))
		require.Equal(t, steps, encoded.readSteps())
	}
}
