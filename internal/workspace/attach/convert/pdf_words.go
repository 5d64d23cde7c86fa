package convert

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"
)

// maxLetterGap is the widest gap inside a word, in units of the font size.
const maxLetterGap = 0.4

// pdfLine is the line on which text is drawn, in points, on a page that is rotated so that the text runs left to right.
type pdfLine struct {
	baseline, fontSize float64
	// quarterTurns is the counterclockwise rotation of the text on the page, from 0 to 3.
	quarterTurns int
}

// interval is a horizontal extent.
type interval struct{ left, right float64 }

// getGap returns the distance to other, which is negative if they overlap.
func (i interval) getGap(other interval) float64 {
	return max(i.left, other.left) - min(i.right, other.right)
}

func (i interval) getUnion(other interval) interval {
	return interval{min(i.left, other.left), max(i.right, other.right)}
}

func (i interval) getWidth() float64 { return i.right - i.left }

// pdfWord is a run of adjacent characters on one baseline and of one size.
type pdfWord struct {
	interval
	pdfLine
	text []rune
	// separator is the white space that PDFium reports before the word: "", " " or "\n".
	separator string
	position  scriptPosition
}

// pdfTextPage reads characters and their positions.
type pdfTextPage struct {
	engine pdfium.Pdfium
	handle references.FPDF_TEXTPAGE
	// lastBox and lastLine belong to the last character that was measured.
	lastBox  structs.FPDF_FS_RECTF
	lastLine pdfLine
}

// readCharacters returns one element for each of PDFium's character indexes.
func (t *pdfTextPage) readCharacters(count int) ([]rune, error) {
	text, err := t.engine.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: t.handle, Count: count})
	if err != nil {
		return nil, err
	}
	characters := []rune(text.Text)
	if len(characters) == count {
		return characters, nil
	}
	// The text omits some characters and joins surrogate pairs, so its indexes differ.
	characters = make([]rune, count)
	for i := range characters {
		character, err := t.engine.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: t.handle, Index: i})
		if err != nil {
			return nil, err
		}
		characters[i] = rune(min(character.Unicode, unicode.MaxRune))
		if i > 0 && utf16.IsSurrogate(characters[i-1]) {
			characters[i-1], characters[i] = utf16.DecodeRune(characters[i-1], characters[i]), 0
		}
	}
	return characters, nil
}

// readWords returns the page's words in the order in which PDFium reads them.
func (t *pdfTextPage) readWords(count int) (words []pdfWord, err error) {
	characters, err := t.readCharacters(count)
	if err != nil {
		return nil, err
	}
	separator, isPreviousMeasured := "", false
	for i, character := range characters {
		switch {
		case character == 0:
			continue
		case character == '\n':
			separator = "\n"
			continue
		case unicode.IsSpace(character):
			if separator == "" {
				separator = " "
			}
			continue
		case isInteriorLetter(characters, i): // calls into PDFium are slow, and a word's extent needs only its ends
			last := &words[len(words)-1]
			last.text, isPreviousMeasured = append(last.text, character), false
			continue
		}
		word, err := t.measureCharacter(i)
		if err != nil {
			return nil, err
		}
		word.text, word.separator = t.decodeCharacter(i, character), separator
		last := len(words) - 1
		if last >= 0 && !isPreviousMeasured {
			words[last].right = max(words[last].right, word.left) // the interior letters fill the gap
		}
		if last >= 0 && separator == "" && isSameLine(words[last].pdfLine, word.pdfLine) && words[last].getGap(word.interval) < maxLetterGap*word.fontSize {
			words[last].text = append(words[last].text, word.text...)
			words[last].interval = words[last].getUnion(word.interval)
		} else {
			words = append(words, word)
		}
		separator, isPreviousMeasured = "", true
	}
	return words, nil
}

// isInteriorLetter reports whether the character at index and both of its neighbours are cased letters.
func isInteriorLetter(characters []rune, index int) bool {
	isCased := func(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) }
	return index > 0 && index+1 < len(characters) && isCased(characters[index-1]) && isCased(characters[index]) && isCased(characters[index+1])
}

func isSameLine(a, b pdfLine) bool {
	const tolerance = 0.1
	return a.quarterTurns == b.quarterTurns && math.Abs(a.baseline-b.baseline) <= tolerance*a.fontSize && math.Abs(a.fontSize-b.fontSize) <= tolerance*a.fontSize
}

// measureCharacter returns a word that has the geometry of the character at index, and no text.
func (t *pdfTextPage) measureCharacter(index int) (pdfWord, error) {
	response, err := t.engine.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: t.handle, Index: index})
	if err != nil {
		return pdfWord{}, err
	}
	box := response.Rect
	if box.Top != t.lastBox.Top || box.Bottom != t.lastBox.Bottom || t.lastLine.quarterTurns%2 == 1 {
		if t.lastLine, err = t.measureLine(index, box); err != nil {
			return pdfWord{}, err
		}
	}
	t.lastBox = box
	x1, _ := rotatePoint(float64(box.Left), float64(box.Bottom), t.lastLine.quarterTurns)
	x2, _ := rotatePoint(float64(box.Right), float64(box.Top), t.lastLine.quarterTurns)
	return pdfWord{interval: interval{min(x1, x2), max(x1, x2)}, pdfLine: t.lastLine}, nil
}

func (t *pdfTextPage) measureLine(index int, box structs.FPDF_FS_RECTF) (line pdfLine, err error) {
	origin, err := t.engine.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: t.handle, Index: index})
	if err != nil {
		return line, err
	}
	size, err := t.engine.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: t.handle, Index: index})
	if err != nil {
		return line, err
	}
	transform, err := t.engine.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: t.handle, Index: index})
	if err != nil {
		return line, err
	}
	matrix := transform.Matrix
	angle := math.Atan2(float64(matrix.B)*size.FontSize, float64(matrix.A)*size.FontSize) // a negative size turns the text over
	line.quarterTurns = int(math.Round(angle/(math.Pi/2))) & 3
	_, line.baseline = rotatePoint(origin.X, origin.Y, line.quarterTurns)
	line.fontSize = math.Abs(size.FontSize) * math.Hypot(float64(matrix.C), float64(matrix.D))
	// A Type 3 font has its own scale, so its nominal size may be far from the size that is drawn.
	_, height := rotatePoint(float64(box.Right-box.Left), float64(box.Top-box.Bottom), line.quarterTurns)
	const maxHeightToSize = 4
	if math.Abs(height) > maxHeightToSize*line.fontSize {
		line.fontSize = math.Abs(height)
	}
	return line, nil
}

// rotatePoint rotates a point clockwise about the origin.
func rotatePoint(x, y float64, quarterTurns int) (rotatedX, rotatedY float64) {
	for range quarterTurns {
		x, y = y, -x
	}
	return x, y
}

// decodeCharacter converts a symbol font's character, such as a check mark, to Unicode.
func (t *pdfTextPage) decodeCharacter(index int, character rune) []rune {
	const firstCheckMark, lastCheckMark = 0xfb, 0xfe // in Wingdings
	if !isSymbolCodePoint(character) && (character < firstCheckMark || character > lastCheckMark) {
		return []rune{character}
	}
	font, err := t.engine.FPDFText_GetFontInfo(&requests.FPDFText_GetFontInfo{TextPage: t.handle, Index: index})
	if err != nil {
		return []rune{character}
	}
	name := strings.ToLower(font.FontName[strings.IndexByte(font.FontName, '+')+1:]) // a subset has a prefix
	name = strings.NewReplacer("-regular", "", "symbolmt", "symbol", "wingdings2", "wingdings 2", "wingdings3", "wingdings 3").Replace(name)
	return []rune(decodeSymbols(name, string(character)))
}
