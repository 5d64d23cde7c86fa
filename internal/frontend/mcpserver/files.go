package mcpserver

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// maxChunkBytes keeps one response within the size that clients pass on to a model.
const maxChunkBytes = 48 << 10

// fileChunk is a byte range of a file.
type fileChunk struct {
	Text   string `json:"text,omitempty"`
	Base64 string `json:"base64,omitempty" jsonschema:"the content, if it is not text"`
	Size   int64  `json:"size" jsonschema:"of the whole file, in bytes"`
	Next   int64  `json:"next_offset,omitempty" jsonschema:"the offset of the rest, if there is more"`
}

type fileArgs struct {
	ID     edict.ID `json:"id"`
	Name   string   `json:"name" jsonschema:"one of the edict's files"`
	Offset uint32   `json:"offset,omitempty"`
}

func (h toolHandlers) readFile(ctx context.Context, args fileArgs) (fileChunk, error) {
	bundle, err := h.court.Artifacts.GetBundle(ctx, args.ID)
	if err != nil {
		return fileChunk{}, err
	}
	file := bundle.GetFile(args.Name)
	if !file.Exists() {
		return fileChunk{}, i18n.NotDeliverable.Invalid(args.ID, args.Name, textutil.Truncate(i18n.JoinList(i18n.English, bundle.ListPaths()), 2000))
	}
	content, err := bundle.Open(ctx, args.Name)
	if err != nil {
		return fileChunk{}, err
	}
	defer content.Close()
	return readChunk(content, file.Size, int64(args.Offset))
}

type documentArgs struct {
	ID     edict.ID      `json:"id"`
	Kind   delivery.Kind `json:"kind" jsonschema:"memorial, draft, review or exec"`
	Offset uint32        `json:"offset,omitempty"`
}

func (h toolHandlers) readDocument(ctx context.Context, args documentArgs) (fileChunk, error) {
	bundle, err := h.court.Artifacts.GetBundle(ctx, args.ID)
	if err != nil {
		return fileChunk{}, err
	}
	texts, err := bundle.RenderDocuments(ctx, true)
	if err != nil {
		return fileChunk{}, err
	}
	text, ok := texts[args.Kind]
	if !ok {
		return fileChunk{}, i18n.BadChoice.Invalid("kind", args.Kind, "memorial, draft, review, exec")
	}
	return readChunk(strings.NewReader(text), int64(len(text)), int64(args.Offset))
}

func readChunk(content io.Reader, size, offset int64) (fileChunk, error) {
	if _, err := io.CopyN(io.Discard, content, min(offset, size)); err != nil {
		return fileChunk{}, err
	}
	data, err := io.ReadAll(io.LimitReader(content, maxChunkBytes+1))
	chunk := fileChunk{Size: size}
	if len(data) > maxChunkBytes {
		end := maxChunkBytes
		for end > maxChunkBytes-utf8.UTFMax && !utf8.RuneStart(data[end]) {
			end--
		}
		data, chunk.Next = data[:end], offset+int64(end)
	}
	if utf8.Valid(data) {
		chunk.Text = string(data)
	} else {
		chunk.Base64 = base64.StdEncoding.EncodeToString(data)
	}
	return chunk, err
}

type exportArgs struct {
	ID  edict.ID `json:"id"`
	Dir string   `json:"dir" jsonschema:"the absolute path of a directory"`
}

func (h toolHandlers) exportEdict(ctx context.Context, args exportArgs) (delivery.ExportResult, error) {
	if !filepath.IsAbs(args.Dir) {
		return delivery.ExportResult{}, errors.New("dir must be an absolute path, because the court may have another working directory")
	}
	return h.court.Artifacts.Export(ctx, args.ID, args.Dir, true)
}
