package formats

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"path"
	"regexp"
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// A validator returns the cause if content does not open as its format. An error for which [i18n.IsInvalid] holds is an
// exceeded limit, and a [systemError] is a failure of this machine. Neither is evidence about the file.
type validator func(ctx context.Context, name string, content []byte) error

type systemError struct{ error }

var validators = map[string]validator{
	".docx": validateOffice, ".xlsx": validateOffice, ".pptx": validateOffice, ".pdf": validatePDF, ".zip": validateZIP,
	".png": validateImage, ".jpg": validateImage, ".jpeg": validateImage, ".gif": validateImage, ".webp": validateImage,
	".json":   newTextValidator(parseJSON),
	".jsonl":  newTextValidator(parseJSONLines),
	".ndjson": newTextValidator(parseJSONLines),
	".ipynb":  newTextValidator(parseNotebook),
	".yaml":   newTextValidator(allowTemplates(parseYAML)),
	".yml":    newTextValidator(allowTemplates(parseYAML)),
	".toml":   newTextValidator(allowTemplates(parseTOML)),
	".xml":    newTextValidator(allowTemplates(parseXML)),
	".svg":    newTextValidator(allowTemplates(parseXML)),
	".csv":    newTextValidator(parseCSV),
	".tsv":    newTextValidator(nil),
}

// fixturePattern matches the directories that hold test inputs, which may be malformed on purpose.
var fixturePattern = regexp.MustCompile(`(?i)(^|/)(([^/]*[-_.])?(fixtures?|test[-_]?(data|files|cases)|snapshots?_+|golden)_*|src/test/resources|(tests?|__tests__|spec)/([^/]+/)*(data|resources|files|samples|inputs|cases|assets|snapshots|invalid|malformed))(/|$)`)

const gitLFSPointerPrefix = "version https://git-lfs.github.com/spec/"

// Validate returns an [i18n.FormatInvalid] error, which names the file and the cause, if content does not open as the format
// that name's extension declares. It returns nil for an unknown format, a test fixture, or a file that exceeds a limit of the
// parser. Any other error is not localized and is no evidence about the file: ctx.Err(), or a failure of this machine.
func Validate(ctx context.Context, name string, content []byte) error {
	extension := getExtension(name)
	validate := validators[extension]
	if validate == nil && IsProse(name) {
		validate = newTextValidator(nil)
	}
	if validate == nil || fixturePattern.MatchString(path.Dir(name)) || bytes.HasPrefix(content, []byte(gitLFSPointerPrefix)) {
		return ctx.Err()
	}
	cause := validate(ctx, name, content)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure, isSystemError := errors.AsType[systemError](cause); isSystemError {
		return failure.error
	}
	if cause == nil || i18n.IsInvalid(cause) {
		return nil
	}
	if len(content) == 0 {
		cause = i18n.AttachEmpty.Err()
	} else if !isLocalized(cause) {
		cause = errors.New(summarizeError(cause))
	}
	return i18n.FormatInvalid.Err(name, strings.ToUpper(extension[1:]), cause)
}

// summarizeError shortens a parser's message, which may quote the file.
func summarizeError(err error) string { return textutil.TruncateLine(err.Error(), 200) }

func detectMediaType(content []byte) string {
	mediaType, _, _ := strings.Cut(http.DetectContentType(content), ";")
	return mediaType
}

func newOtherContentError(content []byte) error {
	return i18n.FormatOtherContent.Err(detectMediaType(content))
}
