package attachtest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"html"
	"io"
	"maps"
	"slices"
)

const slideNamespaces = ` xmlns:p="` + schemaBaseURL + `presentationml/2006/main" xmlns:a="` + schemaBaseURL + `drawingml/2006/main"` +
	` xmlns:r="` + schemaBaseURL + `officeDocument/2006/relationships"`

// BuildPPTX returns a presentation. Each argument is the XML inside the shape tree of one slide, ppt/slideN.xml.
func BuildPPTX(slides ...string) []byte {
	file := officeFile{dir: "ppt/", family: "presentationml"}
	var slideList string
	for i, shapes := range slides {
		name := fmt.Sprintf("slide%d.xml", i+1)
		id := file.addPart("slide", name, FormatSlide(shapes))
		slideList += fmt.Sprintf(`<p:sldId id="%d" r:id="%s"/>`, 256+i, id)
		file.parts = append(file.parts, [2]string{"ppt/_rels/" + name + ".rels", FormatRelationships([2]string{"slideLayout", "layout.xml"})})
	}
	file.parts = append(file.parts,
		[2]string{"ppt/layout.xml", "<p:sldLayout" + slideNamespaces + "/>"},
		[2]string{"ppt/_rels/layout.xml.rels", FormatRelationships([2]string{"slideMaster", "master.xml"})},
		[2]string{"ppt/master.xml", "<p:sldMaster" + slideNamespaces + "/>"},
		[2]string{"ppt/_rels/master.xml.rels", FormatRelationships([2]string{"theme", "theme.xml"})},
		[2]string{"ppt/theme.xml", "<a:theme" + slideNamespaces + "/>"})
	return file.buildZip("presentation.main", "presentation.xml", "<p:presentation"+slideNamespaces+"><p:sldIdLst>"+slideList+"</p:sldIdLst></p:presentation>")
}

// FormatSlide returns a slide part, or a notes part, with the given shapes.
func FormatSlide(shapes string) string {
	return "<p:sld" + slideNamespaces + "><p:cSld><p:spTree>" + shapes + "</p:spTree></p:cSld></p:sld>"
}

// FormatPlaceholder returns a shape of a kind such as "title" or "body", with one paragraph of text.
func FormatPlaceholder(kind, text string) string {
	return `<p:sp><p:nvSpPr><p:nvPr><p:ph type="` + kind + `"/></p:nvPr></p:nvSpPr><p:txBody><a:p><a:r><a:t>` + html.EscapeString(text) + "</a:t></a:r></a:p></p:txBody></p:sp>"
}

// FormatRelationships returns a relationships part from pairs of a kind and a target. Their IDs are rId1, rId2 and so on.
func FormatRelationships(pairs ...[2]string) string {
	var list string
	for i, pair := range pairs {
		relationship := formatRelationship(fmt.Sprint("rId", i+1), pair[0], pair[1])
		if pair[0] == "hyperlink" {
			relationship = relationship[:len(relationship)-len("/>")] + ` TargetMode="External"/>`
		}
		list += relationship
	}
	return `<Relationships xmlns="` + schemaBaseURL + `package/2006/relationships">` + list + "</Relationships>"
}

// ReplaceParts returns a zip with the given parts added or replaced. An empty value removes a part. original may be nil.
func ReplaceParts(original []byte, replacements map[string]string) []byte {
	parts := map[string]string{}
	if archive, err := zip.NewReader(bytes.NewReader(original), int64(len(original))); err == nil {
		for _, part := range archive.File {
			reader, _ := part.Open() // this package wrote the archive
			content, _ := io.ReadAll(reader)
			parts[part.Name] = string(content)
		}
	}
	maps.Copy(parts, replacements)
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if parts[name] != "" {
			w, _ := archive.Create(name) // writing to a buffer cannot fail
			_, _ = io.WriteString(w, parts[name])
		}
	}
	_ = archive.Close()
	return out.Bytes()
}
