package convert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/richardlehane/mscfb"

	"sansheng/internal/i18n"
)

// xlsWorkbook reads an Excel 97-2003 file (BIFF8). The Go libraries for this format are unmaintained, or omit number formats,
// fonts and comments.
type xlsWorkbook struct {
	stream []byte
	// unreadSize is the size of stream, less what has been parsed. It bounds the work if several sheets have the same offset.
	unreadSize    int
	uses1904Epoch bool
	fonts         []cellFont
	customFormats map[int]numberFormat
	styles        []cellStyle
	sharedStrings [][]textRun
	sheets        []xlsSheetEntry
}

type xlsSheetEntry struct {
	name              string
	offset            uint32
	isHidden, isChart bool
}

// extractCompoundFile reads an OLE2 file that is a workbook. For any other, it returns otherFormatErr.
func extractCompoundFile(ctx context.Context, src Source, w io.Writer, otherFormatErr error) (Result, error) {
	if src.SaveSheet == nil && !src.IsUntrusted {
		return Result{}, otherFormatErr
	}
	stream, err := readWorkbookStream(src)
	if err != nil && strings.HasSuffix(strings.ToLower(src.Name), ".xls") {
		return Result{}, wrapParseError(err)
	}
	if stream == nil {
		return Result{}, otherFormatErr
	}
	return extractXLS(ctx, stream, src, w)
}

// readWorkbookStream returns the BIFF8 stream of an OLE2 file, or nil if there is none.
func readWorkbookStream(src Source) (stream []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			stream, err = nil, fmt.Errorf("invalid OLE2 container: %v", cause)
		}
	}()
	container, err := mscfb.New(src.Content)
	if err != nil {
		return nil, err
	}
	for _, entry := range container.File {
		if len(entry.Path) > 0 || !strings.EqualFold(entry.Name, "Workbook") {
			continue
		}
		if entry.Size > src.Content.Size() {
			return nil, errors.New("the workbook stream is larger than the file")
		}
		if src.IsUntrusted && entry.Size > MaxUntrustedTextSize {
			return nil, i18n.AttachTextTooLong.Invalid(MaxUntrustedTextSize >> 20)
		}
		stream = make([]byte, entry.Size)
		if _, err := io.ReadFull(entry, stream); err != nil {
			return nil, err
		}
		return stream, nil
	}
	return nil, nil
}

func extractXLS(ctx context.Context, stream []byte, src Source, w io.Writer) (Result, error) {
	book := &xlsWorkbook{stream: stream, unreadSize: len(stream), customFormats: map[int]numberFormat{}}
	if err := book.walkSubstream(ctx, 0, book.readGlobalRecord); err != nil {
		return Result{}, err
	}
	return writeWorkbook(ctx, src, w, func(writer *workbookWriter) error {
		for _, entry := range book.sheets {
			err := writer.addSheet(entry.name, func(s *sheet) error {
				s.isHidden, s.hasGraphics = entry.isHidden, entry.isChart
				if entry.isChart {
					return nil
				}
				return readXLSSheet(ctx, book, s, entry.offset)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// walkSubstream visits the records between the BOF record at offset and its EOF record, except those of embedded charts.
func (b *xlsWorkbook) walkSubstream(ctx context.Context, offset uint32, visit func(*xlsRecord) error) error {
	const biff8Version = 0x0600
	rest := b.stream[min(int64(offset), int64(len(b.stream))):]
	for depth := 0; ctx.Err() == nil; {
		record, next, err := cutRecord(rest)
		if err != nil {
			return wrapParseError(err)
		}
		b.unreadSize -= len(rest) - len(next)
		rest = next
		switch {
		case b.unreadSize < 0, depth == 0 && record.kind != recordBOF:
			return wrapParseError(fmt.Errorf("sheet offset %d is invalid", offset))
		case record.kind == recordBOF:
			if offset == 0 && record.readUint16() != biff8Version {
				return i18n.AttachOldOffice.Err()
			}
			depth++
		case record.kind == recordEOF && depth == 1:
			return nil
		case record.kind == recordEOF:
			depth--
		case depth == 1:
			err = visit(record)
		}
		if err := errors.Join(err, record.err); err != nil {
			return wrapParseError(err)
		}
	}
	return ctx.Err()
}

func (b *xlsWorkbook) readGlobalRecord(r *xlsRecord) error {
	const strikeFlag, chartSheetType, moduleSheetType = 8, 2, 6
	switch r.kind {
	case recordFilePass:
		return i18n.AttachEncrypted.Err()
	case recordDate1904:
		b.uses1904Epoch = r.readUint16() != 0
	case recordFont:
		r.skipBytes(2) // height
		flags := r.readUint16()
		r.skipBytes(10) // colour, weight, script, underline, family and character set
		b.fonts = append(b.fonts, newCellFont(r.readString(r.readByte()), flags&strikeFlag != 0))
	case recordFormat:
		id := r.readUint16()
		b.customFormats[id] = parseFormat(r.readString(r.readUint16()))
		r.err = nil // some programs write a length that is too large
	case recordXF:
		font := b.getFont(r.readUint16())
		b.styles = append(b.styles, cellStyle{resolveFormat(r.readUint16(), b.customFormats), font})
		if len(b.styles) > maxInMemoryElements {
			return fmt.Errorf("there are more than %d styles", maxInMemoryElements)
		}
	case recordBoundSheet:
		offset, visibility, sheetType := r.readUint32(), r.readByte(), r.readByte()
		if sheetType != moduleSheetType {
			b.sheets = append(b.sheets, xlsSheetEntry{r.readString(r.readByte()), offset, visibility&3 != 0, sheetType == chartSheetType})
		}
	case recordSST:
		r.skipBytes(4) // the number of references
		for count := r.readUint32(); count > 0 && !r.isAtEnd() && r.err == nil; count-- {
			b.sharedStrings = append(b.sharedStrings, r.readRichString(b.getFont))
		}
	}
	return nil
}

// getFont returns the font with the given index. The format never uses index 4.
func (b *xlsWorkbook) getFont(index int) cellFont {
	if index > 4 {
		index--
	}
	return getOrZero(b.fonts, index)
}
