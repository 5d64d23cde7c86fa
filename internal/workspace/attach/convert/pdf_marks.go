package convert

import (
	"math"
	"slices"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"sansheng/internal/i18n"
)

// maxInspectedObjects is the most page objects of one document that are searched for marks. The engine retains a handle for
// each until the document is read.
const maxInspectedObjects = 500_000

// pdfRectangle is a bounding box in points.
type pdfRectangle struct {
	interval
	bottom, top float64
}

func newPDFRectangle(x1, y1, x2, y2 float64) pdfRectangle {
	return pdfRectangle{interval{min(x1, x2), max(x1, x2)}, min(y1, y2), max(y1, y2)}
}

func (r pdfRectangle) getHeight() float64 { return r.top - r.bottom }

func (r pdfRectangle) getCenterY() float64 { return (r.top + r.bottom) / 2 }

// rotate returns r in the coordinates of a [pdfLine] that has quarterTurns.
func (r pdfRectangle) rotate(quarterTurns int) pdfRectangle {
	x1, y1 := rotatePoint(r.left, r.bottom, quarterTurns)
	x2, y2 := rotatePoint(r.right, r.top, quarterTurns)
	return newPDFRectangle(x1, y1, x2, y2)
}

// transform is exact only if matrix rotates by a multiple of 90 degrees.
func (r pdfRectangle) transform(matrix structs.FPDF_FS_MATRIX) pdfRectangle {
	a, b, c, d, e, f := float64(matrix.A), float64(matrix.B), float64(matrix.C), float64(matrix.D), float64(matrix.E), float64(matrix.F)
	return newPDFRectangle(a*r.left+c*r.bottom+e, b*r.left+d*r.bottom+f, a*r.right+c*r.top+e, b*r.right+d*r.top+f)
}

// pdfMarkDetector finds drawings that change the meaning of a page's text: check boxes and strike-through lines.
type pdfMarkDetector struct {
	pdfPage
	words []pdfWord
}

// getMarkWarning returns the warning about the marks that are drawn on or beside words, if any.
func (p pdfPage) getMarkWarning(words []pdfWord) i18n.Code {
	if len(words) == 0 {
		return i18n.Code{}
	}
	objects, err := p.engine.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: p.page})
	if err != nil {
		return i18n.AttachMarksUnchecked
	}
	detector := pdfMarkDetector{p, words}
	for i := range objects.Count {
		if *p.remainingObjects <= 0 {
			break
		}
		object, err := p.engine.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: p.page, Index: i})
		if err != nil {
			return i18n.AttachMarksUnchecked
		}
		if detector.findMark(object.PageObject, nil) {
			return i18n.AttachDrawnMarks
		}
	}
	if *p.remainingObjects <= 0 {
		return i18n.AttachMarksUnchecked
	}
	return i18n.Code{}
}

// findMark reports whether object is or contains a mark, and decrements remainingObjects for each object that it visits.
// formMatrices belong to the form XObjects that contain object, outermost first.
func (d pdfMarkDetector) findMark(object references.FPDF_PAGEOBJECT, formMatrices []structs.FPDF_FS_MATRIX) bool {
	*d.remainingObjects--
	kind, err := d.engine.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object})
	if err == nil && kind.Type == enums.FPDF_PAGEOBJ_FORM {
		return d.findMarkInForm(object, formMatrices)
	}
	if err != nil || kind.Type != enums.FPDF_PAGEOBJ_PATH {
		return false
	}
	bounds, err := d.engine.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object})
	if err != nil {
		return false
	}
	box := newPDFRectangle(float64(bounds.Left), float64(bounds.Bottom), float64(bounds.Right), float64(bounds.Top))
	for _, matrix := range slices.Backward(formMatrices) {
		box = box.transform(matrix)
	}
	return isStrikeThrough(box, d.words) || isLabelledSquare(box, d.words) && d.isOutline(object)
}

// findMarkInForm searches a form XObject, which is what flattening makes of a form field. PDFium limits their nesting.
func (d pdfMarkDetector) findMarkInForm(form references.FPDF_PAGEOBJECT, formMatrices []structs.FPDF_FS_MATRIX) bool {
	children, countErr := d.engine.FPDFFormObj_CountObjects(&requests.FPDFFormObj_CountObjects{PageObject: form})
	transform, matrixErr := d.engine.FPDFPageObj_GetMatrix(&requests.FPDFPageObj_GetMatrix{PageObject: form})
	if countErr != nil || matrixErr != nil {
		return false
	}
	formMatrices = append(formMatrices, transform.Matrix)
	for i := uint64(0); i < uint64(max(children.Count, 0)) && *d.remainingObjects > 0; i++ {
		child, err := d.engine.FPDFFormObj_GetObject(&requests.FPDFFormObj_GetObject{PageObject: form, Index: i})
		if err == nil && d.findMark(child.PageObject, formMatrices) {
			return true
		}
	}
	return false
}

// isOutline distinguishes a check box or a check mark from a solid shape, such as a bullet or a key in a chart's legend.
func (d pdfMarkDetector) isOutline(path references.FPDF_PAGEOBJECT) bool {
	mode, err := d.engine.FPDFPath_GetDrawMode(&requests.FPDFPath_GetDrawMode{PageObject: path})
	if err != nil {
		return false
	}
	if mode.FillMode == enums.FPDF_FILLMODE_NONE {
		return mode.Stroke
	}
	if mode.Stroke {
		const minLightComponent = 200
		fill, err := d.engine.FPDFPageObj_GetFillColor(&requests.FPDFPageObj_GetFillColor{PageObject: path})
		return err == nil && min(fill.FillColor.R, fill.FillColor.G, fill.FillColor.B) >= minLightComponent
	}
	// A border may be the filled area between two rectangles, each of 4 or 5 segments.
	const minBorderSegments, maxBorderSegments = 8, 10
	segments, err := d.engine.FPDFPath_CountSegments(&requests.FPDFPath_CountSegments{PageObject: path})
	return err == nil && minBorderSegments <= segments.Count && segments.Count <= maxBorderSegments
}

// isStrikeThrough reports whether box is a thin line that is mostly inside words, at the height of their lowercase letters.
// An underline is lower, and a table rule is mostly outside words.
func isStrikeThrough(box pdfRectangle, words []pdfWord) bool {
	const (
		maxThickness, minLength    = 4, 3      // in points
		minElevation, maxElevation = 0.15, 0.5 // above the baseline, in units of the font size
		minCoveredShare            = 0.7
	)
	if min(box.getWidth(), box.getHeight()) > maxThickness || max(box.getWidth(), box.getHeight()) < minLength {
		return false
	}
	var coveredWidth float64
	for _, word := range words {
		line := box.rotate(word.quarterTurns)
		elevation := (line.getCenterY() - word.baseline) / word.fontSize
		if elevation < minElevation || elevation > maxElevation || line.getWidth() < 2*line.getHeight() || word.getGap(line.interval) >= 0 {
			continue
		}
		coveredWidth -= word.getGap(line.interval)
		if coveredWidth >= minCoveredShare*line.getWidth() {
			return true
		}
	}
	return false
}

// isLabelledSquare reports whether box is a small square with a word beside it. A square around a number is a table cell.
func isLabelledSquare(box pdfRectangle, words []pdfWord) bool {
	const (
		minSide, maxSide = 6, 22 // in points
		maxAspectError   = 0.2
		maxLabelGap      = 3 // in units of the font size
	)
	side := box.getWidth()
	if side < minSide || side > maxSide || math.Abs(box.getHeight()-side) > maxAspectError*side {
		return false
	}
	hasLabel := false
	for _, word := range words {
		square := box.rotate(word.quarterTurns)
		if math.Abs(word.baseline+word.fontSize/3-square.getCenterY()) > side/2 {
			continue
		}
		gap := word.getGap(square.interval)
		if gap < -word.getWidth()/2 && isFigure([]pdfWord{word}) {
			return false
		}
		hasLabel = hasLabel || gap < maxLabelGap*word.fontSize
	}
	return hasLabel
}
