package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// outputBuffer retains the head and tail of a command's output, which have the first error and the summary.
type outputBuffer struct {
	head, tail           []byte
	totalBytes, maxBytes int64
	stop                 context.CancelCauseFunc
}

func (o *outputBuffer) Write(p []byte) (int, error) {
	o.totalBytes += int64(len(p))
	if o.totalBytes > o.maxBytes {
		o.stop(newOutputSizeError(o.maxBytes))
	}
	n := min(len(p), fullOutputHeadBytes-len(o.head))
	o.head = append(o.head, p[:n]...)
	o.tail = append(o.tail, p[n:]...)
	o.tail = o.tail[max(len(o.tail)-fullOutputTailBytes, 0):]
	return len(p), nil
}

// String returns [Result.Output].
func (o *outputBuffer) String() string { return o.format(OutputHeadBytes, OutputTailBytes) }

// formatFull returns [Result.FullOutput].
func (o *outputBuffer) formatFull() string {
	if o.totalBytes <= OutputHeadBytes+OutputTailBytes {
		return ""
	}
	return o.format(fullOutputHeadBytes, fullOutputTailBytes)
}

func (o *outputBuffer) format(headBytes, tailBytes int) string {
	retained := slices.Concat(o.head, o.tail)
	omittedBytes := o.totalBytes - int64(headBytes+tailBytes)
	if omittedBytes <= 0 {
		return strings.ToValidUTF8(string(retained), "\uFFFD")
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes left out]\n%s", retained[:headBytes], omittedBytes, retained[len(retained)-tailBytes:]), "\uFFFD")
}

// ShortenOutput omits the middle of a long text, as in [Result.Output].
func ShortenOutput(text string) string {
	return (&outputBuffer{head: []byte(text), totalBytes: int64(len(text))}).String()
}
