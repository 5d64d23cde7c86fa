package convert

import (
	"bytes"
	"fmt"
	"image/jpeg"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/requests"
)

// MaxPageImages is the most PDF pages that are rendered for one edict.
const MaxPageImages = 30

const (
	// pageImageSide is the longer side in pixels: 170 dpi for A4, and the most that is sent to a model.
	pageImageSide    = 2000
	pageImageQuality = 85
)

// saveImage renders the page and returns the path at which src stored it. The path is "" if src takes no more images, or if
// the page cannot be rendered.
func (p pdfPage) saveImage(src Source) (path string, err error) {
	if src.RemainingPageImages == nil || *src.RemainingPageImages <= 0 {
		return "", nil
	}
	*src.RemainingPageImages--
	content, isRendered := p.renderJPEG()
	if !isRendered {
		return "", nil
	}
	return src.SaveFile(fmt.Sprintf("page-%d.jpg", p.page.ByIndex.Index+1), content)
}

func (p pdfPage) renderJPEG() (content []byte, isRendered bool) {
	rendered, err := p.engine.RenderPageInPixels(&requests.RenderPageInPixels{
		Page: p.page, Width: pageImageSide, Height: pageImageSide, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT,
	})
	if err != nil {
		return nil, false
	}
	defer rendered.Cleanup()
	var file bytes.Buffer
	err = jpeg.Encode(&file, rendered.Result.RenderedImage, &jpeg.Options{Quality: pageImageQuality})
	return file.Bytes(), err == nil
}
