package convert

import (
	"cmp"
	"context"
	"encoding/xml"
	"path"
	"strings"

	"sansheng/internal/i18n"
)

const contentTypesPart = "[Content_Types].xml"

// packageFormat is what an Office application requires of a package.
type packageFormat struct {
	// family is the name of the markup language in namespaces and content types.
	family, rootElement, mainContentType string
	// requiredChain lists relationship kinds, each of which every target of the previous kind must have.
	requiredChain []string
}

var packageFormats = map[string]packageFormat{
	".docx": {"wordprocessingml", "document", "document.main", nil},
	".xlsx": {"spreadsheetml", "workbook", "sheet.main", nil},
	".pptx": {"presentationml", "presentation", "presentation.main", []string{"slide", "slideLayout", "slideMaster", "theme"}},
}

// ValidatePackage returns a localized error if src, whose Name ends in .docx, .xlsx or .pptx, lacks a part or a declaration
// that the Office application requires. [ExtractText] tolerates these defects.
func ValidatePackage(ctx context.Context, src Source) error {
	format := packageFormats[strings.ToLower(path.Ext(src.Name))]
	file, err := openOfficeFile(src)
	if err != nil {
		return err
	}
	if !file.hasPart(contentTypesPart) {
		return i18n.FormatMissingPart.Err(contentTypesPart)
	}
	mainParts, err := file.listRequiredTargets(ctx, []string{""}, "officeDocument")
	if err != nil {
		return err
	}
	if err := file.validateMainPart(ctx, mainParts[0], format); err != nil {
		return err
	}
	parts := mainParts[:1]
	for _, kind := range format.requiredChain {
		if parts, err = file.listRequiredTargets(ctx, parts, kind); err != nil {
			return err
		}
	}
	return nil
}

// listRequiredTargets returns the distinct targets of the relationships of a kind that each of parts must have.
func (o *officeFile) listRequiredTargets(ctx context.Context, parts []string, kind string) (allTargets []string, err error) {
	isListed := map[string]bool{}
	for _, part := range parts {
		relationships, err := o.readRelationships(ctx, part)
		if err != nil {
			return nil, err
		}
		targets := relationships.listTargets(kind)
		if targets == nil {
			return nil, i18n.FormatMissingRelation.Err(cmp.Or(part, "_rels/.rels"), kind)
		}
		for _, target := range targets {
			if !o.hasPart(target) {
				return nil, i18n.FormatMissingPart.Err(target)
			}
			if !isListed[target] {
				isListed[target] = true
				allTargets = append(allTargets, target)
			}
		}
	}
	return allTargets, nil
}

func (o *officeFile) validateMainPart(ctx context.Context, part string, format packageFormat) error {
	declarations, err := o.loadTree(ctx, contentTypesPart)
	if err != nil {
		return err
	}
	var defaultType, overrideType string
	for _, declaration := range declarations.Children {
		if strings.EqualFold("."+declaration.getAttribute("Extension"), path.Ext(part)) {
			defaultType = declaration.getAttribute("ContentType")
		} else if strings.EqualFold(strings.TrimPrefix(declaration.getAttribute("PartName"), "/"), part) {
			overrideType = declaration.getAttribute("ContentType")
		}
	}
	expected := "application/vnd.openxmlformats-officedocument." + format.family + "." + format.mainContentType + "+xml"
	if actual := cmp.Or(overrideType, defaultType); !strings.EqualFold(actual, expected) {
		return i18n.FormatPartContentType.Err(part, actual, expected)
	}
	root, err := o.readRootName(ctx, part)
	if err != nil {
		return err
	}
	// The namespaces of Transitional and Strict OOXML have only the family in common.
	if root.Local != format.rootElement || !strings.Contains(root.Space, "/"+format.family+"/") {
		return i18n.FormatUnexpectedRoot.Err("{"+root.Space+"}"+root.Local, "{http://schemas.openxmlformats.org/"+format.family+"/2006/main}"+format.rootElement)
	}
	return nil
}

func (o *officeFile) readRootName(ctx context.Context, part string) (name xml.Name, err error) {
	err = o.readPart(ctx, part, nil, func(d *xml.Decoder) error {
		root, err := readRootElement(d)
		name = root.Name
		return err
	})
	return name, err
}

// readRootElement consumes the prolog and the root's start tag.
func readRootElement(d *xml.Decoder) (xml.StartElement, error) {
	for {
		token, err := d.Token()
		if start, isStart := token.(xml.StartElement); isStart || err != nil {
			return start, err
		}
	}
}
