package textfile

import (
	"strings"
	"unicode/utf8"

	"github.com/wlynxg/chardet"
	"golang.org/x/text/encoding/htmlindex"
)

const (
	// maxSampleBytes is small because one corrupt character in the sample makes the detector rule out the true encoding.
	maxSampleBytes = 2 << 10
	// minConfidence is reached by a sentence of Chinese or Japanese. Latin-1, which accepts almost any bytes, scores at most 0.73.
	minConfidence = 0.8
	// minValidUTF8Ratio is the number of valid multi-byte characters for each invalid byte above which text is damaged UTF-8.
	minValidUTF8Ratio = 10
)

// detectorAliases maps the detector's names for encodings to WHATWG labels. The classic Mac encodings are omitted: they are
// rare, and the detector names them for short Japanese text.
var detectorAliases = map[string]string{"CP932": "shift_jis", "CP949": "euc-kr"}

// Detection is the result of [DetectEncoding].
type Detection struct {
	// Name is a WHATWG name such as "gbk", or "" if the detector has no result that can be decoded.
	Name        string
	IsConfident bool
	// NonASCIIByteCount is the amount of evidence that the detector had.
	NonASCIIByteCount int
}

// DetectEncoding identifies the encoding of raw, which is not valid UTF-8 and has no byte-order mark.
func DetectEncoding(raw string) (detection Detection) {
	if isDamagedUTF8(raw) {
		return Detection{Name: "utf-8", IsConfident: true}
	}
	// The sample omits ASCII words, which would make any source file look like English in Latin-1, and isolated bytes.
	var sample []byte
	for word := range strings.FieldsFuncSeq(raw, func(character rune) bool { return character <= ' ' }) {
		if len(sample) >= maxSampleBytes {
			break
		}
		if len(word) > 1 && !isASCII(word) {
			sample = append(append(sample, ' '), word...)
		}
	}
	const maxLongWordBytes = 64 << 10
	sample = sample[:min(len(sample), maxLongWordBytes)]
	for _, value := range sample {
		if value >= utf8.RuneSelf {
			detection.NonASCIIByteCount++
		}
	}
	result := chardet.Detect(sample)
	if alias, ok := detectorAliases[result.Encoding]; ok {
		result.Encoding = alias
	}
	codec, err := htmlindex.Get(result.Encoding)
	if err != nil {
		return detection
	}
	detection.Name, _ = htmlindex.Name(codec) // every result of Get has a name
	detection.IsConfident = result.Confidence >= minConfidence
	return detection
}

func isDamagedUTF8(raw string) bool {
	var validCount, invalidCount int
	for _, character := range raw {
		if character == utf8.RuneError {
			invalidCount++
		} else if character >= utf8.RuneSelf {
			validCount++
		}
	}
	return validCount > minValidUTF8Ratio*invalidCount
}
