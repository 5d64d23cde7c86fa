// Package attachtest builds small documents for tests.
//
//	os.WriteFile("sales.xlsx", attachtest.BuildXLSX(attachtest.Sheet{Name: "Q1", Rows: [][]any{{"north", 12.5}}}), 0o600)
package attachtest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	schemaBaseURL     = "http://schemas.openxmlformats.org/"
	sheetNamespaces   = ` xmlns="` + schemaBaseURL + `spreadsheetml/2006/main" xmlns:r="` + schemaBaseURL + `officeDocument/2006/relationships"`
	wordNamespaces    = ` xmlns:w="` + schemaBaseURL + `wordprocessingml/2006/main" xmlns:r="` + schemaBaseURL + `officeDocument/2006/relationships"`
	contentTypePrefix = "application/vnd.openxmlformats-officedocument."
)

// Sheet is one sheet of a workbook.
type Sheet struct {
	Name   string
	Hidden bool
	// Rows hold up to 26 cells each. A cell is a string, int, float64, bool, time.Time, Formula, FormattedNumber or nil.
	Rows [][]any
	// MergedRanges holds ranges such as A2:A3.
	MergedRanges []string
}

// Formula is a cell's formula, without the =, and its saved result if it has one.
type Formula struct{ Text, Result string }

// FormattedNumber is a number, as stored, with an Excel number format.
type FormattedNumber struct{ Number, Format string }

// BuildXLSX returns a workbook.
func BuildXLSX(sheets ...Sheet) []byte {
	var b workbook
	var sheetsXML string
	file := officeFile{dir: "xl/", family: "spreadsheetml"}
	for i, sheet := range sheets {
		state := "visible"
		if sheet.Hidden {
			state = "hidden"
		}
		id := file.addPart("worksheet", fmt.Sprintf("sheet%d.xml", i+1), "<worksheet"+sheetNamespaces+">"+b.formatSheet(sheet)+"</worksheet>")
		sheetsXML += fmt.Sprintf(`<sheet name="%s" sheetId="%d" state="%s" r:id="%s"/>`, html.EscapeString(sheet.Name), i+1, state, id)
	}
	formats, styles := "", `<xf numFmtId="0"/>`
	for i, format := range b.formats {
		formats += fmt.Sprintf(`<numFmt numFmtId="%d" formatCode="%s"/>`, 164+i, html.EscapeString(format))
		styles += fmt.Sprintf(`<xf numFmtId="%d"/>`, 164+i)
	}
	file.addPart("styles", "styles.xml", "<styleSheet"+sheetNamespaces+"><numFmts>"+formats+"</numFmts><fonts><font/></fonts>"+
		"<fills><fill><patternFill/></fill></fills><borders><border/></borders><cellXfs>"+styles+"</cellXfs></styleSheet>")
	file.addPart("sharedStrings", "sharedStrings.xml", "<sst"+sheetNamespaces+">"+b.sharedStrings.String()+"</sst>")
	return file.buildZip("sheet.main", "workbook.xml", "<workbook"+sheetNamespaces+"><sheets>"+sheetsXML+"</sheets></workbook>")
}

type workbook struct {
	sharedStrings     strings.Builder
	sharedStringCount int
	formats           []string
}

func (b *workbook) formatSheet(sheet Sheet) string {
	var rows strings.Builder
	for r, row := range sheet.Rows {
		fmt.Fprintf(&rows, `<row r="%d">`, r+1)
		for c, value := range row {
			fmt.Fprintf(&rows, `<c r="%c%d"%s</c>`, 'A'+c, r+1, b.formatCell(value))
		}
		rows.WriteString("</row>")
	}
	merged := ""
	if sheet.MergedRanges != nil {
		merged = `<mergeCells><mergeCell ref="` + strings.Join(sheet.MergedRanges, `"/><mergeCell ref="`) + `"/></mergeCells>`
	}
	return "<sheetData>" + rows.String() + "</sheetData>" + merged
}

// formatCell returns the rest of a <c> element's start tag, and its content.
func (b *workbook) formatCell(value any) string {
	switch value := value.(type) {
	case nil:
		return ">"
	case string:
		b.sharedStrings.WriteString(`<si><t xml:space="preserve">` + html.EscapeString(value) + "</t></si>")
		b.sharedStringCount++
		return fmt.Sprintf(` t="s"><v>%d</v>`, b.sharedStringCount-1)
	case bool:
		return ` t="b"><v>` + map[bool]string{false: "0", true: "1"}[value] + "</v>"
	case time.Time:
		const unixEpoch = 25569
		return b.formatCell(FormattedNumber{fmt.Sprint(unixEpoch + float64(value.Unix())/86400), "d/m/yy"})
	case FormattedNumber:
		if !slices.Contains(b.formats, value.Format) {
			b.formats = append(b.formats, value.Format)
		}
		return fmt.Sprintf(` s="%d"><v>%s</v>`, slices.Index(b.formats, value.Format)+1, value.Number)
	case Formula:
		return "><f>" + html.EscapeString(value.Text) + "</f><v>" + value.Result + "</v>"
	}
	return fmt.Sprintf("><v>%v</v>", value)
}

// BuildDOCX returns a document of plain paragraphs.
func BuildDOCX(paragraphs ...string) []byte {
	var body string
	for _, text := range paragraphs {
		body += `<w:p><w:r><w:t xml:space="preserve">` + html.EscapeString(text) + "</w:t></w:r></w:p>"
	}
	return BuildWordXML(body, nil)
}

// BuildWordXML returns a document. body is the XML inside <w:body>; parts maps a part such as "styles" to its inner XML.
func BuildWordXML(body string, parts map[string]string) []byte {
	file := officeFile{dir: "word/", family: "wordprocessingml"}
	for _, kind := range slices.Sorted(maps.Keys(parts)) {
		file.addPart(kind, kind+".xml", "<w:"+kind+wordNamespaces+">"+parts[kind]+"</w:"+kind+">")
	}
	return file.buildZip("document.main", "document.xml", "<w:document"+wordNamespaces+"><w:body>"+body+"</w:body></w:document>")
}

type officeFile struct {
	dir, family, contentTypesXML, relationships string
	parts                                       [][2]string
}

// addPart adds a part that the main part references, and returns the relationship ID.
func (f *officeFile) addPart(kind, name, content string) string {
	id := fmt.Sprintf("rId%d", len(f.parts)+1)
	f.parts = append(f.parts, [2]string{f.dir + name, content})
	f.contentTypesXML += fmt.Sprintf(`<Override PartName="/%s" ContentType="%s+xml"/>`, f.dir+name, contentTypePrefix+f.family+"."+kind)
	f.relationships += formatRelationship(id, kind, name)
	return id
}

func (f *officeFile) buildZip(kind, mainPart, content string) []byte {
	const openTag, closeTag = `<Relationships xmlns="` + schemaBaseURL + `package/2006/relationships">`, "</Relationships>"
	relationshipsXML := openTag + f.relationships + closeTag
	f.addPart(kind, mainPart, content)
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, part := range append(f.parts,
		[2]string{f.dir + "_rels/" + mainPart + ".rels", relationshipsXML},
		[2]string{"_rels/.rels", openTag + formatRelationship("rId1", "officeDocument", f.dir+mainPart) + closeTag},
		[2]string{"[Content_Types].xml", `<Types xmlns="` + schemaBaseURL + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` + f.contentTypesXML + "</Types>"},
	) {
		w, _ := archive.Create(part[0]) // writing to a buffer cannot fail
		_, _ = w.Write([]byte(part[1]))
	}
	_ = archive.Close()
	return out.Bytes()
}

func formatRelationship(id, kind, target string) string {
	return fmt.Sprintf(`<Relationship Id="%s" Type="%sofficeDocument/2006/relationships/%s" Target="%s"/>`, id, schemaBaseURL, kind, target)
}
