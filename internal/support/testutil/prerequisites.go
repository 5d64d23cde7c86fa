// Package testutil checks a test's prerequisites. If one is missing the test is skipped with the reason, except in CI, where
// it fails because a skip would hide that nothing was tested.
package testutil

import (
	"os"
	"os/exec"
	"testing"
)

// RequireProgram returns the path of a program that the test runs.
func RequireProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	SkipOnError(t, err)
	return path
}

// SkipOnError skips the test, or fails it in CI, if err reports a missing prerequisite.
func SkipOnError(t testing.TB, err error) {
	t.Helper()
	switch {
	case err == nil:
	case os.Getenv("CI") != "":
		t.Fatalf("CI must provide what this test needs: %v", err)
	default:
		t.Skipf("this test cannot run here: %v", err)
	}
}
