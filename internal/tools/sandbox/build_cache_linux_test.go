package sandbox

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBuildCacheIsSharedBetweenHomes(t *testing.T) {
	buildCache := t.TempDir()
	newFixture(t).run(Command{Script: `echo entry >"${GOCACHE:?}/file"`, BuildCacheDir: buildCache})
	require.Equal(t, "entry\n", newFixture(t).run(Command{Script: `cat "$GOCACHE/file"`, BuildCacheDir: buildCache}).Output)
	newFixture(t).mustSucceed(`test -z "$GOCACHE"`)
}
