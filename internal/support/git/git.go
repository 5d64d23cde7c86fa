// Package git runs git, with hooks disabled and only the protocols that the caller allows.
package git

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Command holds the settings of a git process.
type Command struct {
	Dir, Stdin string
	// Config has "key=value" pairs that override every configuration file.
	Config []string
	// Protocols is the colon-separated list of allowed transports. Empty allows none.
	Protocols string
	// ShouldUnset, which is required, selects the variables that git does not inherit. Env is added afterwards.
	ShouldUnset func(name string) bool
	Env         []string
	// WaitDelay is as in [exec.Cmd].
	WaitDelay time.Duration
}

// Run copies git's output to stdout. If git fails, the error's text is its standard error, if any, which is not redacted.
func (c Command) Run(ctx context.Context, stdout io.Writer, args ...string) error {
	var options []string
	for _, setting := range append([]string{"core.hooksPath=" + os.DevNull}, c.Config...) {
		options = append(options, "-c", setting)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, stdout, &stderr, c.WaitDelay
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	inherited := slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return c.ShouldUnset(name)
	})
	cmd.Env = slices.Concat(inherited, c.Env, []string{"GIT_ALLOW_PROTOCOL=" + c.Protocols})
	err := cmd.Run()
	if err != nil && stderr.Len() > 0 {
		return errors.New(stderr.String())
	}
	return err
}

// ReadOutput returns git's output. If that is longer than limit, it kills git and returns limit+1 bytes.
func (c Command) ReadOutput(ctx context.Context, limit int, args ...string) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	out := limitedBuffer{limit: limit, onOverflow: cancel}
	err := c.Run(ctx, &out, args...)
	if len(out.data) > limit {
		return string(out.data[:limit+1]), nil
	}
	return string(out.data), err
}

type limitedBuffer struct {
	data       []byte
	limit      int
	onOverflow func()
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	if len(b.data) > b.limit {
		b.onOverflow()
		return len(p), io.ErrShortBuffer
	}
	return len(p), nil
}
