package attach_test

import (
	"encoding/base64"
	"image/color"
	"image/jpeg"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/attach/attachtest"
)

func TestScannedAndGarbledPagesAreRendered(t *testing.T) {
	garbled := strings.NewReplacer("UniGB-UCS2-H", "Identity-H  ", "(GB1)", "(XYZ)").Replace(string(attachtest.BuildPDF("营收增长")))
	writeFiles(t, map[string]string{"a.pdf": string(attachtest.BuildPDF("Cover", attachtest.ScannedPage)), "b.pdf": garbled})
	files, notes, err := importPaths(t, "a.pdf", "b.pdf")
	require.NoError(t, err)
	const imagePath = "inputs/.text/a.pdf/1-page-2.jpg"
	require.Equal(t, []string{imagePath, "inputs/.text/b.pdf/1-page-1.jpg"}, attach.ListImages(notes))
	require.Contains(t, files[notes[0].TextPath], "[image of this page, for read_file: "+imagePath+"]")
	require.Contains(t, notes[0].Warning.En, "models that accept images: 2")

	page, err := jpeg.Decode(strings.NewReader(files[imagePath]))
	require.NoError(t, err)
	require.Equal(t, 2000, page.Bounds().Dy())
	require.InDelta(t, 0x80, color.GrayModel.Convert(page.At(700, 1000)).(color.Gray).Y, 2)
}

func TestEmailAttachmentsAreStored(t *testing.T) {
	scan := attachtest.BuildPDF(attachtest.ScannedPage)
	writeFiles(t, map[string]string{"a.eml": "Content-Type: application/pdf; name=\"../../scan.pdf\"\nContent-Transfer-Encoding: base64\n\n" +
		base64.StdEncoding.EncodeToString(scan)})
	files, notes, err := importPaths(t, "a.eml")
	require.NoError(t, err)
	require.Equal(t, string(scan), files["inputs/.text/a.eml/1-.._.._scan.pdf"])
	require.Equal(t, []string{"inputs/.text/a.eml/2-.._.._scan.pdf-page-1.jpg"}, attach.ListImages(notes))
}

func TestUnreadRTFAndEmailShowReasonInsteadOfEscapes(t *testing.T) {
	writeFiles(t, map[string]string{"a.doc": `{\rtf1 caf\'e9}`, "b.eml": "no header\n\nY2Fmw6k="})
	files, notes, err := importPaths(t, "a.doc", "b.eml")
	require.NoError(t, err)
	for i, reason := range []string{"it is RTF", "it is corrupt"} {
		require.Contains(t, notes[i].Warning.En, reason)
		require.Contains(t, files[notes[i].TextPath], "[not read: "+reason)
	}
}
