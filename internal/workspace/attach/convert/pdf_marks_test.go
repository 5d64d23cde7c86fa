package convert

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

// markedText spans x=100 to x=180 on the baseline y=700.
const markedText = "Pay 300 in March"

func drawMarkedPage(operators string) string {
	return attachtest.AddGraphics(attachtest.DrawPage(drawText(100, 700, markedText), drawText(100, 688, "12 34")), operators)
}

func TestPDFMarkDetection(t *testing.T) {
	for name, test := range map[string]struct {
		operators string
		isMark    bool
	}{
		"stroked strike-through":       {"120 703 m 135 703 l S", true},
		"filled strike-through":        {"100 702.5 80 0.6 re f", true},
		"check box":                    {"85 699 9 9 re S", true},
		"check box after its label":    {"1 g 190 699 9 9 re B", true},
		"check box with filled border": {"85 699 9 9 re 86 700 7 7 re f*", true},
		"check mark":                   {"86 703 m 89 700 l 94 708 l S", true},
		"check box in a form XObject":  {"0.09 0 0 0.09 85 699 cm /Box Do", true},
		"underline":                    {"100 698.5 80 0.6 re f", false},
		"table rules":                  {"50 697 m 400 697 l S 50 710 m 400 710 l S 110 680 m 110 720 l S", false},
		"table rule behind text":       {"50 703 m 400 703 l S", false},
		"line after text":              {"182 703 m 220 703 l S", false},
		"square table cell":            {"98 685 13 12 re S", false},
		"solid bullet":                 {"85 699 8 8 re f", false},
		"legend key":                   {"0 0 1 rg 85 699 9 9 re B", false},
		"chart marker":                 {"400 300 9 9 re S", false},
		"large form XObject":           {"1 0 0 1 85 699 cm /Box Do", false},
	} {
		t.Run(name, func(t *testing.T) {
			actual := extract(t.Context(), "a.pdf", attachtest.BuildPDF(drawMarkedPage(test.operators)))
			if test.isMark {
				actual.requireWarnings(t, i18n.AttachDrawnMarks)
			} else {
				actual.requireWarnings(t)
			}
			require.Contains(t, actual.text, markedText)
		})
	}
}

func TestPDFPageWithMarksIsRendered(t *testing.T) {
	marked := drawMarkedPage("85 699 9 9 re S")
	content := attachtest.BuildPDF(drawMarkedPage(""), marked, marked)
	var text strings.Builder
	result, err := ExtractText(t.Context(), Source{
		Content: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), RemainingPageImages: new(1),
		SaveFile: func(name string, image []byte) (string, error) {
			require.True(t, IsImage(bytes.NewReader(image)))
			return name, nil
		},
	}, &text)
	extraction{Result: result, err: err}.requireWarnings(t, i18n.AttachMarksAsImages, i18n.AttachDrawnMarks, i18n.AttachPageImageLimit)
	require.Contains(t, text.String(), "accept images: 2]\n[image of this page, for read_file: page-2.jpg]\n"+markedText)
	require.Contains(t, text.String(), "does not show: 3]\n"+markedText)
}
