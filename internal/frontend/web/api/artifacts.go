package api

import (
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"path"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/frontend/web/httputil"
)

type logQuery struct {
	EdictPath
	After int64 `query:"after" doc:"Only events with a greater seq"`
}

type fileQuery struct {
	EdictPath
	Path string `query:"path" required:"true" doc:"One of the edict's files"`
}

type edictLog struct {
	Events []edict.Event `json:"events"`
}

type conversations struct {
	Conversations []court.Conversation `json:"conversations"`
}

func (a *api) registerArtifacts() {
	a.handle("GET /api/v1/edicts/{id}/log", "get-log", "Read an edict's events", func(ctx context.Context, in *logQuery) (edictLog, error) {
		events, err := a.court.Records.ListEvents(ctx, in.ID, in.After)
		return edictLog{events}, err
	})
	a.handle("GET /api/v1/edicts/{id}/documents", "get-documents", "Read the draft, review, exec report and memorial, as Markdown",
		func(ctx context.Context, in *EdictPath) (map[delivery.Kind]string, error) {
			return a.court.Artifacts.GetDocuments(ctx, in.ID)
		})
	a.handle("GET /api/v1/edicts/{id}/conversations", "get-conversations", "Read every reply and tool call",
		func(ctx context.Context, in *EdictPath) (conversations, error) {
			all, err := a.court.Artifacts.ListConversations(ctx, in.ID)
			return conversations{all}, err
		})
	a.handleStream("GET /api/v1/edicts/{id}/file", "get-file", "Download a file", "application/octet-stream", func(ctx context.Context, in *fileQuery) (http.HandlerFunc, error) {
		content, err := a.court.Artifacts.OpenFile(ctx, in.ID, in.Path)
		return func(w http.ResponseWriter, _ *http.Request) {
			defer content.Close()
			w.Header().Set("Content-Type", cmp.Or(httputil.GetImageMediaType(in.Path), "application/octet-stream"))
			writeDownload(w, path.Base(in.Path), newCopyFunc(content))
		}, err
	})
	a.handleStream("GET /api/v1/edicts/{id}/export", "export-edict", "Download all files and documents", "application/zip", func(ctx context.Context, in *EdictPath) (http.HandlerFunc, error) {
		write, err := a.court.Artifacts.PrepareZip(ctx, in.ID)
		return func(w http.ResponseWriter, _ *http.Request) { writeDownload(w, string(in.ID)+".zip", write) }, err
	})
}

func newCopyFunc(content io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	}
}

// writeDownload sends model-written content as an attachment, sandboxed so that a browser cannot execute it.
func writeDownload(w http.ResponseWriter, name string, write func(io.Writer) error) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'")
	if write(w) != nil {
		panic(http.ErrAbortHandler) // otherwise a truncated file would look complete
	}
}
