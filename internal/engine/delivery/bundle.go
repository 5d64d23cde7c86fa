// Package delivery writes an edict's files and documents to a directory or a zip archive.
//
//	bundle, err := delivery.NewBundle(ctx, snap, nil)
//	result, err := bundle.Deliver(ctx, "edicts/e1", true)
//
// Delivery is idempotent. A later delivery replaces or removes the files of an earlier one, but never a file that the user
// has created or edited.
package delivery

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/workspace"
)

// RecordsDirectory is the subdirectory for the documents.
const RecordsDirectory = "records"

// Bundle holds an edict's deliverables and the data for its documents.
type Bundle struct {
	snapshot      *snapshot.Snapshot
	facts         documents.Facts
	unsavedEvents []edict.Event
	patch         []byte
}

// NewBundle collects an edict's results. unsavedEvents is the events that are about to be saved with its record.
func NewBundle(ctx context.Context, snap *snapshot.Snapshot, unsavedEvents []edict.Event) (*Bundle, error) {
	files, err := snap.OpenWorkspace()
	if err != nil {
		return nil, err
	}
	b := &Bundle{snapshot: snap, unsavedEvents: unsavedEvents, facts: documents.Facts{Workspace: files, Delivered: files.Deliverables()}}
	if source := snap.LoadRepo(); source != nil {
		changes := files.ChangesFromBase()
		maps.DeleteFunc(b.facts.Delivered, func(path string, _ workspace.File) bool { return !changes[path].To.Exists() })
		var patch bytes.Buffer
		if err := source.WritePatch(ctx, files, &patch); err != nil {
			return nil, err
		}
		b.patch = patch.Bytes()
		if len(b.patch) > 0 {
			b.facts.Patch = string(snap.ID) + ".patch"
		}
	}
	b.facts.Renamed = renameReservedFiles(b.facts.Delivered, compileReservedPaths(snap.ID, snap.Request.Repo != ""))
	return b, snap.Err()
}

// ListPageImages returns the paths of the rendered pages of the deliverable name.
func (b *Bundle) ListPageImages(name string) []string {
	return b.facts.Workspace.Tree().ListPageImages(name)
}

// GetPageImage returns the rendered page at path. It does not exist for any other path.
func (b *Bundle) GetPageImage(path string) workspace.File {
	if !workspace.IsPageImage(path) {
		return workspace.File{}
	}
	return b.facts.Workspace.Tree()[path]
}

// ListPaths returns the paths of the deliverables. It never returns nil.
func (b *Bundle) ListPaths() []string {
	names := append([]string{}, b.facts.Delivered.Paths()...)
	if b.facts.Patch != "" {
		names = append(names, b.facts.Patch)
	}
	return names
}

// GetFile returns the deliverable at name, or the zero File.
func (b *Bundle) GetFile(name string) workspace.File {
	if name == b.facts.Patch && name != "" {
		return workspace.File{Hash: edict.HashOf(b.patch), Size: int64(len(b.patch))}
	}
	return b.facts.Delivered[name]
}

// Open returns the content of a deliverable.
func (b *Bundle) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if name == b.facts.Patch {
		return io.NopCloser(bytes.NewReader(b.patch)), nil
	}
	return b.snapshot.Store.OpenBlob(ctx, b.facts.Delivered[name].Hash)
}

// Kind identifies one of the four documents. It is part of the document's file name.
type Kind string

// The document kinds, in order of creation.
const (
	Draft    Kind = "draft"
	Review   Kind = "review"
	Report   Kind = "exec"
	Memorial Kind = "memorial"
)

// RenderDocuments returns the documents. Until the edict ends, empty ones are omitted unless includeEmpty is set.
func (b *Bundle) RenderDocuments(ctx context.Context, includeEmpty bool) (map[Kind]string, error) {
	return b.renderWithLocations(ctx, includeEmpty, nil)
}

// renderWithLocations is RenderDocuments for a delivery. locations is as in [documents.Facts].
func (b *Bundle) renderWithLocations(ctx context.Context, includeEmpty bool, locations map[string]string) (map[Kind]string, error) {
	if err := b.loadFacts(ctx); err != nil {
		return nil, err
	}
	snap, facts, texts := b.snapshot, b.facts, map[Kind]string{}
	facts.Locations = locations
	for _, kind := range b.listKinds(includeEmpty) {
		switch kind {
		case Draft:
			texts[kind] = documents.RenderDraft(snap, len(snap.Drafts)-1)
		case Review:
			texts[kind] = documents.RenderReview(snap)
		case Report:
			texts[kind] = documents.RenderReport(snap, facts)
		case Memorial:
			texts[kind] = documents.RenderMemorial(snap, facts)
		}
	}
	return texts, snap.Err()
}

// listKinds returns the kinds of document that RenderDocuments returns, in order.
func (b *Bundle) listKinds(includeEmpty bool) (kinds []Kind) {
	snap := b.snapshot
	if includeEmpty || snap.State.IsEnded() {
		return []Kind{Draft, Review, Report, Memorial}
	}
	if len(snap.Drafts) > 0 {
		kinds = append(kinds, Draft)
	}
	if snap.CountReviews() > 0 {
		kinds = append(kinds, Review)
	}
	if slices.ContainsFunc(snap.Steps, func(s edict.Step) bool { return !s.StartedAt.IsZero() }) {
		kinds = append(kinds, Report)
	}
	return kinds
}

func (b *Bundle) loadFacts(ctx context.Context) error {
	snap := b.snapshot
	events, err := snap.Store.ListEvents(ctx, snap.ID, 0)
	snap.RecordError(err)
	if len(b.unsavedEvents) > 0 { // a retry of the save may find them saved already
		events = slices.DeleteFunc(events, func(e edict.Event) bool { return e.Number >= b.unsavedEvents[0].Number })
	}
	b.facts.Events = slices.Concat(events, b.unsavedEvents)
	b.facts.Spending, err = snap.Store.Calls.ListEdictUsage(ctx, snap.ID)
	snap.RecordError(err)
	entry, err := snap.Store.GetEdict(ctx, snap.ID)
	snap.RecordError(err)
	b.facts.Usage = entry.Usage
	return snap.Err()
}
