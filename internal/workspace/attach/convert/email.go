package convert

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"slices"
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace/credentials"
)

const emailMediaType = "message/rfc822"

var emailHeaderNames = []string{"From", "Reply-To", "To", "Cc", "Bcc", "Date", "Subject"}

// emailWriter writes an email, and the emails that it forwards, as text.
type emailWriter struct {
	src      Source
	w        io.Writer
	parser   emailParser
	warnings []error
}

func extractEmail(ctx context.Context, src Source, w io.Writer) (Result, error) {
	e := &emailWriter{src: src, w: w}
	root, err := e.parser.parseMessage(ctx, src.open(), 0)
	if err != nil {
		return Result{}, wrapParseError(err)
	}
	if err := e.writeMessage(ctx, root); err != nil {
		return Result{}, err
	}
	return Result{Warnings: e.warnings}, nil
}

func (e *emailWriter) writeMessage(ctx context.Context, root *emailPart) error {
	var headers strings.Builder
	for _, name := range emailHeaderNames {
		for _, value := range root.header.Values(name) {
			text, isDecoded := decodeHeaderValue(value)
			if !isDecoded {
				e.warnings = append(e.warnings, i18n.AttachEmailHeader.Err(name))
			}
			fmt.Fprintf(&headers, "%s: %s\n", name, text)
		}
	}
	if _, err := fmt.Fprintln(e.w, headers.String()); err != nil {
		return err
	}
	return e.writePart(ctx, root)
}

func (e *emailWriter) writePart(ctx context.Context, part *emailPart) error {
	if part.err != nil {
		e.addWarning(part, wrapParseError(part.err))
	}
	switch {
	case part.forwarded != nil:
		if _, err := fmt.Fprintf(e.w, "[attached email]\n"); err != nil {
			return err
		}
		if err := e.writeMessage(ctx, part.forwarded); err != nil {
			return err
		}
		_, err := fmt.Fprintf(e.w, "[end of attached email]\n\n")
		return err
	case part.children != nil:
		for _, child := range selectParts(part) {
			if err := e.writePart(ctx, child); err != nil {
				return err
			}
		}
		return nil
	case strings.HasSuffix(part.mediaType, "-signature"), part.isBody() && len(bytes.TrimSpace(part.content)) == 0:
		return nil
	}
	return e.writeContent(ctx, part)
}

// selectParts returns the children of a multipart. Of alternative bodies it keeps only the last that has content, which is the
// richest: HTML has the tables and strike-through that plain text loses.
func selectParts(parent *emailPart) []*emailPart {
	if parent.mediaType != "multipart/alternative" {
		return parent.children
	}
	var selected []*emailPart
	hasBody := false
	for _, child := range slices.Backward(parent.children) {
		isBody := child.isBody() || child.children != nil
		if !isBody || !hasBody {
			selected = append(selected, child)
		}
		hasBody = hasBody || isBody && child.err == nil && (child.children != nil || len(bytes.TrimSpace(child.content)) > 0)
	}
	slices.Reverse(selected)
	return selected
}

// writeContent writes the text of a body or an attachment. An attachment is also stored, for commands to use.
func (e *emailWriter) writeContent(ctx context.Context, part *emailPart) (err error) {
	// A credential file is recognized only by its name, so its values would not be masked in the email's text.
	if part.fileName != "" && credentials.IsCredentialFile(strings.ReplaceAll(part.fileName, `\`, "/")) {
		reason := i18n.AttachEmailCredential.Err()
		e.addWarning(part, reason)
		_, err := fmt.Fprintf(e.w, "[attachment: %s]\n[not read: %s]\n\n", part.fileName, i18n.LocalizeError(reason, i18n.English))
		return err
	}
	if !part.isBody() {
		label := part.getName()
		if e.src.SaveFile != nil {
			path, err := e.src.SaveFile(label, part.content)
			if err != nil {
				return err
			}
			label += ", saved as " + path
		}
		if _, err := fmt.Fprintf(e.w, "[attachment: %s]\n", label); err != nil {
			return err
		}
	}
	if IsImage(bytes.NewReader(part.content)) {
		return nil
	}
	text, err := e.convertPart(ctx, part)
	if i18n.GetCode(err).ID != "" {
		e.addWarning(part, err)
		text = "[not read: " + i18n.LocalizeError(err, i18n.English) + "]"
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(e.w, "%s\n\n", strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")))
	return err
}

func (e *emailWriter) convertPart(ctx context.Context, part *emailPart) (string, error) {
	src := Source{
		Content: io.NewSectionReader(bytes.NewReader(part.content), 0, int64(len(part.content))),
		Name:    part.fileName, IsUntrusted: true, RemainingPageImages: e.src.RemainingPageImages,
		SaveFile: func(name string, content []byte) (string, error) {
			return e.src.SaveFile(part.getName()+"-"+name, content)
		},
	}
	if strings.HasPrefix(part.mediaType, "text/") {
		src.ContentType = part.mediaType
		if part.charset != "" && !strings.EqualFold(part.charset, "us-ascii") { // mailers declare it for any text
			src.ContentType = mime.FormatMediaType(part.mediaType, map[string]string{"charset": part.charset})
		}
	}
	var text strings.Builder
	result, err := extractByFormat(ctx, src, src.limitText(&text))
	for _, warning := range result.Warnings {
		e.addWarning(part, warning)
	}
	if result.IsPlain {
		return string(part.content), err
	}
	return text.String(), err
}

func (e *emailWriter) addWarning(part *emailPart, reason error) {
	e.warnings = append(e.warnings, i18n.AttachEmailPart.Err(cmp.Or(part.fileName, textutil.TruncateLine(part.mediaType, maxPartNameBytes)), reason))
}
