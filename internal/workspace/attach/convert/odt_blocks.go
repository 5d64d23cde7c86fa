package convert

import (
	"encoding/xml"
	"strings"
)

// odtLists is the state of list numbering.
type odtLists struct {
	// byID and byStyle have the lists that a later list may continue.
	byID, byStyle     map[string]*wordList
	current, headings *wordList
	depth             int
	// pendingLabel belongs to the next paragraph, which is the first of its item.
	pendingLabel string
}

func (l *odtLists) takeLabel() string {
	label := l.pendingLabel
	l.pendingLabel = ""
	return label
}

func (doc *odtDocument) newList(style string) *wordList {
	return &wordList{levels: doc.styles.listLevels[style], counters: new([levelCount]int)}
}

// nextHeadingLabel returns a heading's number and a space, or "" if headings of that level have no numbers.
func (doc *odtDocument) nextHeadingLabel(level int) string {
	if doc.lists.headings == nil {
		doc.lists.headings = doc.newList("")
	}
	if label := doc.lists.headings.nextLabel(level); doc.lists.headings.levels[level].Pattern.Value != "" {
		return label + " "
	}
	return ""
}

// openList returns the numbering of an outermost list, which may continue an earlier list.
func (doc *odtDocument) openList(start xml.StartElement) *wordList {
	lists, style := &doc.lists, getAttribute(start, "style-name")
	list := lists.byID[getAttribute(start, "continue-list")]
	if list == nil && isTrue(getAttribute(start, "continue-numbering")) {
		list = lists.byStyle[style]
	}
	if list == nil && style == "" {
		list = &wordList{counters: new([levelCount]int)}
	} else if list == nil {
		list = doc.newList(style)
	}
	const maxContinuableLists = 10000
	if len(lists.byID)+len(lists.byStyle) < maxContinuableLists {
		lists.byStyle[style] = list
		if id := getAttribute(start, "id"); id != "" {
			lists.byID[id] = list
		}
	}
	return list
}

func (doc *odtDocument) renderList(d *xml.Decoder, start xml.StartElement) error {
	lists := &doc.lists
	if lists.depth == 0 {
		lists.current = doc.openList(start)
	}
	list, level := lists.current, min(lists.depth, levelCount-1)
	lists.depth++
	defer func() { lists.depth-- }()
	return forEachChild(d, func(item xml.StartElement) error {
		lists.pendingLabel = ""
		if item.Name.Local != "list-item" {
			return doc.readChildren(d)
		}
		list.startOverrides[level].Value = getAttribute(item, "start-value")
		isFirstChild := true
		return forEachChild(d, func(child xml.StartElement) error {
			if name := child.Name.Local; isFirstChild && (name == "p" || name == "h" || name == "list") {
				isFirstChild = false
				if name != "list" { // an item that only holds a sublist has no number
					lists.pendingLabel = strings.Repeat("  ", level) + list.nextLabel(level) + " "
				}
			}
			return doc.readElement(d, child)
		})
	})
}

// odtTable reads the rows of a table.
type odtTable struct {
	markdownTable
	doc *odtDocument
	// mergeEnds has, for each column, the index after the last row of its latest vertical merge.
	mergeEnds map[int]int
}

func (doc *odtDocument) renderTable(d *xml.Decoder) error {
	t := &odtTable{doc: doc, mergeEnds: map[int]int{}}
	if err := t.read(d); err != nil {
		return err
	}
	doc.out.WriteString(t.format())
	return nil
}

// read consumes the open element. Rows may be inside groups.
func (t *odtTable) read(d *xml.Decoder) error {
	return forEachChild(d, func(child xml.StartElement) error {
		switch child.Name.Local {
		case "table-row":
			return t.readRow(d, child)
		case "table-cell", "covered-table-cell":
			return t.readCell(d, child)
		}
		return t.read(d)
	})
}

func (t *odtTable) readRow(d *xml.Decoder, start xml.StartElement) error {
	if err := t.read(d); err != nil {
		return err
	}
	cells := t.row
	for range (valueElement{getAttribute(start, "number-rows-repeated")}).intOr(1) - 1 {
		if err := t.endRow(); err != nil {
			return err
		}
		for _, cell := range cells {
			if err := t.addCell(cell, 1); err != nil {
				return err
			}
		}
	}
	return t.endRow()
}

func (t *odtTable) readCell(d *xml.Decoder, start xml.StartElement) error {
	text, err := t.doc.captureText(d)
	if err != nil {
		return err
	}
	text = escapeCell(text)
	for range max(valueElement{getAttribute(start, "number-columns-repeated")}.intOr(1), 1) {
		column, rowIndex := len(t.row), len(t.lines)
		switch {
		case start.Name.Local == "table-cell":
			t.mergeEnds[column] = rowIndex + valueElement{getAttribute(start, "number-rows-spanned")}.intOr(1)
		case rowIndex < t.mergeEnds[column]:
			text = t.getLabelAbove()
		default:
			text = ""
		}
		if err := t.addCell(text, 1); err != nil {
			return err
		}
	}
	return nil
}
