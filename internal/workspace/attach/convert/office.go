package convert

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"sansheng/internal/i18n"
)

// The XML of an Office file may decompress to maxCompressionRatio times the file's size, clamped to the two sizes below.
// Real workbooks have a ratio under 30. An untrusted file has the lower size as its limit.
const (
	maxCompressionRatio = 100
	minUnpackedSize     = 64 << 20
	maxUnpackedSize     = 1 << 30
)

// maxInMemoryPartSize limits a part that is held in memory, such as the styles.
const maxInMemoryPartSize = 32 << 20

// officeFile is an open DOCX, XLSX or PPTX file: a zip of XML parts that reference each other.
type officeFile struct {
	parts map[string]*zip.File
	// unpackedBytes counts every read against maxUnpackedBytes, since many relationships may reference one part.
	maxUnpackedBytes, unpackedBytes uint64
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
	Mode   string `xml:"TargetMode,attr"`
}

type relationshipList []relationship

func openOfficeFile(src Source) (*officeFile, error) {
	archive, err := zip.NewReader(src.Content, src.Content.Size())
	if err != nil {
		return nil, wrapParseError(err)
	}
	file := &officeFile{parts: map[string]*zip.File{}, maxUnpackedBytes: minUnpackedSize}
	if !src.IsUntrusted {
		file.maxUnpackedBytes = uint64(min(max(maxCompressionRatio*src.Content.Size(), minUnpackedSize), maxUnpackedSize))
	}
	for _, part := range archive.File {
		file.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
	}
	return file, nil
}

func (o *officeFile) hasPart(name string) bool { return o.parts[strings.ToLower(name)] != nil }

func extractOffice(ctx context.Context, src Source, w io.Writer) (Result, error) {
	file, err := openOfficeFile(src)
	if err != nil {
		return Result{}, err
	}
	if file.isOpenDocument("text") {
		return extractODT(ctx, file, w)
	}
	if file.isOpenDocument("spreadsheet") {
		return extractODS(ctx, file, src, w)
	}
	root, err := file.readRelationships(ctx, "")
	if err != nil {
		return Result{}, err
	}
	unknownFormatErr := i18n.AttachUnknownFormat.Err(strings.TrimSpace("zip " + path.Ext(src.Name)))
	mainParts := root.listTargets("officeDocument")
	if mainParts == nil || path.Ext(mainParts[0]) == ".bin" { // XLSB has a binary main part
		return Result{}, unknownFormatErr
	}
	mainPart := mainParts[0]
	name, err := file.readRootName(ctx, mainPart)
	if err != nil {
		return Result{}, err
	}
	file.unpackedBytes = 0 // the converter reads the main part again, and counts it then
	relationships, err := file.readRelationships(ctx, mainPart)
	if err != nil {
		return Result{}, err
	}
	switch name.Local {
	case "workbook":
		return extractXLSX(ctx, file, mainPart, relationships, src, w)
	case "presentation":
		return extractPPTX(ctx, file, mainPart, relationships, w)
	case "document":
		return extractDOCX(ctx, file, mainPart, relationships, w)
	}
	return Result{}, unknownFormatErr
}

// readPart passes a part's decoder to consume. The zip reader enforces the declared size, so a zip bomb is rejected unread.
// remainingElements is nil for a part that is streamed.
func (o *officeFile) readPart(ctx context.Context, name string, remainingElements *int, consume func(*xml.Decoder) error) error {
	part := o.parts[strings.ToLower(name)]
	if part == nil {
		return wrapParseError(fmt.Errorf("%s is missing", name))
	}
	if part.UncompressedSize64 > o.maxUnpackedBytes-o.unpackedBytes {
		return i18n.AttachDecompressionLimit.Invalid(o.maxUnpackedBytes >> 20)
	}
	o.unpackedBytes += part.UncompressedSize64
	content, err := part.Open()
	if err != nil {
		return wrapParseError(err)
	}
	defer content.Close()
	input := bufio.NewReaderSize(content, 64<<10)
	if err := consume(newBoundedDecoder(ctx, input, remainingElements)); err != nil {
		return wrapParseError(err)
	}
	_, err = io.Copy(io.Discard, input) // the zip reader verifies the checksum only at EOF
	return wrapParseError(err)
}

// decodeParts reads whole parts into value.
func (o *officeFile) decodeParts(ctx context.Context, value any, names ...string) error {
	remainingElements := maxInMemoryElements
	for _, name := range names {
		if part := o.parts[strings.ToLower(name)]; part != nil && part.UncompressedSize64 > maxInMemoryPartSize {
			return i18n.AttachDecompressionLimit.Invalid(maxInMemoryPartSize >> 20)
		}
		if err := o.readPart(ctx, name, &remainingElements, func(d *xml.Decoder) error { return d.Decode(value) }); err != nil {
			return err
		}
	}
	return nil
}

// walkElements streams a part, and calls visit at every element that an earlier call did not consume.
func (o *officeFile) walkElements(ctx context.Context, name string, visit func(*xml.Decoder, xml.StartElement) error) error {
	return o.readPart(ctx, name, nil, func(d *xml.Decoder) error {
		for {
			token, err := d.Token()
			if errors.Is(err, io.EOF) {
				return nil
			} else if start, ok := token.(xml.StartElement); ok {
				err = visit(d, start)
			}
			if err != nil {
				return err
			}
		}
	})
}

// readRelationships returns a part's relationships, with internal targets resolved to part names.
func (o *officeFile) readRelationships(ctx context.Context, part string) (relationshipList, error) {
	dir, base := path.Split(part)
	name := dir + "_rels/" + base + ".rels"
	if !o.hasPart(name) {
		return nil, nil
	}
	var list struct {
		All relationshipList `xml:"Relationship"`
	}
	err := o.decodeParts(ctx, &list, name)
	for i, r := range list.All {
		if absolute, ok := strings.CutPrefix(r.Target, "/"); ok {
			list.All[i].Target = absolute
		} else if r.Mode != "External" {
			list.All[i].Target = path.Join(dir, r.Target)
		}
	}
	return list.All, err
}

func (rs relationshipList) listTargets(kind string) (names []string) {
	for _, r := range rs {
		if path.Base(r.Type) == kind {
			names = append(names, r.Target)
		}
	}
	return names
}

func (rs relationshipList) indexByID() map[string]relationship {
	byID := make(map[string]relationship, len(rs))
	for _, r := range rs {
		byID[r.ID] = r
	}
	return byID
}

func getAttribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func isTrue(value string) bool { return value == "1" || value == "true" }

// forEachChild calls visit at each child of the element that was just opened. visit must consume the child.
func forEachChild(d *xml.Decoder, visit func(xml.StartElement) error) error {
	for {
		token, err := d.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = visit(token)
		case xml.EndElement:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// readCharData returns the text of the element that was just opened. It is several times as fast as DecodeElement.
func readCharData(d *xml.Decoder) (string, error) {
	var text []byte
	for {
		token, err := d.Token()
		switch token := token.(type) {
		case xml.CharData:
			text = append(text, token...)
		case xml.StartElement:
			err = d.Skip()
		case xml.EndElement:
			return string(text), nil
		}
		if err != nil {
			return "", err
		}
	}
}
