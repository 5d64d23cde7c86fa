package convert

import "encoding/xml"

// wordTable reads the rows of a table.
type wordTable struct {
	markdownTable
	doc          *wordDocument
	isRowDeleted bool // applies to the current row
}

func (doc *wordDocument) renderTable(d *xml.Decoder) error {
	t := &wordTable{doc: doc}
	if err := t.read(d); err != nil {
		return err
	}
	doc.out.WriteString(t.format())
	return nil
}

// read consumes the open element. Rows and cells may be inside content controls.
func (t *wordTable) read(d *xml.Decoder) error {
	return forEachChild(d, func(child xml.StartElement) error {
		switch child.Name.Local {
		case "tr":
			return t.readRow(d)
		case "trPr":
			var properties struct {
				Deleted *valueElement `xml:"del"`
				Skipped valueElement  `xml:"gridBefore"`
			}
			err := d.DecodeElement(&properties, &child)
			t.isRowDeleted = properties.Deleted != nil
			t.row = make([]string, min(properties.Skipped.intOr(0), maxTableColumns))
			return err
		case "tc":
			return t.readCell(d)
		}
		return t.read(d)
	})
}

func (t *wordTable) readRow(d *xml.Decoder) error {
	t.row, t.isRowDeleted = nil, false
	if err := t.read(d); err != nil || t.isRowDeleted {
		t.doc.hasTrackedChanges = true
		return err
	}
	return t.endRow()
}

func (t *wordTable) readCell(d *xml.Decoder) error {
	var properties struct {
		Span   valueElement  `xml:"gridSpan"`
		Merged *valueElement `xml:"vMerge"`
	}
	text, err := t.doc.captureText(d, "tcPr", &properties)
	if err != nil {
		return err
	}
	text = escapeCell(text)
	if properties.Merged != nil && properties.Merged.Value != "restart" && len(t.row) < len(t.previousRow) {
		text = t.getLabelAbove()
	}
	return t.addCell(text, max(properties.Span.intOr(1), 1))
}
