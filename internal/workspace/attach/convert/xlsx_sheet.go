package convert

import (
	"cmp"
	"context"
	"encoding/xml"
	"path"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/i18n"
)

// xlsxSheet reads one worksheet of an XLSX file.
type xlsxSheet struct {
	*sheet
	book     *workbook
	file     *officeFile
	controls *xlsxControls
}

// xlsxControls has the ID of the relationship to each form control's properties.
type xlsxControls struct {
	idsByShapeID map[string]string
	// idsInOrder is for files from LibreOffice, whose VML shapes all have the same ID.
	idsInOrder []string
}

func (s xlsxSheet) read(ctx context.Context, part string) error {
	if err := s.file.walkElements(ctx, part, s.visit); err != nil {
		return err
	}
	relationships, err := s.file.readRelationships(ctx, part)
	if err != nil {
		return err
	}
	targetsByID := relationships.indexByID()
	for _, target := range relationships {
		var err error
		switch path.Base(target.Type) {
		case "comments":
			err = s.file.walkElements(ctx, target.Target, s.readComment)
		case "vmlDrawing":
			err = s.readControls(ctx, target.Target, targetsByID)
		case "drawing":
			err = s.file.walkElements(ctx, target.Target, s.readShape)
		case "control", "oleObject", "package": // ActiveX controls and embedded files
			s.hasGraphics = true
		}
		if i18n.IsInvalid(err) {
			return err
		}
		s.hasGraphics = s.hasGraphics || err != nil // a corrupt object does not make the cells unreadable
	}
	return nil
}

func (s xlsxSheet) visit(d *xml.Decoder, start xml.StartElement) error {
	switch start.Name.Local {
	case "row":
		return s.readRow(d, start)
	case "col":
		first, _ := strconv.Atoi(getAttribute(start, "min"))
		last, _ := strconv.Atoi(getAttribute(start, "max"))
		if isTrue(getAttribute(start, "hidden")) {
			s.addHiddenColumns(first, last)
		}
	case "mergeCell":
		from, to, _ := strings.Cut(getAttribute(start, "ref"), ":")
		left, top := parseCellReference(from)
		right, bottom := parseCellReference(cmp.Or(to, from))
		s.addMergedRange(left, top, right, bottom)
	case "extLst", "AlternateContent", "controls": // drawings have rows and columns of their own
		return s.findControls(d)
	}
	return nil
}

// findControls consumes the element that was just opened, and records the form controls in it.
func (s xlsxSheet) findControls(d *xml.Decoder) error {
	return forEachChild(d, func(child xml.StartElement) error {
		if child.Name.Local == "control" {
			s.controls.idsByShapeID["_x0000_s"+getAttribute(child, "shapeId")] = getAttribute(child, "id")
			s.controls.idsInOrder = append(s.controls.idsInOrder, getAttribute(child, "id"))
		}
		return s.findControls(d)
	})
}

func (s xlsxSheet) readRow(d *xml.Decoder, start xml.StartElement) error {
	number, err := strconv.Atoi(getAttribute(start, "r"))
	if err != nil {
		number = s.rowNumber + 1
	}
	if err := s.beginRow(number); err != nil {
		return err
	}
	column := 0
	err = forEachChild(d, func(cell xml.StartElement) error {
		if cell.Name.Local != "c" {
			return d.Skip()
		}
		explicitColumn, _ := parseCellReference(getAttribute(cell, "r"))
		column = cmp.Or(explicitColumn, column+1)
		content, err := s.readCell(d, cell, column)
		if err != nil {
			return err
		}
		return s.setCell(column, content)
	})
	if err != nil {
		return err
	}
	return s.endRow(isTrue(getAttribute(start, "hidden")))
}

// readComment reads a note. Excel also stores each threaded comment, with its replies, as a note after a notice.
func (s xlsxSheet) readComment(d *xml.Decoder, start xml.StartElement) error {
	if start.Name.Local != "comment" {
		return nil
	}
	column, row := parseCellReference(getAttribute(start, "ref"))
	return forEachChild(d, func(child xml.StartElement) error {
		if child.Name.Local != "text" {
			return d.Skip()
		}
		runs, err := readRichText(d)
		text := joinRuns(runs)
		if _, thread, isThreaded := strings.Cut(text, "go.microsoft.com/fwlink/?linkid=870924"); isThreaded {
			text = thread
		}
		s.addAnchoredAnnotation(column, row, formatComment(text))
		return err
	})
}

// readShape reads the text of a shape, and records any picture or chart.
func (s xlsxSheet) readShape(d *xml.Decoder, start xml.StartElement) error {
	switch start.Name.Local {
	case "pic", "graphicFrame":
		s.hasGraphics = true
	case "sp":
		var shape xmlNode
		if err := d.DecodeElement(&shape, &start); err != nil {
			return err
		}
		// A form control has a hidden shape, which repeats its label.
		if labels := listLabels(shape); labels != nil && !isTrue(shape.findChild("nvSpPr", "cNvPr").getAttribute("hidden")) {
			s.textBoxes = append(s.textBoxes, strings.Join(labels, " "))
		}
	}
	return nil
}

// readControls reads the check boxes and option buttons in a VML part.
func (s xlsxSheet) readControls(ctx context.Context, part string, targetsByID map[string]relationship) error {
	var root xmlNode
	remainingElements := maxInMemoryElements
	err := s.file.readPart(ctx, part, &remainingElements, func(d *xml.Decoder) error {
		d.Strict, d.AutoClose = false, []string{"br"} // Excel writes labels as HTML
		return d.Decode(&root)
	})
	if err != nil {
		return err
	}
	isNote := func(shape xmlNode) bool { return shape.findChild("ClientData").getAttribute("ObjectType") == "Note" }
	for i, shape := range slices.DeleteFunc(root.findAll("shape"), isNote) {
		control := shape.findChild("ClientData")
		switch control.getAttribute("ObjectType") {
		case "Checkbox", "Radio":
			column, row := parseControlAnchor(control.findChild("Anchor").Text)
			label := cmp.Or(shape.joinText("font", " "), shape.joinText("div", " "))
			isChecked := strings.TrimSpace(control.findChild("Checked").Text) == "1"
			// LibreOffice stores the state only in the control's properties.
			shapeID := cmp.Or(shape.getAttribute("spid"), shape.getAttribute("id"))
			target := targetsByID[cmp.Or(s.controls.idsByShapeID[shapeID], getOrZero(s.controls.idsInOrder, i))]
			if path.Base(target.Type) == "ctrlProp" {
				properties, err := s.file.loadTree(ctx, target.Target)
				if err != nil {
					return err
				}
				isChecked = properties.getAttribute("checked") == "Checked"
			}
			s.addAnchoredAnnotation(column, row, formatCheckBoxAnnotation(isChecked, label))
		case "Drop", "List":
			s.hasGraphics = true
		}
	}
	return nil
}

// parseControlAnchor returns the cell at the middle of a control's left edge. anchor lists the left column, top row, right
// column and bottom row, from 0, each followed by an offset in pixels.
func parseControlAnchor(anchor string) (column, row int) {
	const defaultRowPixels = 20
	var values [8]int
	for i, field := range strings.SplitN(anchor, ",", len(values)) {
		values[i], _ = strconv.Atoi(strings.TrimSpace(field))
	}
	top := values[2]*defaultRowPixels + min(values[3], defaultRowPixels-1)
	bottom := values[6]*defaultRowPixels + min(values[7], defaultRowPixels-1)
	return values[0] + 1, (top+bottom)/2/defaultRowPixels + 1
}
