package convert

import (
	"bytes"
	"io"
	"strconv"
	"strings"

	"sansheng/internal/i18n"
)

// scriptPosition is the vertical position of text relative to the baseline.
type scriptPosition int

const (
	onBaseline scriptPosition = iota
	superscript
	subscript
)

// parseScriptOffset converts a vertical offset, such as 30000 or -25%, to a position.
func parseScriptOffset(text string) scriptPosition {
	offset, _ := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64) // an invalid offset counts as 0
	switch {
	case offset > 0:
		return superscript
	case offset < 0:
		return subscript
	}
	return onBaseline
}

// textStyle is the formatting that changes the meaning of text.
type textStyle struct {
	isHidden, isStruck bool
	position           scriptPosition
}

// getDelimiters returns the markup before and after text in this style. A script has parentheses, so that its digits do not
// join those of an adjacent figure.
func (s textStyle) getDelimiters() (before, after string) {
	switch s.position {
	case superscript:
		before, after = "^(", ")"
	case subscript:
		before, after = "_(", ")"
	case onBaseline:
	}
	if s.isStruck {
		before, after = "~~"+before, after+"~~"
	}
	if s.isHidden {
		before, after = "[hidden: "+before, after+"]"
	}
	return before, after
}

// styledBuffer is a buffer that joins adjacent runs of one style, since editors split runs even inside a number.
type styledBuffer struct {
	bytes.Buffer
	lastStyle textStyle
	// lastRunEnd is the offset after the last styled run, or 0 if the buffer no longer has that run.
	lastRunEnd int
	// captureDepth counts the open calls of capture.
	captureDepth int
}

func (b *styledBuffer) writeRun(style textStyle, text string) {
	if style == (textStyle{}) || strings.TrimSpace(text) == "" {
		b.WriteString(text)
		return
	}
	before, after := style.getDelimiters()
	if b.lastRunEnd > 0 && b.lastRunEnd == b.Len() && b.lastStyle == style {
		b.Truncate(b.Len() - len(after))
		before = ""
	}
	b.WriteString(before + text + after)
	b.lastStyle, b.lastRunEnd = style, b.Len()
}

// capture returns what write appends, and removes it from the buffer.
func (b *styledBuffer) capture(write func() error) (string, error) {
	offset, lastStyle, lastRunEnd := b.Len(), b.lastStyle, b.lastRunEnd
	b.lastRunEnd = 0 // a run that continued the last one would start before offset
	b.captureDepth++
	err := write()
	b.captureDepth--
	text := string(b.Bytes()[offset:])
	b.Truncate(offset)
	b.lastStyle, b.lastRunEnd = lastStyle, lastRunEnd
	return text, err
}

// flush moves the text to w, unless a capture is open. It fails if the text is longer than maxBlockTextSize.
func (b *styledBuffer) flush(w io.Writer) (err error) {
	if b.Len() > maxBlockTextSize {
		return i18n.AttachTextTooLong.Invalid(maxBlockTextSize >> 20)
	}
	if b.captureDepth == 0 {
		b.lastRunEnd = 0
		_, err = b.WriteTo(w)
	}
	return err
}
