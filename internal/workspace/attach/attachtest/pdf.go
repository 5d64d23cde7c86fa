package attachtest

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf16"
)

// ScannedPage is an argument of BuildPDF for a page that is one image.
const ScannedPage = "\x00scanned"

const drawnPagePrefix = "\x00drawn"

// PDFText is text at a position, in points from the page's lower left corner. An ASCII character is half as wide as FontSize.
type PDFText struct {
	X, Y, FontSize float64
	Text           string
}

// DrawPage returns an argument of BuildPDF for a page that draws texts in the order given.
func DrawPage(texts ...PDFText) string {
	page := drawnPagePrefix
	for _, text := range texts {
		page += fmt.Sprintf("BT /F %g Tf %g %g Td %s Tj ET\n", text.FontSize, text.X, text.Y, formatHexString(text.Text))
	}
	return page
}

// AddGraphics returns page, a result of DrawPage, with the given content stream operators. They may call the form XObject
// /Box, which strokes a square whose sides are 100 units long.
func AddGraphics(page, operators string) string { return page + "q " + operators + " Q\n" }

// BuildPDF returns a document with the given text, in Chinese or English, on each page. Like many PDFs from Chinese
// software, it refers to a standard font and encoding without embedding them.
func BuildPDF(pages ...string) []byte {
	const boxOperators = "0 0 100 100 re S"
	objects := []string{
		"<</Type/Catalog/Pages 2 0 R>>",
		"", // the page tree, once the pages are known
		"<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType0" +
			"/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>/W[1 95 500]" +
			"/FontDescriptor<</Type/FontDescriptor/FontName/STSong-Light/Flags 6/FontBBox[0 -200 1000 900]" +
			"/ItalicAngle 0/Ascent 880/Descent -120/CapHeight 880/StemV 90>>>>]>>",
		fmt.Sprintf("<</Type/XObject/Subtype/Form/BBox[0 0 100 100]/Length %d>>\nstream\n%s\nendstream", len(boxOperators), boxOperators),
	}
	var kids string
	for _, page := range pages {
		content := buildContentStream(page)
		objects = append(objects,
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content),
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>/XObject<</Box 4 0 R>>>>/Contents %d 0 R>>", len(objects)+1))
		kids += fmt.Sprintf("%d 0 R ", len(objects))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Kids[%s]/Count %d>>", kids, len(pages))

	out, xref := bytes.NewBufferString("%PDF-1.4\n"), "0000000000 65535 f \n"
	for i, object := range objects {
		xref += fmt.Sprintf("%010d 00000 n \n", out.Len())
		fmt.Fprintf(out, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(out, "xref\n0 %[1]d\n%[2]strailer\n<</Size %[1]d/Root 1 0 R>>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, xref, out.Len())
	return out.Bytes()
}

func buildContentStream(page string) string {
	if page == ScannedPage {
		return "595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI"
	}
	if content, isDrawn := strings.CutPrefix(page, drawnPagePrefix); isDrawn {
		return content
	}
	content := "BT /F 12 Tf 16 TL 50 790 Td "
	for line := range strings.Lines(page) {
		content += formatHexString(strings.TrimSuffix(line, "\n")) + " Tj T* "
	}
	return content + "ET"
}

func formatHexString(text string) string {
	content := "<"
	for _, unit := range utf16.Encode([]rune(text)) {
		content += fmt.Sprintf("%04X", unit)
	}
	return content + ">"
}
