// Package formats validates deliverables, and reads them through the same converters as attachments.
//
//	if err := formats.Validate(ctx, "report.docx", content); i18n.FormatInvalid.Is(err) { ... }
//	text, err := formats.ExtractText(ctx, "report.docx", content)
package formats

import (
	"path"
	"regexp"
	"strings"

	"sansheng/internal/workspace/attach/convert"
)

// The base names of files that have a prose extension but are for programs, or are legal boilerplate.
var (
	nonProseTextPattern = regexp.MustCompile(`^((.+[-_.])?(requirements|constraints)([-_.].+)?|cmakelists|cmakecache|meson_options|conanfile|` +
		`robots|ads|app-ads|security|runtime|apt|packages|version|top_level|entry_points|dependency_links|requires|(sha\d*|md5)sums?|checksums)\.txt$`)
	licensePattern = regexp.MustCompile(`^((un)?licen[cs]es?|copying|copyright|patents|third[-_]?party[-_]?(notices|licenses))([-_.](mit|apache|bsd|l?gpl|lesser).*)?\.[a-z]+$|^notice\.txt$`)
)

// IsDocument reports whether name has the extension of a binary format with a converter: DOCX, XLSX, PPTX, ODT or PDF.
func IsDocument(name string) bool { return convert.IsDocument(name) }

// IsProse reports whether name is a document for people to read, unlike requirements.txt or LICENSE.md.
func IsProse(name string) bool {
	base := strings.ToLower(path.Base(name))
	switch path.Ext(base) {
	case ".docx", ".pdf", ".pptx":
		return true
	case ".md", ".markdown", ".mdx", ".rst", ".html", ".htm", ".xhtml":
		return !licensePattern.MatchString(base)
	case ".txt":
		return !licensePattern.MatchString(base) && !nonProseTextPattern.MatchString(base) && path.Base(path.Dir(name)) != "requirements"
	}
	return false
}

func getExtension(name string) string { return strings.ToLower(path.Ext(name)) }
