package formats

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/convert"
)

const (
	zipSignature  = "PK"
	ole2Signature = "\xd0\xcf\x11\xe0"
	// encryptedStreamName is EncryptedPackage in UTF-16, the OLE2 stream that holds a password-protected OOXML file.
	encryptedStreamName = "E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k\x00a\x00g\x00e\x00"
	// maxPDFHeaderOffset is how far into a file readers search for the header.
	maxPDFHeaderOffset = 1024
)

func validateOffice(ctx context.Context, name string, content []byte) error {
	if bytes.HasPrefix(content, []byte(ole2Signature)) {
		if bytes.Contains(content, []byte(encryptedStreamName)) {
			return nil
		}
		return i18n.AttachOldOffice.Err()
	}
	if err := validateZIP(ctx, name, content); err != nil {
		return err
	}
	if err := convert.ValidatePackage(ctx, newSource(name, content)); err != nil {
		return err
	}
	return validateConversion(ctx, name, content)
}

func validatePDF(ctx context.Context, name string, content []byte) error {
	if !bytes.Contains(content[:min(len(content), maxPDFHeaderOffset)], []byte("%PDF-")) {
		return newOtherContentError(content)
	}
	// PDFium reconstructs a truncated file, and silently drops the missing pages.
	tail := content[max(bytes.LastIndex(content, []byte("endobj")), 0):]
	if !slices.ContainsFunc([]string{"trailer", "startxref", "%%EOF"}, func(keyword string) bool { return bytes.Contains(tail, []byte(keyword)) }) {
		return i18n.FormatTruncated.Err()
	}
	return validateConversion(ctx, name, content)
}

// validateConversion accepts a document that has text or graphics, or that is encrypted.
func validateConversion(ctx context.Context, name string, content []byte) error {
	_, err := ExtractText(ctx, name, content)
	switch {
	case err == nil, i18n.AttachScanned.Is(err), i18n.AttachEncrypted.Is(err), i18n.AttachGarbled.Is(err):
		return nil
	case i18n.AttachNoText.Is(err):
		return i18n.FormatNoContent.Err()
	case !isLocalized(err):
		return systemError{err}
	}
	return err
}

// validateZIP reads only the central directory, so a zip bomb costs nothing.
func validateZIP(_ context.Context, _ string, content []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	switch {
	case errors.Is(err, zip.ErrInsecurePath):
	case err != nil && bytes.HasPrefix(content, []byte(zipSignature)):
		return i18n.FormatTruncated.Err()
	case err != nil:
		return newOtherContentError(content)
	case len(archive.File) == 0:
		return i18n.FormatNoContent.Err()
	}
	return nil
}

// validateImage accepts any raster format under any image extension, as viewers do. It decodes no pixels, because Go's decoders
// reject variants that viewers open.
func validateImage(_ context.Context, _ string, content []byte) error {
	mediaType := detectMediaType(content)
	endMarker := map[string]string{"image/png": "IEND", "image/jpeg": "\xff\xd9", "image/gif": "\x00;"}[mediaType]
	switch {
	case !bytes.Contains(content, []byte(endMarker)):
		return i18n.FormatTruncated.Err()
	case isUTF8Text(content), !strings.HasPrefix(mediaType, "image/") && mediaType != "application/octet-stream" && mediaType != "video/mp4": // AVIF and HEIC share MP4's container
		return newOtherContentError(content)
	}
	return nil
}
