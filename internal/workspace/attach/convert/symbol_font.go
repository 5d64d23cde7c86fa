package convert

import (
	"fmt"
	"strings"
)

// symbolFontOffset is added to a symbol font's character code to give its private-use code point.
const symbolFontOffset = 0xf000

// symbolFonts maps a font's lowercase name and a character code to Unicode. The dingbat fonts list only the characters that
// commonly carry meaning.
var symbolFonts = map[string]map[rune]rune{
	"symbol": indexCharacters(map[rune]string{
		0x21: "!∀#∃%&∋()*+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
		0xa0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…",
		0xbf: "↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
		0xf1: "⟩∫",
	}),
	"wingdings": indexCharacters(map[rune]string{
		0x28: "☎", 0x2a: "✉", 0x43: "👍👎", 0x4a: "☺😐☹", 0x6c: "●○■☐☐☐☐", 0x75: "◆❖", 0x78: "☒", 0x9f: "•", 0xa1: "○", 0xa4: "◉",
		0xa7: "▪☐", 0xab: "★", 0xd8: "➢", 0xdf: "←→↑↓", 0xe7: "←→↑↓", 0xef: "⇦⇨⇧⇩", 0xfb: "✗✓☒☑",
	}),
	"wingdings 2": indexCharacters(map[rune]string{0x4f: "✗✓☒☑☒☒", 0xa3: "☐"}),
	"wingdings 3": indexCharacters(map[rune]string{0x70: "▲▼"}),
	"webdings":    indexCharacters(map[rune]string{0x61: "✓", 0x63: "☐", 0x72: "✗"}),
}

// indexCharacters expands runs of consecutive characters, each keyed by the code of its first.
func indexCharacters(runs map[rune]string) map[rune]rune {
	characters := map[rune]rune{' ': ' '}
	for code, run := range runs {
		for _, character := range run {
			characters[code] = character
			code++
		}
	}
	return characters
}

func isSymbolCodePoint(r rune) bool { return symbolFontOffset+' ' <= r && r <= symbolFontOffset+0xff }

// decodeSymbols converts text in a symbol font to Unicode. A character with no known equivalent becomes its font and code,
// such as [wingdings 0x41]. Text in any other font is unchanged.
func decodeSymbols(font, text string) string {
	font = strings.ToLower(font)
	characters := symbolFonts[font]
	if characters == nil {
		return text
	}
	var decoded strings.Builder
	for _, code := range text {
		if isSymbolCodePoint(code) {
			code -= symbolFontOffset
		}
		if character, isKnown := characters[code]; isKnown {
			decoded.WriteRune(character)
		} else if code < ' ' || code > 0xff {
			decoded.WriteRune(code)
		} else {
			fmt.Fprintf(&decoded, "[%s 0x%02X]", font, code)
		}
	}
	return decoded.String()
}

// decodePrivateUseSymbols is decodeSymbols for a font that applies only to private-use code points.
func decodePrivateUseSymbols(font, text string) string {
	if !strings.ContainsFunc(text, isSymbolCodePoint) {
		return text
	}
	var decoded strings.Builder
	for _, r := range text {
		if isSymbolCodePoint(r) {
			decoded.WriteString(decodeSymbols(font, string(r)))
		} else {
			decoded.WriteRune(r)
		}
	}
	return decoded.String()
}

// decodeCheckMark returns a list's bullet if it is a check mark, a cross or a check box, and "" for any other bullet.
func decodeCheckMark(font, bullet string) string {
	decoded := []rune(decodeSymbols(font, bullet))
	if len(decoded) == 1 && strings.ContainsRune("✓✔✅✗✘✕❌☐☑☒□", decoded[0]) {
		return string(decoded)
	}
	return ""
}

func getCheckBoxSymbol(isChecked bool) string {
	if isChecked {
		return "☒"
	}
	return "☐"
}
