package sandbox

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkRun is the cost of a sandbox around a command that does nothing, with this machine's toolchains.
func BenchmarkRun(b *testing.B) {
	box, c := newReadySandbox(b, Options{}), Command{Script: "true", Dir: b.TempDir(), CacheDir: b.TempDir()}
	for b.Loop() {
		_, err := box.Run(b.Context(), c)
		require.NoError(b, err)
	}
}

// BenchmarkCheckReady measures the probe that each court process runs once.
func BenchmarkCheckReady(b *testing.B) {
	for b.Loop() {
		newReadySandbox(b, Options{})
	}
}

// BenchmarkSessionRun is BenchmarkRun in a session, with and without a process that keeps the sandbox alive.
func BenchmarkSessionRun(b *testing.B) {
	for name, setupScript := range map[string]string{"new_sandbox": "true", "live_sandbox": "sleep 1000 &"} {
		b.Run(name, func(b *testing.B) {
			session, command := newReadySandbox(b, Options{}).NewSession(), Command{Script: setupScript, Dir: b.TempDir(), CacheDir: b.TempDir()}
			defer session.Close()
			_, err := session.Run(b.Context(), command, false)
			require.NoError(b, err)
			command.Script = "true"
			for b.Loop() {
				_, err := session.Run(b.Context(), command, false)
				require.NoError(b, err)
			}
		})
	}
}
