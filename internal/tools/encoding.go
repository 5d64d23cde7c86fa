package tools

import (
	"bytes"
	"unicode/utf8"

	"sansheng/internal/support/textfile"
)

// IsText reports whether content is valid UTF-8 without NUL bytes, and so can be sent to a model.
func IsText(content []byte) bool { return utf8.Valid(content) && !bytes.Contains(content, []byte{0}) }

// DecodeText returns content as the file tools show it, or unchanged if it is binary.
func DecodeText(content []byte) []byte {
	if IsText(content) {
		return content
	}
	file, err := textfile.Decode(content)
	if err != nil {
		return content
	}
	return []byte(file.Text)
}
