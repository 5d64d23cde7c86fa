package convert

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"golang.org/x/text/unicode/norm"

	"sansheng/internal/i18n"
)

// maxScannedPageChars is the most text that a scanner's watermark or a page number leaves on a scanned page.
const maxScannedPageChars = 50

// renderedPageWarnings maps each warning for which a page is rendered to the warning that replaces it afterwards.
var renderedPageWarnings = map[i18n.Code]i18n.Code{
	i18n.AttachPartScanned: i18n.AttachPagesAsImages,
	i18n.AttachGarbled:     i18n.AttachPagesAsImages,
	i18n.AttachDrawnMarks:  i18n.AttachMarksAsImages,
}

func extractPDF(ctx context.Context, src Source, w io.Writer) (Result, error) {
	pool, err := loadPDFEngine()
	if err != nil {
		return Result{}, err
	}
	engine, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return Result{}, err
	}
	stop := context.AfterFunc(ctx, func() { _ = engine.Kill() })
	defer func() {
		if stop() {
			_ = engine.Close()
		}
	}()
	doc := &pdfDocument{SectionReader: io.NewSectionReader(src.Content, 0, src.Content.Size()), engine: engine}
	if err := doc.open(); err != nil {
		return Result{}, err
	}
	count, err := engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: doc.handle})
	if err != nil {
		return Result{}, wrapParseError(err)
	}
	if count.PageCount > maxSections {
		return Result{}, i18n.AttachTooManySections.Invalid(maxSections)
	}
	pagesByWarning, hasContent, layout := map[i18n.Code][]string{}, false, &pdfLayout{}
	remainingObjects := maxInspectedObjects
	for i := 0; i < count.PageCount && ctx.Err() == nil; i++ {
		if err := doc.reopenIfLarge(); err != nil {
			return Result{}, err
		}
		page := pdfPage{engine, requests.Page{ByIndex: &requests.PageByIndex{Document: doc.handle, Index: i}}, &remainingObjects}
		text, warning := page.read(layout)
		if renderedWarning, needsImage := renderedPageWarnings[warning]; needsImage {
			imagePath, err := page.saveImage(src)
			if err != nil {
				return Result{}, err
			}
			if imagePath != "" {
				warning, text = renderedWarning, "[image of this page, for read_file: "+imagePath+"]\n"+text
			}
		}
		hasContent = hasContent || text != ""
		if number := strconv.Itoa(i + 1); warning != (i18n.Code{}) {
			pagesByWarning[warning] = append(pagesByWarning[warning], number)
			text = strings.TrimSpace("[" + warning.Format(i18n.English, number) + "]\n" + text)
		}
		if _, err := fmt.Fprintf(w, "[PDF page %d of %d]\n%s\n\n", i+1, count.PageCount, text); err != nil {
			return Result{}, err
		}
	}
	var result Result
	hasUnrenderedPages := false
	for _, warning := range []i18n.Code{
		i18n.AttachBadPages, i18n.AttachPagesAsImages, i18n.AttachPartScanned, i18n.AttachGarbled,
		i18n.AttachMarksAsImages, i18n.AttachDrawnMarks, i18n.AttachMarksUnchecked,
	} {
		if pages := pagesByWarning[warning]; pages != nil {
			result.Warnings = append(result.Warnings, warning.Err(joinTruncated(pages)))
			_, needsImage := renderedPageWarnings[warning]
			hasUnrenderedPages = hasUnrenderedPages || needsImage
		}
	}
	isImageLimitReached := hasUnrenderedPages && src.RemainingPageImages != nil && *src.RemainingPageImages == 0
	if isImageLimitReached {
		result.Warnings = append(result.Warnings, i18n.AttachPageImageLimit.Err(MaxPageImages))
	}
	switch {
	case hasContent, isImageLimitReached:
		return result, nil
	case pagesByWarning[i18n.AttachPartScanned] != nil:
		return Result{}, i18n.AttachScanned.Err()
	case result.Warnings != nil:
		return Result{}, result.Warnings[0]
	}
	return Result{}, i18n.AttachNoText.Err()
}

type pdfPage struct {
	engine pdfium.Pdfium
	page   requests.Page
	// remainingObjects is the unused part of maxInspectedObjects. All pages of a document share it.
	remainingObjects *int
}

// read returns the page's text, and the warning that applies to it, if any.
func (p pdfPage) read(layout *pdfLayout) (text string, warning i18n.Code) {
	words, garbled, err := p.readWords()
	if len(words) > 0 {
		text = strings.TrimSpace(layout.formatPage(slices.Clone(words))) // formatPage modifies its argument
	}
	switch {
	case err != nil:
		return "", i18n.AttachBadPages
	case garbled:
		warning = i18n.AttachGarbled
	case utf8.RuneCountInString(text) < maxScannedPageChars && p.isMostlyImage(text == ""):
		warning = i18n.AttachPartScanned
	default:
		warning = p.getMarkWarning(words)
	}
	return strings.TrimSpace(text + p.readAnnotations()), warning
}

func (p pdfPage) readWords() (words []pdfWord, garbled bool, err error) {
	textPage, err := p.engine.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: p.page})
	if err != nil {
		return nil, false, err
	}
	defer func() { _, _ = p.engine.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: textPage.TextPage}) }()
	chars, err := p.engine.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: textPage.TextPage})
	if err != nil || chars.Count <= 0 {
		return nil, false, err
	}
	words, err = (&pdfTextPage{engine: p.engine, handle: textPage.TextPage}).readWords(chars.Count)
	if err != nil {
		return nil, false, err
	}
	// One call per character is slow, so check a sample. A single unmapped bullet does not count as garbled text.
	const maxSamples, maxUnmappedPercent = 40, 20
	sampledCount, unmappedCount := 0, 0
	for i := 0; i < chars.Count; i += chars.Count/maxSamples + 1 {
		sampledCount++
		mapping, err := p.engine.FPDFText_HasUnicodeMapError(&requests.FPDFText_HasUnicodeMapError{TextPage: textPage.TextPage, Index: i})
		if err == nil && mapping.HasUnicodeMapError {
			unmappedCount++
		}
	}
	return words, 100*unmappedCount > maxUnmappedPercent*sampledCount, nil
}

// isMostlyImage reports whether images cover over a third of the page. If hasNoText is set, any drawing is enough, since it
// may be letters converted to outlines.
func (p pdfPage) isMostlyImage(hasNoText bool) bool {
	objects, err := p.engine.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: p.page})
	if err != nil || hasNoText {
		return err != nil || objects.Count > 0
	}
	size, err := p.engine.GetPageSize(&requests.GetPageSize{Page: p.page})
	if err != nil {
		return true
	}
	var coveredArea float64
	for i := range objects.Count {
		object, err := p.engine.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: p.page, Index: i})
		if err != nil {
			return true
		}
		kind, err := p.engine.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		if err != nil || kind.Type != enums.FPDF_PAGEOBJ_IMAGE && kind.Type != enums.FPDF_PAGEOBJ_FORM {
			continue
		}
		if box, err := p.engine.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject}); err == nil {
			coveredArea += float64((box.Right - box.Left) * (box.Top - box.Bottom))
		}
	}
	return coveredArea > size.Width*size.Height/3
}

// readAnnotations returns filled-in form fields, comments and link targets, which are not part of a page's text.
func (p pdfPage) readAnnotations() string {
	count, err := p.engine.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: p.page})
	if err != nil {
		return ""
	}
	var text strings.Builder
	for i := range count.Count {
		annotation, err := p.engine.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: p.page, Index: i})
		if err != nil {
			continue
		}
		getValue := func(key string) string {
			value, err := p.engine.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: annotation.Annotation, Key: key})
			if err != nil {
				return ""
			}
			return cleanPDFText(value.Value)
		}
		if value := getValue("V"); value != "" {
			fmt.Fprintf(&text, "\n[form field %s: %s]", getValue("T"), value)
		} else if comment := getValue("Contents"); comment != "" {
			fmt.Fprintf(&text, "\n[comment: %s]", comment)
		}
		if target := p.readLinkTarget(annotation.Annotation); target != "" {
			fmt.Fprintf(&text, "\n[link: <%s>]", target)
		}
		_, _ = p.engine.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: annotation.Annotation})
	}
	return text.String()
}

// readLinkTarget returns the URI of a link annotation, or "" for any other annotation.
func (p pdfPage) readLinkTarget(annotation references.FPDF_ANNOTATION) string {
	link, err := p.engine.FPDFAnnot_GetLink(&requests.FPDFAnnot_GetLink{Annotation: annotation})
	if err != nil {
		return ""
	}
	action, err := p.engine.FPDFLink_GetAction(&requests.FPDFLink_GetAction{Link: link.Link})
	if err != nil || action.Action == nil {
		return ""
	}
	uri, err := p.engine.FPDFAction_GetURIPath(&requests.FPDFAction_GetURIPath{Document: p.page.ByIndex.Document, Action: *action.Action})
	if err != nil || uri.URIPath == nil {
		return ""
	}
	return cleanPDFText(*uri.URIPath)
}

// cleanPDFText normalizes text to the characters that a user would type, so that a search finds it.
func cleanPDFText(text string) string {
	var clean strings.Builder
	for _, r := range text {
		switch {
		case r == 2 || r == 0xfffe: // PDFium's marks for a hyphen that ends a line
			clean.WriteString("-\n")
		case unicode.Is(unicode.Radical, r) || 'ﬀ' <= r && r <= 'ﬆ': // fonts share one glyph between ⼀ and 一
			clean.WriteString(norm.NFKC.String(string(r)))
		case r == '\n' || r == '\t' || !unicode.IsControl(r):
			clean.WriteRune(r)
		}
	}
	return strings.TrimSpace(clean.String())
}
