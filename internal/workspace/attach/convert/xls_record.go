package convert

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"unicode/utf16"
)

// The record types of [MS-XLS] 2.3 that are read.
const (
	recordFormula    = 0x0006
	recordEOF        = 0x000a
	recordNote       = 0x001c
	recordDate1904   = 0x0022
	recordFilePass   = 0x002f
	recordFont       = 0x0031
	recordContinue   = 0x003c
	recordObj        = 0x005d
	recordColInfo    = 0x007d
	recordBoundSheet = 0x0085
	recordMulRK      = 0x00bd
	recordRString    = 0x00d6
	recordXF         = 0x00e0
	recordMergeCells = 0x00e5
	recordDrawing    = 0x00ec
	recordSST        = 0x00fc
	recordLabelSST   = 0x00fd
	recordTextObject = 0x01b6
	recordNumber     = 0x0203
	recordLabel      = 0x0204
	recordBoolErr    = 0x0205
	recordString     = 0x0207
	recordFormula3   = 0x0206 // some programs write Formula with the types of BIFF3 and BIFF4
	recordFormula4   = 0x0406
	recordRow        = 0x0208
	recordRK         = 0x027e
	recordFormat     = 0x041e
	recordBOF        = 0x0809
	recordHeaderSize = 4
)

var errTruncatedRecord = errors.New("a record is truncated")

// xlsRecord reads the fields of a record and of the Continue records after it. A read past the end returns zeros and sets err.
type xlsRecord struct {
	kind int
	// body is the unread part of the current fragment. continuation holds the remaining Continue records, with their headers.
	body, continuation []byte
	err                error
}

// cutRecord returns the record at the start of stream, and the rest of stream.
func cutRecord(stream []byte) (record *xlsRecord, rest []byte, err error) {
	kind, body, rest, ok := cutFragment(stream)
	if !ok {
		return nil, nil, errTruncatedRecord
	}
	continuation := rest
	for {
		nextKind, _, afterNext, ok := cutFragment(rest)
		if !ok || nextKind != recordContinue {
			return &xlsRecord{kind: kind, body: body, continuation: continuation[:len(continuation)-len(rest)]}, rest, nil
		}
		rest = afterNext
	}
}

func cutFragment(stream []byte) (kind int, body, rest []byte, ok bool) {
	if len(stream) < recordHeaderSize {
		return 0, nil, nil, false
	}
	end := recordHeaderSize + int(binary.LittleEndian.Uint16(stream[2:]))
	if end > len(stream) {
		return 0, nil, nil, false
	}
	return int(binary.LittleEndian.Uint16(stream)), stream[recordHeaderSize:end], stream[end:], true
}

func (r *xlsRecord) isAtEnd() bool { return len(r.body) == 0 && len(r.continuation) == 0 }

func (r *xlsRecord) advanceFragment() {
	var ok bool
	_, r.body, r.continuation, ok = cutFragment(r.continuation)
	if !ok {
		r.err = errTruncatedRecord
	}
}

func (r *xlsRecord) readByte() int {
	for len(r.body) == 0 {
		r.advanceFragment()
		if r.err != nil {
			return 0
		}
	}
	value := r.body[0]
	r.body = r.body[1:]
	return int(value)
}

func (r *xlsRecord) readUint16() int { return r.readByte() | r.readByte()<<8 }

func (r *xlsRecord) readUint32() uint32 {
	return uint32(r.readUint16()) | uint32(r.readUint16())<<16 //nolint:gosec // each has 16 bits
}

func (r *xlsRecord) readUint64() uint64 { return uint64(r.readUint32()) | uint64(r.readUint32())<<32 }

func (r *xlsRecord) skipBytes(count int) {
	for ; count > 0 && r.err == nil; count-- {
		r.readByte()
	}
}

// readRKNumber reads a 30-bit integer or the high 30 bits of a float64, either of which may be in hundredths.
func (r *xlsRecord) readRKNumber() float64 {
	const hundredthsFlag, integerFlag = 1, 2
	bits := r.readUint32()
	number := math.Float64frombits(uint64(bits&^3) << 32)
	if bits&integerFlag != 0 {
		number = float64(int32(bits) >> 2) //nolint:gosec // the integer is signed
	}
	if bits&hundredthsFlag != 0 {
		return number / 100
	}
	return number
}

// readCharacters reads count UTF-16 code units. Bit 0 of flags is set if each takes two bytes; a new fragment repeats flags.
func (r *xlsRecord) readCharacters(count, flags int) (units []uint16) {
	for len(units) < count && r.err == nil {
		if len(r.body) == 0 {
			flags = r.readByte()
			continue
		}
		unit := r.readByte()
		if flags&1 != 0 {
			unit |= r.readByte() << 8
		}
		units = append(units, uint16(unit)) //nolint:gosec // unit has 16 bits
	}
	return units
}

// readString reads the flags and the characters of a string whose length was just read.
func (r *xlsRecord) readString(length int) string {
	if length == 0 {
		return ""
	}
	return decodeUTF16(r.readCharacters(length, r.readByte()))
}

// readRichString reads an entry of the shared string table.
func (r *xlsRecord) readRichString(getFont func(index int) cellFont) (runs []textRun) {
	const phoneticFlag, richFlag = 4, 8
	length, flags := r.readUint16(), r.readByte()
	var runCount, phoneticSize int
	if flags&richFlag != 0 {
		runCount = r.readUint16()
	}
	if flags&phoneticFlag != 0 {
		phoneticSize = int(r.readUint32())
	}
	units := r.readCharacters(length, flags)
	var font *cellFont
	start := 0
	for i := 0; i < runCount && r.err == nil; i++ {
		end := min(max(r.readUint16(), start), len(units))
		runs = append(runs, textRun{decodeUTF16(units[start:end]), font})
		start, font = end, new(getFont(r.readUint16()))
	}
	r.skipBytes(phoneticSize)
	return append(runs, textRun{decodeUTF16(units[start:]), font})
}

func decodeUTF16(units []uint16) string {
	return strings.ReplaceAll(string(utf16.Decode(units)), "\x00", "")
}
