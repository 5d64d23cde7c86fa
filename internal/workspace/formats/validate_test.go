package formats

import (
	"bytes"
	"context"
	"encoding/csv"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

var (
	validDOCX = attachtest.BuildDOCX("Report")
	validXLSX = attachtest.BuildXLSX(attachtest.Sheet{Name: "a", Rows: [][]any{{1}}})
	validPPTX = attachtest.BuildPPTX(attachtest.FormatPlaceholder("title", "Plan"))
	validPDF  = string(attachtest.BuildPDF("one", "two"))
)

func replacePart(original []byte, name, content string) string {
	return string(attachtest.ReplaceParts(original, map[string]string{name: content}))
}

func encodeImages(t *testing.T) (pngImage, jpegImage, gifImage string) {
	var buffers [3]bytes.Buffer
	pixels := image.NewGray(image.Rect(0, 0, 8, 8))
	require.NoError(t, png.Encode(&buffers[0], pixels))
	require.NoError(t, jpeg.Encode(&buffers[1], pixels, nil))
	require.NoError(t, gif.Encode(&buffers[2], pixels, nil))
	return buffers[0].String(), buffers[1].String(), buffers[2].String()
}

func TestValidateAcceptsLegitimateFiles(t *testing.T) {
	pngImage, jpegImage, gifImage := encodeImages(t)
	for name, content := range map[string]string{
		"a.docx": string(validDOCX), "a.XLSX": string(validXLSX), "a.pptx": string(validPPTX), "a.pdf": validPDF,
		"scan.pdf": string(attachtest.BuildPDF(attachtest.ScannedPage)),
		"password.pdf": strings.Replace(validPDF, "/Root",
			"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<"+strings.Repeat("11", 32)+">/U<"+strings.Repeat("22", 32)+">>>/Root", 1),
		"password.docx": ole2Signature + encryptedStreamName,
		"image.docx":    string(attachtest.BuildWordXML("<w:p><w:r><w:drawing><blip/></w:drawing></w:r></w:p>", nil)),
		"image.pptx":    string(attachtest.BuildPPTX("<p:pic><a:blip/></p:pic>")),
		"image.xlsx": string(attachtest.ReplaceParts(validXLSX, map[string]string{
			"xl/sheet1.xml":            "<worksheet><sheetData/><drawing/></worksheet>",
			"xl/_rels/sheet1.xml.rels": attachtest.FormatRelationships([2]string{"drawing", "drawing1.xml"}),
			"xl/drawing1.xml":          "<wsDr><oneCellAnchor><pic/></oneCellAnchor></wsDr>",
		})),
		"a.png": pngImage, "a.jpg": jpegImage, "a.gif": gifImage, "png.jpg": pngImage,
		"a.webp":  "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00",
		"lfs.png": gitLFSPointerPrefix + "v1\n",
		"a.zip":   replacePart(nil, "a.txt", "a"),

		"bom.json":              "\ufeff{}",
		"utf16.json":            "\xff\xfe[\x00]\x00",
		"utf16-no-bom.json":     "[\x00]\x00",
		"gbk.json":              "{\"a\": \"\xd5\xc5\xc8\xfd\"}",
		"latin1.json":           "[\"caf\xe9\\\"\"]",
		"duplicate.json":        `{"a": 1, "a": "\ud800"}`,
		"deep.json":             strings.Repeat("[", 20000) + strings.Repeat("]", 20000),
		"template.json":         `{"a": {{ value }}, "b": ${PORT}}`,
		"envsubst.json":         `{"b": ${PORT}}`,
		"web/tsconfig.app.json": "{/* a */ \"b\": [1,],} // c",
		".vscode/mcp.json":      "// a\n{}",
		"a.jsonl":               "{}\r\n\n[1]",
		"a.ipynb":               `{"nbformat": 4, "cells": [{"cell_type": "code"}]}`,

		"multi.yaml":   "a: !Ref b\n---\nc: &d !!python/tuple [1]\ne: *d\n",
		"helm.yaml":    "{{- if .Values.a }}\na: {{ .Values.a | quote }}\n{{- end }}\n",
		"maven.yml":    "version: @project.version@\n",
		"version.yaml": "%YAML 1.2\n---\na: 1\n",
		"comment.yaml": "# no overrides\n",
		"a.toml":       "[a]\nb = 2026-01-01\nc = {d = 1,\n e = 2,}\n",
		"rustfmt.toml": "",
		"config/a.yml": "",
		"entity.xml":   `<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>`,
		"gbk.xml":      "<?xml version=\"1.0\" encoding=\"GBK\"?>\n<a>\xd5\xc5\xc8\xfd</a>\n",
		"version.xml":  `<?xml version="1.1"?><a/>`,
		"a.svg":        `<!-- a --><svg xmlns="http://www.w3.org/2000/svg"/>`,

		"bare.csv":      "item,size\ndisk,5\" wide\n\"Dune\" (1965),\"a\n\"\"b\"\"\"\nragged\n",
		"semicolon.csv": "a;b\n1,\"5;\"x\ny\"\n",
		"backslash.csv": `a,"b \" c"`,
		"a.tsv":         "a\t\"b\n",
		"a.md":          "BM is a prefix of bitmaps",
		"app.html":      "<div id=root></div>",

		"pkg/__init__.py": "", "requirements-dev.txt": "", "a.unknown": "\x00",
		"pkg/testdata/a.json": "{", "src/__fixtures__/a.docx": "", "tests/unit/data/bad.yaml": "[",
	} {
		assert.NoError(t, Validate(t.Context(), name, []byte(content)), name)
	}
}

func TestValidateRejectsFakesWithCause(t *testing.T) {
	pngImage, jpegImage, _ := encodeImages(t)
	for name, test := range map[string]struct{ content, expectedCause string }{
		"markdown.docx":  {"# Report", "text/plain"},
		"html.xlsx":      {"<html><table></table>", "text/html"},
		"markdown.pptx":  {"# Slide", "text/plain"},
		"markdown.pdf":   {"# Report", "text/plain"},
		"pdf.docx":       {validPDF, "application/pdf"},
		"old.docx":       {ole2Signature, "old Office format"},
		"header.pdf":     {"%PDF-1.4\nReport\n%%EOF", "corrupt"},
		"truncated.pdf":  {validPDF[:strings.LastIndex(validPDF, "endstream")], "truncated"},
		"blank.pdf":      {string(attachtest.BuildPDF("")), "no content"},
		"empty.pdf":      {"", "empty"},
		"truncated.docx": {string(validDOCX[:300]), "truncated"},
		"workbook.docx":  {string(validXLSX), "wordprocessingml.document.main"},
		"types.docx":     {replacePart(validDOCX, "[Content_Types].xml", ""), "[Content_Types].xml is missing"},
		"rels.docx":      {replacePart(validDOCX, "_rels/.rels", ""), "officeDocument"},
		"main.docx":      {replacePart(validDOCX, "word/document.xml", ""), "word/document.xml is missing"},
		"namespace.docx": {replacePart(validDOCX, "word/document.xml", "<document><t>a</t></document>"), "root element"},
		"ampersand.docx": {string(attachtest.BuildWordXML("<w:p><w:r><w:t>R&D</w:t></w:r></w:p>", nil)), "corrupt"},
		"sheet.xlsx":     {replacePart(validXLSX, "xl/sheet1.xml", ""), "sheet1.xml is missing"},
		"layout.pptx":    {replacePart(validPPTX, "ppt/_rels/slide1.xml.rels", ""), "slideLayout"},
		"theme.pptx":     {replacePart(validPPTX, "ppt/theme.xml", ""), "theme.xml is missing"},
		"blank.docx":     {string(attachtest.BuildDOCX(" ")), "no content"},
		"blank.xlsx":     {string(attachtest.BuildXLSX(attachtest.Sheet{Name: "a"})), "no content"},
		"blank.pptx":     {string(attachtest.BuildPPTX(attachtest.FormatPlaceholder("title", ""))), "no content"},
		"empty.zip":      {replacePart(nil, "a", ""), "no content"},
		"text.zip":       {"files", "text/plain"},
		"svg.png":        {"<svg/>", "text/plain"},
		"text.gif":       {"GIF89a placeholder", "truncated"},
		"text.webp":      {"图片", "text/plain"},
		"truncated.png":  {pngImage[:40], "truncated"},
		"truncated.jpg":  {jpegImage[:200], "truncated"},

		"comma.json":      {"{\n\"a\": 1,\n}", "line 3"},
		"comment.json":    {"// a\n{}", "line 1"},
		"fence.json":      {"```json\n{}\n```", "line 1"},
		"truncated.json":  {`{"a": "{{ name }}", "b": [`, "line 1"},
		"tsconfig.json":   {"{ // a", "EOF"},
		"a.jsonl":         {"{}\n{\n{}", "line 2"},
		"object.ipynb":    {"{}", `"cells"`},
		"blank.ipynb":     {`{"nbformat": 4, "cells": []}`, "no content"},
		"second.yaml":     {"a: 1\n---\nb: [1\n", "line"},
		"actions.yml":     {"a: ${{ b }}\n c: d: e\n", "line 2"},
		"a.toml":          {"a = 1\nb = text\n", "line 2"},
		"unclosed.xml":    {"<a><b></a>", "closed by"},
		"text.xml":        {"Report", "root element"},
		"html.svg":        {"<html/>", "expected svg"},
		"entity.svg":      {"<svg>&nbsp;</svg>", "nbsp"},
		"unclosed.csv":    {"a,b\n1,\"x\n2,y\n", "line 2"},
		"reopened.csv":    {"a,b\n1,\"x\n2,\"y\"\n", "line 2"},
		"workbook.csv":    {string(validXLSX), "application/zip"},
		"empty.csv":       {"", "empty"},
		"bom.txt":         {"\ufeff", "empty"},
		"data/report.md":  {" \n", "empty"},
		"latest/data.yml": {"", "empty"},
	} {
		err := Validate(t.Context(), name, []byte(test.content))
		if assert.True(t, i18n.FormatInvalid.Is(err), "%s: %v", name, err) {
			assert.ErrorContains(t, err, test.expectedCause, name)
			assert.Contains(t, i18n.LocalizeError(err, i18n.Chinese), name+" 无法按")
		}
	}
}

func TestCancellationIsNotInvalidAndIsNotCached(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	content := attachtest.BuildDOCX("cancelled")
	require.Equal(t, context.Canceled, Validate(ctx, "a.docx", content))
	require.Equal(t, context.Canceled, Validate(ctx, "a.json", []byte("{")))
	require.NoError(t, Validate(t.Context(), "a.docx", content))
}

func TestValidateAcceptsAllCSVWriterOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var content bytes.Buffer
		writer := csv.NewWriter(&content)
		writer.Comma = rapid.SampledFrom([]rune(",;\t")).Draw(t, "delimiter")
		field := rapid.StringOf(rapid.RuneFrom([]rune("a,;\"\n 茶")))
		rows := rapid.SliceOf(rapid.SliceOfN(field, 2, 2)).Draw(t, "rows")
		require.NoError(t, writer.WriteAll(append([][]string{{"a", "b"}}, rows...)))
		require.NoError(t, Validate(t.Context(), "a.csv", content.Bytes()))
	})
}

func FuzzValidate(f *testing.F) {
	f.Add([]byte("a,\"b\n,\""))
	f.Add([]byte("<svg>{{"))
	f.Add(validPPTX)
	f.Fuzz(func(t *testing.T, content []byte) {
		for extension := range validators {
			err := Validate(t.Context(), "a"+extension, content)
			require.True(t, err == nil || i18n.FormatInvalid.Is(err), "%s: %v", extension, err)
		}
	})
}
