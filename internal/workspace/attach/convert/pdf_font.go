package convert

import (
	"encoding/binary"
	"io/fs"
	"testing/fstest"
)

// buildFallbackFontFS returns PDFium's whole file system: one font that declares the East Asian scripts and draws every
// character as a box. Many Chinese PDFs name a font without embedding it. With no fallback their characters have no size,
// and PDFium drops isolated ones, such as 是 in a table.
func buildFallbackFontFS() fs.FS {
	const em, name = 1000, "StandIn"
	type table struct {
		tag   string
		words []uint16
	}
	nameWords := make([]uint16, 0, len(name)/2+1)
	for i := 0; i < len(name); i += 2 {
		nameWords = append(nameWords, binary.BigEndian.Uint16([]byte(name + " ")[i:]))
	}
	os2Table := make([]uint16, 43)
	os2Table[0], os2Table[2], os2Table[39] = 1, 400, 0b11111<<1 // version, weight, code page bits 17 to 21
	// The tables of a TrueType font, in the order of their tags.
	tables := []table{
		{"OS/2", os2Table},
		{"cmap", []uint16{0, 1, 3, 10, 0, 12, 13, 0, 0, 28, 0, 0, 0, 1, 0, 0x21, 3, 0xffff, 0, 1}}, // every character is glyph 1
		{"glyf", []uint16{1, 0, 0, em, 800, 3, 0, 0x0101, 0x0101, 0, 0, em, 0, 0, 800, 0, 0x10000 - 800, 0}},
		{"head", []uint16{1, 0, 1, 0, 0, 0, 0x5f0f, 0x3cf5, 0, em, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, em, 800, 0, 8, 2, 0, 0}},
		{"hhea", []uint16{1, 0, 800, 0, 0, em, 0, 0, em, 1, 0, 0, 0, 0, 0, 0, 0, 1}},
		{"hmtx", []uint16{em, 0, 0}},
		{"loca", []uint16{0, 0, 18}},
		{"maxp", []uint16{1, 0, 2, 4, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0}},
		{"name", append([]uint16{0, 1, 18, 1, 0, 0, 1, uint16(len(name)), 0}, nameWords...)},
	}
	font := []uint16{1, 0, 9, 128, 3, 16}
	var content []uint16
	for _, t := range tables {
		tag, offset := []byte(t.tag), 12+16*len(tables)+2*len(content)
		//nolint:gosec // the font has a few hundred bytes
		font = append(font, binary.BigEndian.Uint16(tag), binary.BigEndian.Uint16(tag[2:]), 0, 0, 0, uint16(offset), 0, uint16(2*len(t.words)))
		content = append(append(content, t.words...), make([]uint16, len(t.words)%2)...)
	}
	data, _ := binary.Append(nil, binary.BigEndian, append(font, content...)) // encoding []uint16 cannot fail
	return fstest.MapFS{"usr/share/fonts/stand-in.ttf": {Data: data}}
}
