package temporalserver

import (
	"fmt"
	"slices"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
	"go.temporal.io/server/service/history/shard"
	"go.uber.org/zap"
)

// errorLogger is the server's logger. It forwards errors and drops lower levels, which describe routine cluster operation.
type errorLogger struct {
	out   *zap.Logger
	muted atomic.Bool
}

func newErrorLogger(out *zap.Logger) *errorLogger {
	if out == nil {
		out = zap.NewNop()
	}
	return &errorLogger{out: out}
}

// mute suppresses errors during shutdown, when each service reports the others as unreachable.
func (l *errorLogger) mute() { l.muted.Store(true) }

func (*errorLogger) Debug(string, ...tag.Tag) {}
func (*errorLogger) Info(string, ...tag.Tag)  {}
func (*errorLogger) Warn(string, ...tag.Tag)  {}

func (l *errorLogger) Error(message string, tags ...tag.Tag) {
	if l.muted.Load() || slices.ContainsFunc(tags, isShardStarting) {
		return
	}
	fields := make([]zap.Field, len(tags))
	for i, t := range tags {
		fields[i] = zap.Any(t.Key(), t.Value())
	}
	l.out.Error(message, fields...)
}

// isShardStarting reports whether t is the error of a queue that was read before its shard was marked as acquired. The server
// starts the queues first, and the reader retries.
func isShardStarting(t tag.Tag) bool {
	return t.Key() == "error" && t.Value() == shard.ErrShardStatusUnknown.Error()
}

func (l *errorLogger) DPanic(message string, tags ...tag.Tag) { l.Error(message, tags...) }

func (l *errorLogger) Panic(message string, tags ...tag.Tag) {
	l.Error(message, tags...)
	panic(formatPanicMessage(message, tags))
}

// Fatal panics instead of exiting as Temporal's logger does, so that the message is visible even when logs are discarded.
// During shutdown it does nothing.
func (l *errorLogger) Fatal(message string, tags ...tag.Tag) {
	if !l.muted.Load() {
		l.Panic(message, tags...)
	}
}

func formatPanicMessage(message string, tags []tag.Tag) string {
	text := "embedded Temporal: " + message
	for _, t := range tags {
		text += fmt.Sprintf(" %s=%v", t.Key(), t.Value())
	}
	return text
}
