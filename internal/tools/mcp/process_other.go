//go:build !unix

package mcp

import "os/exec"

// bindToParentLifetime does nothing on a platform without process groups. A server detects that the court has exited when
// its stdin closes.
func bindToParentLifetime(*exec.Cmd) (kill func(), _ error) { return func() {}, nil }
