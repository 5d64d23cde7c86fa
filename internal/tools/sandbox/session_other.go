//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

type sessionInstance struct{}

// Suspend does nothing, because no process outlives its command.
func (*Session) Suspend(Command) {}

// Resume does nothing, because no process outlives its command.
func (*Session) Resume() {}

// Close does nothing, because no process outlives its command.
func (*Session) Close() {}

func (s *Session) run(ctx context.Context, command Command, isBackground bool) (SessionResult, error) {
	if isBackground {
		return SessionResult{}, errors.New("background commands need Linux; start the process and use it in one command")
	}
	result, err := s.sandbox.Run(ctx, command)
	return SessionResult{Result: result}, err
}
