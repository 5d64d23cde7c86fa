package llm

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"slices"

	"github.com/kovidgoyal/imaging"
)

// Limits on images. Those that are sent stay within what Anthropic allows a request with many of them.
const (
	MaxImageFileBytes = 64 << 20
	maxImagePixels    = 100_000_000
	maxImageSide      = 2000
	maxEncodedBytes   = 1 << 20
	maxRequestImages  = 20
	jpegQuality       = 85
)

// Image is a picture in a message. The conversation stores only a reference to its file.
type Image struct {
	// Name is the file's path, which the model is told.
	Name string `json:"name"`
	Hash string `json:"hash"`
	// Width and Height are in pixels, after scaling down for the model.
	Width  int `json:"width"`
	Height int `json:"height"`

	// MediaType and Base64 are set in the request that a codec receives.
	MediaType string `json:"-"`
	Base64    string `json:"-"`
}

// ErrNotAnImage is returned by DescribeImage for content in no known image format.
var ErrNotAnImage = errors.New("not an image")

// DescribeImage reads the header of an image file, and returns a reference to it.
func DescribeImage(name, hash string, content io.Reader) (Image, error) {
	header, _, err := image.DecodeConfig(content)
	switch {
	case err != nil || header.Width <= 0 || header.Height <= 0:
		return Image{}, ErrNotAnImage
	case header.Width > maxImagePixels/header.Height:
		return Image{}, fmt.Errorf("%s is %d×%d pixels, and the limit is %d million", name, header.Width, header.Height, maxImagePixels/1_000_000)
	}
	scale := min(1, maxImageSide/float64(max(header.Width, header.Height)))
	return Image{Name: name, Hash: hash, Width: int(float64(header.Width) * scale), Height: int(float64(header.Height) * scale)}, nil
}

// GetDataURL returns the loaded image as a data: URL.
func (i Image) GetDataURL() string { return "data:" + i.MediaType + ";base64," + i.Base64 }

// GetLabel returns the text that precedes the image, so that the model can refer to it by name.
func (i Image) GetLabel() string { return "Image " + i.Name + ":" }

// HasImages reports whether any of the messages has an image.
func HasImages(messages []Message) bool {
	return slices.ContainsFunc(messages, func(message Message) bool { return len(message.Images) > 0 })
}

type encodedImage struct {
	mediaType, base64 string
	err               error
}

// loadImages fills in the data of the latest maxRequestImages images of request.Messages, and replaces
// every other with a sentence that says why it is missing.
func (c *Client) loadImages(request Request, acceptsImages bool) error {
	loadedCount := 0
	for i, message := range slices.Backward(request.Messages) {
		var loaded []Image
		for _, reference := range message.Images {
			var encoded encodedImage
			switch {
			case !acceptsImages:
				encoded.err = errors.New("this model does not accept images; do not guess what it shows")
			case loadedCount == maxRequestImages:
				encoded.err = errors.New("later images have replaced it; read the file again to see it")
			default:
				var err error
				encoded, err = c.getEncodedImage(request, reference.Hash)
				if err != nil {
					return err
				}
			}
			if encoded.err != nil {
				message.Content += fmt.Sprintf("\n[Image %s is not shown: %s]", reference.Name, encoded.err)
				continue
			}
			reference.MediaType, reference.Base64 = encoded.mediaType, encoded.base64
			loaded = append(loaded, reference)
			loadedCount++
		}
		message.Images = loaded
		request.Messages[i] = message
	}
	return nil
}

func (c *Client) getEncodedImage(request Request, hash string) (encodedImage, error) {
	if encoded, found := c.encodedImages.Get(hash); found {
		return encoded, nil
	}
	file, err := request.LoadImage(hash)
	if err != nil {
		return encodedImage{}, err
	}
	mediaType, data, err := encodeImage(file)
	encoded := encodedImage{mediaType: mediaType, base64: base64.StdEncoding.EncodeToString(data), err: err}
	c.encodedImages.Add(hash, encoded)
	return encoded, nil
}

// encodeImage returns file as an upright PNG or JPEG within the limits. Encoding again also removes
// metadata such as a photograph's location.
func encodeImage(file []byte) (mediaType string, data []byte, err error) {
	// MaxPixels also keeps the library from running ImageMagick.
	decoded, err := imaging.Decode(bytes.NewReader(file), imaging.MaxPixels(maxImagePixels), imaging.Background(color.White))
	if err != nil {
		return "", nil, fmt.Errorf("the file is damaged: %w", err)
	}
	var buffer bytes.Buffer
	format, mediaType := imaging.PNG, "image/png"
	for side := maxImageSide; ; {
		buffer.Reset()
		if err := imaging.Encode(&buffer, imaging.Fit(decoded, side, side, imaging.Lanczos), format, imaging.JPEGQuality(jpegQuality)); err != nil {
			return "", nil, fmt.Errorf("encode %s: %w", mediaType, err)
		}
		switch {
		case buffer.Len() <= maxEncodedBytes:
			return mediaType, buffer.Bytes(), nil
		case format == imaging.PNG:
			format, mediaType = imaging.JPEG, "image/jpeg"
		default:
			side = side * 3 / 4
		}
	}
}
