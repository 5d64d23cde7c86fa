package convert

import (
	"context"
	"encoding/xml"
	"errors"
	"io"

	"golang.org/x/net/html/charset"

	"sansheng/internal/i18n"
)

// Limits on the XML of an Office file. encoding/xml has none, and allocates up to 30 times the size of its input.
const (
	maxDepth            = 256
	maxTokenSize        = 8 << 20
	maxAttributes       = 1000
	maxInMemoryElements = 1 << 20
)

var errTooDeep = errors.New("it is nested too deeply")

func newXMLLimitError() error {
	return i18n.AttachXMLLimit.Invalid(maxTokenSize>>20, maxAttributes, maxInMemoryElements)
}

// boundedTokenReader reads raw XML tokens within the limits above.
type boundedTokenReader struct {
	decoder          *xml.Decoder
	depth, tokenSize int
	// remainingElements is nil for a part that is streamed.
	remainingElements *int
}

func newBoundedDecoder(ctx context.Context, input io.Reader, remainingElements *int) *xml.Decoder {
	r := &boundedTokenReader{remainingElements: remainingElements}
	r.decoder = xml.NewDecoder(readerFunc(func(p []byte) (int, error) {
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if r.tokenSize > maxTokenSize {
			return 0, newXMLLimitError()
		}
		n, err := input.Read(p)
		r.tokenSize += n
		return n, err
	}))
	r.decoder.CharsetReader = charset.NewReaderLabel
	return xml.NewTokenDecoder(r)
}

func (r *boundedTokenReader) Token() (xml.Token, error) {
	r.tokenSize = 0
	token, err := r.decoder.RawToken()
	if r.tokenSize > maxTokenSize {
		return nil, newXMLLimitError()
	}
	switch token := token.(type) {
	case xml.StartElement:
		r.depth++
		if r.remainingElements != nil {
			*r.remainingElements--
		}
		if r.depth > maxDepth {
			return nil, errTooDeep
		}
		if len(token.Attr) > maxAttributes || r.remainingElements != nil && *r.remainingElements < 0 {
			return nil, newXMLLimitError()
		}
	case xml.EndElement:
		r.depth--
	}
	return token, err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
