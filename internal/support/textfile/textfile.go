// Package textfile decodes a text file of any encoding to UTF-8, and encodes edited text as the file was.
package textfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// byteEscapeFormat represents an undecodable byte. Source code often has \xE9 literally, so that form would be ambiguous.
const byteEscapeFormat = "‹%02X›"

var byteEscapePattern = regexp.MustCompile(`‹([89A-F][0-9A-F])›`)

// ErrBinary is the error for content that has a NUL character.
var ErrBinary = errors.New("the content is binary")

// charset is the encoding of a file. The zero value is UTF-8 with no byte-order mark.
type charset struct {
	name          string
	byteOrderMark string
	// codec is nil for UTF-8 and for an unknown encoding.
	codec encoding.Encoding
	// isUnknown is set if the file is not UTF-8 and the detector is unsure of its encoding.
	isUnknown bool
}

var markedCharsets = []charset{
	{name: "UTF-8", byteOrderMark: "\xef\xbb\xbf"},
	{name: "UTF-16LE", byteOrderMark: "\xff\xfe", codec: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{name: "UTF-16BE", byteOrderMark: "\xfe\xff", codec: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// File is a file's content as valid UTF-8, with what is needed to write it back.
type File struct {
	charset
	// Text has the file's own line ends, and no byte-order mark.
	Text string
	// HasEscapes is set if Text represents undecodable bytes with byteEscapeFormat.
	HasEscapes bool
}

// Decode returns the text of content, or ErrBinary. The caller must not modify content afterwards.
func Decode(content []byte) (File, error) {
	raw := unsafe.String(unsafe.SliceData(content), len(content)) // avoids a copy of up to 100 MB
	var file File
	if i := slices.IndexFunc(markedCharsets, func(c charset) bool { return strings.HasPrefix(raw, c.byteOrderMark) }); i >= 0 {
		file.charset = markedCharsets[i]
	}
	file.Text = raw[len(file.byteOrderMark):]
	if file.codec != nil {
		file.Text, _ = file.codec.NewDecoder().String(file.Text) // invalid input becomes U+FFFD, and is no error
	}
	if strings.Contains(file.Text, "\x00") {
		return File{}, ErrBinary
	}
	if utf8.ValidString(file.Text) {
		return file, nil
	}
	if file.byteOrderMark == "" {
		file.charset = detectCharset(raw)
	}
	return file.decodeLines(file.Text), nil
}

// DecodeVersions decodes two versions of a file. If neither is Unicode and the encoding of one is unknown, both get the
// encoding of before, so that equal lines have equal text.
func DecodeVersions(before, after []byte) (beforeFile, afterFile File, err error) {
	beforeFile, beforeErr := Decode(before)
	afterFile, afterErr := Decode(after)
	if beforeFile.isLegacy() && afterFile.isLegacy() && beforeFile.isUnknown != afterFile.isUnknown {
		afterFile = beforeFile.decodeLines(string(after))
	}
	return beforeFile, afterFile, cmp.Or(beforeErr, afterErr)
}

// GetEncodingName returns a name such as "GBK", or "unknown encoding".
func (f File) GetEncodingName() string {
	if f.isUnknown {
		return "unknown encoding"
	}
	return cmp.Or(f.name, "UTF-8")
}

// HasByteOrderMark reports whether the file starts with a byte-order mark.
func (f File) HasByteOrderMark() bool { return f.byteOrderMark != "" }

// IsConverted reports whether Text differs from the file's bytes by more than a byte-order mark.
func (f File) IsConverted() bool { return f.codec != nil || f.HasEscapes }

func (c charset) isLegacy() bool { return c.isUnknown || c.codec != nil && c.byteOrderMark == "" }

func (c charset) decodeLines(raw string) File {
	file := File{charset: c}
	var text strings.Builder
	for line := range strings.Lines(raw) {
		decoded, isExact := c.decodeLine(line)
		text.WriteString(decoded)
		file.HasEscapes = file.HasEscapes || !isExact
	}
	file.Text = text.String()
	return file
}

// detectCharset identifies the encoding of raw, which is not valid UTF-8.
func detectCharset(raw string) charset {
	detection := DetectEncoding(raw)
	if detection.Name == "utf-8" {
		return charset{}
	}
	codec, err := htmlindex.Get(detection.Name)
	if err != nil || !detection.IsConfident {
		return charset{isUnknown: true}
	}
	return charset{name: strings.ToUpper(detection.Name), codec: codec}
}

// decodeLine returns line as UTF-8. If isExact is false, text has escapes for the bytes that would not be written back unchanged.
func (c charset) decodeLine(line string) (text string, isExact bool) {
	if isASCII(line) || c.codec == nil && utf8.ValidString(line) {
		return line, true
	}
	if c.codec != nil {
		decoded, decodeErr := c.codec.NewDecoder().String(line)
		encoded, encodeErr := c.codec.NewEncoder().String(decoded)
		if decodeErr == nil && encodeErr == nil && encoded == line {
			return decoded, true
		}
	}
	var escaped strings.Builder
	for line != "" {
		_, size := utf8.DecodeRuneInString(line)
		if line[0] >= utf8.RuneSelf && (size == 1 || c.codec != nil) {
			size = 1
			fmt.Fprintf(&escaped, byteEscapeFormat, line[0])
		} else {
			escaped.WriteString(line[:size])
		}
		line = line[size:]
	}
	return escaped.String(), false
}

// Encode returns text with the file's encoding and byte-order mark, or an error that names a character that it cannot store.
func (f File) Encode(text string) ([]byte, error) {
	if f.isUnknown {
		if err := f.checkNoNewCharacters(text); err != nil {
			return nil, err
		}
	}
	var escapes [][]int
	if f.HasEscapes {
		escapes = byteEscapePattern.FindAllStringSubmatchIndex(text, -1)
	}
	content, offset := []byte(f.byteOrderMark), 0
	for _, escape := range escapes {
		encoded, err := f.encodeCharacters(text[offset:escape[0]])
		if err != nil {
			return nil, err
		}
		value, _ := strconv.ParseUint(text[escape[2]:escape[3]], 16, 8) // the pattern matches two hexadecimal digits
		content = append(append(content, encoded...), byte(value))
		offset = escape[1]
	}
	encoded, err := f.encodeCharacters(text[offset:])
	return append(content, encoded...), err
}

func (c charset) encodeCharacters(text string) (string, error) {
	if c.codec == nil {
		return text, nil
	}
	encoder := c.codec.NewEncoder()
	encoded, err := encoder.String(text)
	if err == nil {
		return encoded, nil
	}
	for _, character := range text {
		if _, err := encoder.String(string(character)); err != nil {
			return "", fmt.Errorf("its encoding, %s, has no character %q", c.name, character)
		}
	}
	return "", fmt.Errorf("encode as %s: %w", c.name, err)
}

// checkNoNewCharacters fails if text has a non-ASCII character that the file lacks, whose bytes are therefore unknown.
func (f File) checkNoNewCharacters(text string) error {
	existing := map[rune]bool{}
	for _, character := range f.Text {
		if character >= utf8.RuneSelf {
			existing[character] = true
		}
	}
	for _, character := range text {
		if character >= utf8.RuneSelf && !existing[character] {
			return fmt.Errorf("it is not UTF-8 and its encoding could not be identified, so %q cannot be encoded; use ASCII, or convert the file with a command", character)
		}
	}
	return nil
}

// FormatEscapeNote explains the escapes in excerpt to a model, or returns "" if there are none.
func (f File) FormatEscapeNote(excerpt string) string {
	if !f.HasEscapes || !byteEscapePattern.MatchString(excerpt) {
		return ""
	}
	return "\n[‹XX› is an undecodable byte. Copy it unchanged, and the byte is kept.]"
}

// IsInsideEscape reports whether offset is between the first and the last byte of a byte escape.
func IsInsideEscape(text string, offset int) bool {
	const reach = len("‹XX›") - 1
	return byteEscapePattern.MatchString(text[max(offset-reach, 0):min(offset+reach, len(text))])
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(character rune) bool { return character >= utf8.RuneSelf })
}
