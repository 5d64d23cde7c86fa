// Package convert extracts the text of a document as UTF-8: plain text, HTML, PDF, email, or an Office or OpenDocument file.
//
//	result, err := convert.ExtractText(ctx, convert.Source{Name: "a.pdf", Content: section}, &text)
//
// An error for which [i18n.IsInvalid] holds is an exceeded limit; any other localized error gives the reason why the
// document is unreadable. After an error, the output must not be used.
package convert

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on one document.
const (
	MaxTextSize = 512 << 20
	// MaxUntrustedTextSize replaces MaxTextSize if [Source.IsUntrusted] is set.
	MaxUntrustedTextSize = 32 << 20
	maxSections          = 5000 // pages, sheets or slides
	timeoutMinutes       = 5
)

// Source is a document and its metadata.
type Source struct {
	Content *io.SectionReader
	// Name is a file name, of which only the extension is used. ContentType is an HTTP header value. Either may be empty.
	Name, ContentType string
	// BaseURL resolves relative links. It may be nil.
	BaseURL *url.URL
	// SaveSheet stores one sheet of a workbook and returns its path. If it is nil, the text has every sheet in full.
	SaveSheet func(name string, csv io.Reader) (path string, err error)
	// SaveFile stores a rendered page or an email's attachment, and returns its path. If it is nil, neither is stored.
	SaveFile func(name string, content []byte) (path string, err error)
	// RemainingPageImages is decremented for each PDF page that is rendered. If it is nil, none is. It requires SaveFile.
	RemainingPageImages *int
	// IsUntrusted selects size limits that suit a file from a model. The default limits suit the user's own files, so Office
	// files are rejected unless IsUntrusted or SaveSheet is set.
	IsUntrusted bool
}

// Result is the metadata found during extraction.
type Result struct {
	// IsPlain means that the document is valid UTF-8 already, and nothing was written.
	IsPlain bool
	Title   string
	// Links are the targets of a page's links.
	Links []string
	// Warnings are localized errors about what the text lacks or may have wrong.
	Warnings []error
}

// ExtractText writes the document's text to w.
func ExtractText(ctx context.Context, src Source, w io.Writer) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeoutMinutes*time.Minute, i18n.AttachTimeout.Invalid(timeoutMinutes))
	defer cancel()
	result, err := extractByFormat(ctx, src, src.limitText(w))
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	return result, err
}

// extractByFormat trusts the content before the name, since downloads and exports are often misnamed.
func extractByFormat(ctx context.Context, src Source, w io.Writer) (Result, error) {
	head, err := src.peek(0, 1024)
	if err != nil {
		return Result{}, err
	}
	extension := strings.ToLower(path.Ext(src.Name))
	switch {
	case len(head) == 0:
		return Result{}, i18n.AttachEmpty.Err()
	case bytes.HasPrefix(head, []byte("%PDF-")), extension == ".pdf" && bytes.Contains(head, []byte("%PDF-")):
		return extractPDF(ctx, src, w)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")) && (src.SaveSheet != nil || src.IsUntrusted):
		return extractOffice(ctx, src, w)
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")): // OLE2: legacy Office files, and encrypted OOXML ones
		if _, isOOXML := packageFormats[extension]; isOOXML {
			return extractCompoundFile(ctx, src, w, i18n.AttachEncrypted.Err())
		}
		return extractCompoundFile(ctx, src, w, i18n.AttachOldOffice.Err())
	case bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff \r\n"), []byte(`{\rtf`)):
		return Result{}, i18n.AttachRTF.Err()
	case isEmail(src.Name, src.ContentType):
		return extractEmail(ctx, src, w)
	case IsDocument(src.Name):
		return Result{}, i18n.AttachFormatMismatch.Err(strings.ToUpper(extension[1:]))
	case slices.Contains([]string{".html", ".htm", ".xhtml"}, extension), strings.Contains(src.ContentType, "html"):
		return extractHTML(ctx, src, w)
	}
	sniffedType := http.DetectContentType(head)
	// Some signatures are plain letters, such as a bitmap's "BM", so binary content must also contain a NUL byte.
	if !strings.HasPrefix(sniffedType, "text/") && sniffedType != "application/octet-stream" && bytes.IndexByte(head, 0) >= 0 {
		return Result{}, i18n.AttachUnknownFormat.Err(sniffedType)
	}
	return extractPlainText(src, src.ContentType, w)
}

// IsDocument reports whether name has the extension of a binary format that has a converter: DOCX, XLSX, PPTX, ODT or PDF.
func IsDocument(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	_, isOOXML := packageFormats[extension]
	return isOOXML || extension == ".odt" || extension == ".pdf"
}

// newNoTextError distinguishes a document that has only graphics from one that has no content.
func newNoTextError(hasGraphics bool) error {
	if hasGraphics {
		return i18n.AttachScanned.Err()
	}
	return i18n.AttachNoText.Err()
}

func (s Source) limitText(w io.Writer) *limitedWriter {
	if s.IsUntrusted {
		return &limitedWriter{w: w, limit: MaxUntrustedTextSize}
	}
	return &limitedWriter{w: w, limit: MaxTextSize}
}

// open returns a new reader over the whole content.
func (s Source) open() io.Reader { return io.NewSectionReader(s.Content, 0, s.Content.Size()) }

func (s Source) peek(offset, size int64) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(s.Content, offset, size))
}

// wrapParseError reports a parser's error as the reason that a document is unreadable.
func wrapParseError(err error) error {
	if _, isLocalized := errors.AsType[*i18n.Error](err); isLocalized || err == nil {
		return err
	}
	return i18n.AttachCorrupt.Err(textutil.TruncateLine(err.Error(), 120))
}

// limitedWriter fails once more than limit bytes are written.
type limitedWriter struct {
	w                   io.Writer
	limit, bytesWritten int64
}

func (l *limitedWriter) Write(p []byte) (int, error) {
	l.bytesWritten += int64(len(p))
	if l.bytesWritten > l.limit {
		return 0, i18n.AttachTextTooLong.Invalid(l.limit >> 20)
	}
	return l.w.Write(p)
}

// joinTruncated joins the first few items.
func joinTruncated(items []string) string {
	if len(items) > maxListedItems {
		items = append(items[:maxListedItems:maxListedItems], "…")
	}
	return strings.Join(items, ", ")
}
