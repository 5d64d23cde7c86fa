package sandbox

import (
	"fmt"
	"time"
)

// The limits of one command and its descendants.
const (
	DefaultTimeout = 10 * time.Minute
	MaxScriptBytes = 512 << 10
	// MaxMemoryBytes counts memory in use. Go, Node and Java reserve far more address space than they touch.
	MaxMemoryBytes = 4 << 30
	// MaxTasks counts processes and threads.
	MaxTasks     = 2048
	MaxFileBytes = 4 << 30
	// MaxOutputBytes is how much a command may print. [Result.Output] has only the first OutputHeadBytes and the last
	// OutputTailBytes, and [Result.FullOutput] the first fullOutputHeadBytes and the last fullOutputTailBytes.
	MaxOutputBytes      = 64 << 20
	OutputHeadBytes     = 8 << 10
	OutputTailBytes     = 24 << 10
	fullOutputHeadBytes = 1 << 20
	fullOutputTailBytes = 3 << 20
	// MinFreeDiskBytes is the space that a command must leave free, so that the court can still write its records.
	MinFreeDiskBytes = 512 << 20
)

// A shell reports a fatal signal as exitCodeSignalBase plus its number.
const (
	exitCodeSignalBase   = 128
	exitCodeKilled       = exitCodeSignalBase + 9  // SIGKILL
	exitCodeFileTooLarge = exitCodeSignalBase + 25 // SIGXFSZ
)

type limits struct{ memoryBytes, taskCount, fileBytes, outputBytes, freeDiskBytes int64 }

var defaultLimits = limits{memoryBytes: MaxMemoryBytes, taskCount: MaxTasks, fileBytes: MaxFileBytes, outputBytes: MaxOutputBytes, freeDiskBytes: MinFreeDiskBytes}

// limitError is the cancellation cause of a command that exceeds a limit.
type limitError string

func (e limitError) Error() string { return "The command was stopped because " + string(e) + "." }

func newTimeoutError(timeout time.Duration) limitError {
	return limitError("it ran for longer than " + timeout.String())
}

func newFileSizeError(maxBytes int64) limitError {
	return limitError("it wrote a file of more than " + formatMiB(maxBytes))
}

func newOutputSizeError(maxBytes int64) limitError {
	return limitError("it printed more than " + formatMiB(maxBytes))
}

func formatMiB(bytes int64) string { return fmt.Sprintf("%d MiB", bytes>>20) }
