package convert

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// The object types of [MS-XLS] 2.5.143 that are not simple shapes.
const (
	objectChart        = 0x05
	objectPicture      = 0x08
	objectCheckBox     = 0x0b
	objectOptionButton = 0x0c
	objectList         = 0x12
	objectNote         = 0x19
)

var xlsErrorNames = map[int]string{0x00: "#NULL!", 0x07: "#DIV/0!", 0x0f: "#VALUE!", 0x17: "#REF!", 0x1d: "#NAME?", 0x24: "#NUM!", 0x2a: "#N/A"}

// xlsCell has 0-based coordinates. It is a number if runs is nil.
type xlsCell struct {
	row, column, styleIndex int32
	number                  float64
	runs                    []textRun
}

// xlsObject is a drawing object. column and row are 1-based.
type xlsObject struct {
	kind, id, column, row int
	isChecked             bool
	text                  string
}

// xlsSheet holds the cells of one sheet in memory, because a file may store them in any order.
type xlsSheet struct {
	*sheet
	book        *xlsWorkbook
	cells       []xlsCell
	isRowHidden map[int32]bool
	objects     []*xlsObject
	objectsByID map[int]*xlsObject
	// anchorColumn and anchorRow are the position of the next object.
	anchorColumn, anchorRow int
}

func readXLSSheet(ctx context.Context, book *xlsWorkbook, target *sheet, offset uint32) error {
	s := &xlsSheet{sheet: target, book: book, isRowHidden: map[int32]bool{}, objectsByID: map[int]*xlsObject{}}
	if err := book.walkSubstream(ctx, offset, s.readRecord); err != nil {
		return err
	}
	s.addObjects()
	return wrapParseError(s.writeCells())
}

func (s *xlsSheet) readRecord(r *xlsRecord) error {
	const hiddenRowFlag, hiddenColumnFlag = 0x20, 1
	switch r.kind {
	case recordNumber, recordRK, recordMulRK, recordLabel, recordRString, recordLabelSST, recordBoolErr, recordFormula, recordFormula3, recordFormula4:
		return s.readCells(r)
	case recordString: // the result of the preceding formula
		if len(s.cells) > 0 {
			s.cells[len(s.cells)-1].runs = []textRun{{Text: r.readString(r.readUint16())}}
		}
	case recordRow:
		row := r.readIndex()
		r.skipBytes(10) // column range, height and reserved fields
		s.isRowHidden[row] = r.readByte()&hiddenRowFlag != 0
	case recordColInfo:
		first, last := r.readUint16(), r.readUint16()
		r.skipBytes(4) // width and style
		if r.readByte()&hiddenColumnFlag != 0 {
			s.addHiddenColumns(first+1, last+1)
		}
	case recordMergeCells:
		for count := r.readUint16(); count > 0 && r.err == nil; count-- {
			top, bottom, left, right := r.readUint16(), r.readUint16(), r.readUint16(), r.readUint16()
			s.addMergedRange(left+1, top+1, right+1, bottom+1)
		}
	case recordDrawing, recordObj, recordTextObject, recordNote:
		s.readObjectRecord(r)
		s.hasGraphics = s.hasGraphics || r.err != nil
		r.err = nil // a corrupt object does not make the cells unreadable
	}
	return nil
}

func (r *xlsRecord) readIndex() int32 { return int32(r.readUint16()) } //nolint:gosec // 16 bits

func (s *xlsSheet) readCells(r *xlsRecord) error {
	cell := xlsCell{row: r.readIndex(), column: r.readIndex(), styleIndex: r.readIndex()}
	switch r.kind {
	case recordNumber:
		cell.number = math.Float64frombits(r.readUint64())
	case recordRK:
		cell.number = r.readRKNumber()
	case recordMulRK:
		const lastColumnFieldSize = 2
		cell.number = r.readRKNumber()
		for len(r.body) > lastColumnFieldSize {
			s.cells = append(s.cells, cell)
			cell = xlsCell{row: cell.row, column: cell.column + 1, styleIndex: r.readIndex(), number: r.readRKNumber()}
		}
	case recordLabel, recordRString:
		cell.runs = []textRun{{Text: r.readString(r.readUint16())}}
	case recordLabelSST:
		index := r.readUint32()
		if int64(index) >= int64(len(s.book.sharedStrings)) {
			return fmt.Errorf("shared string %d is missing", index)
		}
		cell.runs = s.book.sharedStrings[index]
	case recordBoolErr:
		cell.runs = formatBoolErr(r.readByte(), r.readByte() != 0)
	case recordFormula, recordFormula3, recordFormula4:
		cell.number, cell.runs = decodeFormulaResult(r.readUint64())
	}
	s.cells = append(s.cells, cell)
	return nil
}

// decodeFormulaResult returns a formula's saved result. Text is empty here, and follows in a String record.
func decodeFormulaResult(bits uint64) (number float64, runs []textRun) {
	const booleanResult, errorResult = 1, 2
	if bits>>48 != 0xffff {
		return math.Float64frombits(bits), nil
	}
	if kind := bits & 0xff; kind == booleanResult || kind == errorResult {
		return 0, formatBoolErr(int(bits>>16&0xff), kind == errorResult)
	}
	return 0, []textRun{{}}
}

func formatBoolErr(value int, isError bool) []textRun {
	if isError {
		return []textRun{{Text: cmp.Or(xlsErrorNames[value], "#N/A")}}
	}
	return []textRun{{Text: formatBoolean(value != 0)}}
}

func (s *xlsSheet) readObjectRecord(r *xlsRecord) {
	switch r.kind {
	case recordDrawing:
		s.readAnchor(r.body)
	case recordObj:
		s.readObject(r)
	case recordTextObject:
		r.skipBytes(10) // alignment and reserved fields
		length := r.readUint16()
		r.body = nil // the text is in the Continue records
		if object := getOrZero(s.objects, len(s.objects)-1); object != nil {
			object.text = r.readString(length)
		}
	case recordNote:
		row, column := r.readUint16(), r.readUint16()
		r.skipBytes(2) // flags
		id := r.readUint16()
		if object := s.objectsByID[id]; object != nil {
			s.addAnchoredAnnotation(column+1, row+1, formatComment(object.text))
			delete(s.objectsByID, id) // many notes must not multiply one text
		}
	}
	s.readAnchor(r.continuation) // a large drawing continues after any of these records
}

// readAnchor finds the last OfficeArtClientAnchorSheet in drawing, and keeps the cell at the middle of its left edge.
func (s *xlsSheet) readAnchor(drawing []byte) {
	const header, unitsPerRow = "\x00\x00\x10\xf0\x12\x00\x00\x00", 256
	_, fields, isFound := bytes.CutLast(drawing, []byte(header))
	if !isFound {
		return
	}
	r := xlsRecord{body: fields}
	var values [9]int // flags, then left, top, right and bottom, each with an offset
	for i := range values {
		values[i] = r.readUint16()
	}
	s.anchorColumn = values[1] + 1
	s.anchorRow = ((values[3]+values[7])*unitsPerRow+values[4]+values[8])/2/unitsPerRow + 1
}

func (s *xlsSheet) readObject(r *xlsRecord) {
	// Excel stores the state in FtCblsData, after FtCbls. LibreOffice stores it only in the first of two FtCbls.
	const endField, cblsField, cblsDataField = 0x00, 0x0a, 0x12
	r.skipBytes(4) // the type and size of the first field
	object := &xlsObject{kind: r.readUint16(), id: r.readUint16(), column: s.anchorColumn, row: s.anchorRow}
	s.objects = append(s.objects, object)
	s.objectsByID[object.id] = object
	if object.kind != objectCheckBox && object.kind != objectOptionButton {
		return
	}
	r.skipBytes(14) // the rest of the first field
	for hasState := false; r.err == nil; {
		field, size := r.readUint16(), r.readUint16()
		if field == endField {
			return
		}
		if field == cblsDataField || field == cblsField && !hasState {
			object.isChecked, hasState = r.readUint16() == 1, true
			size -= 2
		}
		r.skipBytes(size)
	}
}

func (s *xlsSheet) addObjects() {
	for _, object := range s.objects {
		switch object.kind {
		case objectChart, objectPicture, objectList:
			s.hasGraphics = true
		case objectCheckBox, objectOptionButton:
			s.addAnchoredAnnotation(object.column, object.row, formatCheckBoxAnnotation(object.isChecked, object.text))
		case objectNote:
		default:
			if object.text != "" {
				s.textBoxes = append(s.textBoxes, object.text)
			}
		}
	}
}

func (s *xlsSheet) writeCells() error {
	slices.SortStableFunc(s.cells, func(a, b xlsCell) int { return cmp.Compare(a.row, b.row) })
	for i, cell := range s.cells {
		if int(cell.row) >= s.rowNumber {
			if err := s.beginRow(int(cell.row) + 1); err != nil {
				return err
			}
		}
		if err := s.setCell(int(cell.column)+1, s.formatCell(cell)); err != nil {
			return err
		}
		if i+1 == len(s.cells) || s.cells[i+1].row != cell.row {
			if err := s.endRow(s.isRowHidden[cell.row]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *xlsSheet) formatCell(cell xlsCell) cellContent {
	style := getOrZero(s.book.styles, int(cell.styleIndex))
	if cell.runs != nil {
		return style.formatRuns(cell.runs)
	}
	return style.formatNumber(strconv.FormatFloat(cell.number, 'f', -1, 64), s.book.uses1904Epoch)
}
