package convert

import (
	"image"
	"io"
	"math"
	"net/http"
	"strings"

	_ "github.com/kovidgoyal/imaging" // registers the image formats
)

// IsImage reports whether content is an image in a format that can be sent to a model.
func IsImage(content io.ReaderAt) bool {
	_, _, err := image.DecodeConfig(io.NewSectionReader(content, 0, math.MaxInt64))
	return err == nil && !startsWithText(content)
}

// startsWithText detects text that begins like an image signature, such as the P1 of a Netpbm file.
func startsWithText(content io.ReaderAt) bool {
	const sniffSize = 512                                             // all that DetectContentType reads
	head, _ := io.ReadAll(io.NewSectionReader(content, 0, sniffSize)) // a read error recurs in the conversion
	return strings.HasPrefix(http.DetectContentType(head), "text/")
}
