package convert

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textfile"
)

const (
	sampleSize = 64 << 10
	// minEvidenceBytes is the number of non-ASCII bytes below which a detected encoding is always reported. On a few words,
	// the detector is sometimes confident and wrong.
	minEvidenceBytes = 256
	// Text that has NUL bytes may have one run of control characters, and one more for each bytesPerControlRun other bytes.
	// Compressed data has about ten times as many.
	bytesPerControlRun = 100
)

// extractPlainText decodes text. A byte-order mark or a charset in contentType declares its encoding.
func extractPlainText(src Source, contentType string, w io.Writer) (result Result, err error) {
	head, err := src.peek(0, 4)
	if err != nil {
		return Result{}, err
	}
	_, name, isDeclared := charset.DetermineEncoding(head, contentType)
	if !isDeclared {
		validator := &validatingWriter{w: io.Discard}
		validLength, err := io.Copy(validator, transform.NewReader(src.open(), encoding.UTF8Validator))
		switch {
		case errors.Is(err, encoding.ErrInvalidUTF8):
			if name, result.Warnings, err = detectEncodingAt(src, validLength); err != nil {
				return Result{}, err
			}
		case err != nil || validator.firstNULLine == 0:
			return Result{IsPlain: true}, err
		default:
			name = "utf-8"
		}
	}
	text := &validatingWriter{w: w}
	codec, _ := charset.Lookup(cmp.Or(name, "utf-8")) // an unknown encoding keeps only its ASCII
	if _, err := io.Copy(text, transform.NewReader(src.open(), unicode.BOMOverride(codec.NewDecoder()))); err != nil {
		return Result{}, err
	}
	switch {
	case text.firstNULLine > 0 && (text.lineCount == 0 || text.isBinary()):
		return Result{}, i18n.AttachBinary.Err()
	case text.size == 0:
		return Result{}, i18n.AttachEmpty.Err()
	case name == "":
		result.Warnings = append(result.Warnings, i18n.AttachEncodingUnknown.Err(text.firstInvalidLine))
	case text.firstInvalidLine > 0:
		result.Warnings = append(result.Warnings, i18n.AttachInvalidBytes.Err(name, text.firstInvalidLine))
	}
	if text.firstNULLine > 0 {
		result.Warnings = append(result.Warnings, i18n.AttachNULRemoved.Err(text.firstNULLine))
	}
	return result, nil
}

// detectEncodingAt identifies the encoding from the content around invalidOffset, the first byte that is not UTF-8. name is ""
// if the encoding is unknown.
func detectEncodingAt(src Source, invalidOffset int64) (name string, warnings []error, err error) {
	sample, err := src.peek(max(invalidOffset-sampleSize/64, 0), sampleSize)
	if err != nil {
		return "", nil, err
	}
	detection := textfile.DetectEncoding(string(sample))
	name = detection.Name
	if name == "gbk" {
		name = "gb18030" // the superset, which also has rare characters in names
	}
	if name != "" && name != "utf-8" && (!detection.IsConfident || detection.NonASCIIByteCount < minEvidenceBytes) {
		warnings = append(warnings, i18n.AttachEncodingGuessed.Err(name))
	}
	return name, warnings, nil
}

// validatingWriter forwards decoded text without its NUL bytes, and rejects binary data. A line number of 0 means none.
type validatingWriter struct {
	w                                io.Writer
	size, lineCount, controlRunCount int
	firstInvalidLine, firstNULLine   int
	isInControlRun                   bool
}

func (v *validatingWriter) Write(p []byte) (int, error) {
	const minBinarySize = 4 << 10
	v.firstInvalidLine = cmp.Or(v.firstInvalidLine, v.findLine(p, string(utf8.RuneError)))
	v.firstNULLine = cmp.Or(v.firstNULLine, v.findLine(p, "\x00"))
	v.lineCount += bytes.Count(p, []byte{'\n'})
	text := p
	if v.firstNULLine > 0 {
		v.countControlRuns(p)
		text = bytes.ReplaceAll(p, []byte{0}, nil)
	}
	v.size += len(text)
	if v.size >= minBinarySize && v.isBinary() {
		return 0, i18n.AttachBinary.Err()
	}
	if _, err := v.w.Write(text); err != nil {
		return 0, err
	}
	return len(p), nil
}

// findLine returns the number of the line at which the next chunk has substring, or 0.
func (v *validatingWriter) findLine(chunk []byte, substring string) int {
	before, _, isFound := bytes.Cut(chunk, []byte(substring))
	if !isFound {
		return 0
	}
	return v.lineCount + bytes.Count(before, []byte{'\n'}) + 1
}

func (v *validatingWriter) countControlRuns(chunk []byte) {
	const escape = 0x1b // logs have colour codes
	for _, value := range chunk {
		isControl := value < '\t' || '\r' < value && value < ' ' && value != escape
		if isControl && !v.isInControlRun {
			v.controlRunCount++
		}
		v.isInControlRun = isControl
	}
}

func (v *validatingWriter) isBinary() bool { return v.controlRunCount > 1+v.size/bytesPerControlRun }
