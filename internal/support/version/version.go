// Package version reports the version of this build.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker, for a release archive.
var release string

// String returns the release's name. In any other build it is the module version that Go derived from the checkout's tag or
// commit, or else "(devel)".
func String() string {
	var built string
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return cmp.Or(release, built, "(devel)")
}
