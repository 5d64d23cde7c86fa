package version

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStringPrefersRelease(t *testing.T) {
	require.Regexp(t, `^(\(devel\)|v\d+\.\d+\.\d+.*)$`, String())

	release = "v1.2.3"
	t.Cleanup(func() { release = "" })
	require.Equal(t, "v1.2.3", String())
}
