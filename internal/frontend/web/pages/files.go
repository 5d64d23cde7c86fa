package pages

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"path"
	"strings"
	"unicode/utf8"

	"sansheng/internal/court"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/frontend/web/httputil"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace/formats"
)

// Limits on an inline preview. The download has the whole file.
const (
	maxPreviewBytes         = 256 << 10
	maxPreviewRows          = 1000
	maxPreviewDocumentBytes = 4 << 20
)

type file struct {
	Path string
	Size int64
}

// preview is an inline preview of a file. At most one of its representations is set.
type preview struct {
	file
	Image bool
	// PageImages are the rendered pages of a document.
	PageImages []string
	Markdown   string
	Rows       [][]string
	Lines      []codeLine
	Truncated  bool
}

type filesTab struct {
	Files []file
	Open  preview
}

func loadFiles(req *pageRequest, view court.View, snap *snapshot.Snapshot) (tab filesTab, err error) {
	bundle, err := delivery.NewBundle(req.ctx, snap, nil)
	if err != nil {
		return tab, err
	}
	for _, name := range bundle.ListPaths() {
		tab.Files = append(tab.Files, file{name, bundle.GetFile(name).Size})
	}
	if len(tab.Files) == 0 {
		return tab, nil
	}
	name := cmp.Or(req.getQueryParam("path"), tab.Files[0].Path)
	if !bundle.GetFile(name).Exists() {
		return tab, i18n.WebNoSuchFile.Err(view.ID, name)
	}
	selected := file{name, bundle.GetFile(name).Size}
	if pages := bundle.ListPageImages(name); pages != nil {
		tab.Open = preview{file: selected, PageImages: pages}
		return tab, nil
	}
	content, err := bundle.Open(req.ctx, name)
	if err != nil {
		return tab, err
	}
	defer content.Close()
	if formats.IsDocument(name) && selected.Size <= maxPreviewDocumentBytes {
		tab.Open, err = previewDocumentText(req.ctx, selected, content)
		return tab, err
	}
	prefix, err := io.ReadAll(io.LimitReader(content, maxPreviewBytes))
	tab.Open = buildPreview(selected, prefix)
	return tab, err
}

// previewDocumentText shows the text of an Office or PDF file that has no rendered pages. An unreadable one has no preview.
func previewDocumentText(ctx context.Context, f file, content io.Reader) (preview, error) {
	data, err := io.ReadAll(content)
	if err != nil {
		return preview{}, err
	}
	text, _ := formats.ExtractText(ctx, f.Path, data)
	p := preview{file: f, Truncated: len(text) > maxPreviewBytes}
	text = textutil.Truncate(text, maxPreviewBytes)
	if strings.EqualFold(path.Ext(f.Path), ".docx") {
		p.Markdown = text
	} else {
		p.Lines = splitLines(text)
	}
	return p, nil
}

func splitLines(text string) (lines []codeLine) {
	for line := range strings.Lines(text) {
		lines = append(lines, codeLine{Text: strings.TrimRight(line, "\r\n")})
	}
	return lines
}

func buildPreview(f file, prefix []byte) preview {
	p := preview{file: f, Image: httputil.GetImageMediaType(f.Path) != ""}
	truncated := f.Size > int64(len(prefix))
	if truncated {
		prefix = bytes.ToValidUTF8(prefix, nil)
	}
	if p.Image || !utf8.Valid(prefix) || bytes.IndexByte(prefix, 0) >= 0 {
		return p
	}
	text := strings.TrimPrefix(string(prefix), "\uFEFF")
	p.Truncated = truncated
	switch extension := strings.ToLower(path.Ext(f.Path)); extension {
	case ".md", ".markdown":
		p.Markdown = text
	case ".diff", ".patch":
		p.Lines = parseDiffLines(text)
	case ".csv", ".tsv":
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord, reader.LazyQuotes = -1, true
		if extension == ".tsv" {
			reader.Comma = '\t'
		}
		rows, _ := reader.ReadAll() // with lazy quotes and variable row lengths, any text parses
		p.Rows, p.Truncated = rows[:min(len(rows), maxPreviewRows)], truncated || len(rows) > maxPreviewRows
	default:
		p.Lines = splitLines(text)
	}
	return p
}

// codeLine is one line of code, or of a diff if it has a Kind.
type codeLine struct{ Kind, Text string }

const (
	lineAdded   = "added"
	lineRemoved = "removed"
	lineContext = "same"
	lineHeader  = "hunk-header"
)

func parseDiffLines(diff string) (lines []codeLine) {
	for text := range strings.Lines(diff) {
		kind := lineContext
		switch {
		case strings.HasPrefix(text, "@@"), strings.HasPrefix(text, "diff "), strings.HasPrefix(text, "+++ "), strings.HasPrefix(text, "--- "):
			kind = lineHeader
		case text[0] == '+':
			kind = lineAdded
		case text[0] == '-':
			kind = lineRemoved
		}
		lines = append(lines, codeLine{kind, strings.TrimRight(text, "\r\n")})
	}
	return lines
}
