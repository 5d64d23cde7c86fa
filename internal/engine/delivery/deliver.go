package delivery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
)

// maxFailureSize bounds a delivery's error text, which has a line for each file.
const maxFailureSize = 600

// ExportResult lists the paths that a delivery wrote.
type ExportResult struct {
	Dir string `json:"dir"`
	// Files is the paths written or found identical, relative to Dir.
	Files   []string `json:"files"`
	Records []string `json:"records"`
	// Conflicts maps the path of an existing file with different content to the alternative path that was written.
	Conflicts map[string]string `json:"beside,omitempty"`
	// Renamed maps each workspace path that is reserved for a record or the patch to its name as a deliverable.
	Renamed map[string]string `json:"renamed,omitempty"`
}

// Deliver writes the documents to dir, and the deliverables too if includeFiles is set. It continues after a file that it
// cannot write, and saves the outcome as the edict's [store.DeliveryStatus].
func (b *Bundle) Deliver(ctx context.Context, dir string, includeFiles bool) (ExportResult, error) {
	d := &deliveryAttempt{
		Bundle: b,
		result: ExportResult{Dir: dir, Files: []string{}, Records: []string{}, Conflicts: map[string]string{}},
	}
	if len(b.listKinds(includeFiles)) == 0 {
		return d.result, nil
	}
	status := store.DeliveryStatus{Directory: dir}
	err := d.run(ctx, includeFiles)
	if err != nil {
		status.Failure = textutil.TruncateLine(err.Error(), maxFailureSize)
		err = i18n.NotDelivered.Err(dir, status.Failure, b.snapshot.ID)
	}
	// A failed or partial export to another directory does not change the edict's delivery status.
	if dir == b.snapshot.Request.OutputDir || includeFiles && err == nil {
		err = errors.Join(err, b.saveStatus(ctx, status))
	}
	return d.result, err
}

func (b *Bundle) saveStatus(ctx context.Context, status store.DeliveryStatus) error {
	saved, err := b.snapshot.Store.Deliveries.GetDeliveryStatus(ctx, b.snapshot.ID)
	if err != nil || saved == status {
		return err
	}
	return b.snapshot.Store.Deliveries.SetDeliveryStatus(ctx, b.snapshot.ID, status)
}

// GetGateDirectory returns the directory for files that await approval at a gate. It is separate from the final results,
// which may differ.
func GetGateDirectory(record *edict.Record) string {
	return fmt.Sprintf("%s/%s-signoff-%d", RecordsDirectory, record.ID, record.RulingRequestCount)
}

// deliveryAttempt is the state of one call of [Bundle.Deliver].
type deliveryAttempt struct {
	*Bundle
	directory *outputDirectory
	result    ExportResult
	// failures has the errors that affect single files.
	failures []error
}

func (d *deliveryAttempt) run(ctx context.Context, includeFiles bool) (err error) {
	d.directory, err = openOutputDirectory(d.result.Dir, d.ListPaths())
	if err != nil {
		return err
	}
	defer d.directory.root.Close()

	var locations map[string]string
	if includeFiles {
		d.result.Renamed = d.facts.Renamed
		if locations, err = d.syncDeliverables(ctx); err != nil {
			return err
		}
		for _, source := range d.listSources(ctx) {
			d.writeEntry(source, nil)
		}
	} else {
		d.writeGateFiles(ctx)
	}

	// The documents come last, because they name the paths that the files really have.
	texts, err := d.renderWithLocations(ctx, includeFiles, locations)
	if err != nil {
		return err
	}
	for _, kind := range d.listKinds(includeFiles) {
		if written, ok := d.writeEntry(newTextEntry(d.getRecordName(kind), addChecksum(texts[kind])), d.directory.isUneditedRecord); ok {
			d.result.Records = append(d.result.Records, written)
		}
	}
	return errors.Join(append(d.failures, d.snapshot.Err())...)
}

func (d *deliveryAttempt) writeGateFiles(ctx context.Context) {
	gateStep := d.snapshot.FindGatedStep()
	if gateStep == nil {
		return
	}
	for _, name := range d.ListPaths() {
		if !gateStep.WroteUndeclaredPaths && !gateStep.OverlapsOutput(d.facts.GetWorkspacePath(name)) {
			continue
		}
		file := d.getEntry(ctx, name)
		file.name = path.Join(GetGateDirectory(&d.snapshot.Record), name)
		if written, ok := d.writeEntry(file, nil); ok {
			d.result.Files = append(d.result.Files, written)
		}
	}
}

// writeEntry writes an entry that later deliveries do not track, and returns its path.
func (d *deliveryAttempt) writeEntry(e entry, isReplaceable func(path string) bool) (written string, ok bool) {
	target, err := d.directory.chooseTarget(e, isReplaceable)
	if err != nil {
		d.failures = append(d.failures, err)
		return "", false
	}
	return target.path, d.writeTarget(target)
}

func (d *deliveryAttempt) writeTarget(t target) bool {
	if !t.upToDate {
		if err := d.directory.write(t.path, t.entry); err != nil {
			d.failures = append(d.failures, fmt.Errorf("%s: %w", t.path, err))
			return false
		}
	}
	if t.path != t.name {
		d.result.Conflicts[t.name] = t.path
	}
	return true
}

// entry is a file to write to a directory or an archive.
type entry struct {
	name string
	file workspace.File
	open func() (io.ReadCloser, error)
}

func newTextEntry(name string, content []byte) entry {
	return entry{name, workspace.File{Hash: edict.HashOf(content)}, func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content)), nil
	}}
}

func (b *Bundle) getEntry(ctx context.Context, name string) entry {
	return entry{name, b.GetFile(name), func() (io.ReadCloser, error) { return b.Open(ctx, name) }}
}

// listSources returns the snapshots of the pages that the steps fetched.
func (b *Bundle) listSources(ctx context.Context) (entries []entry) {
	listed := map[string]bool{}
	add := func(name string, hash edict.Hash) {
		if !listed[name] {
			listed[name] = true
			entries = append(entries, entry{name, workspace.File{Hash: hash}, func() (io.ReadCloser, error) { return b.snapshot.Store.OpenBlob(ctx, hash) }})
		}
	}
	for _, source := range b.snapshot.LoadSources(b.snapshot.Steps) {
		stem := path.Join(RecordsDirectory, documents.GetSourcePath(b.snapshot.ID, source))
		add(stem+".md", source.Text)
		add(stem+".raw", source.Raw)
	}
	return entries
}

func (b *Bundle) getRecordName(kind Kind) string {
	return fmt.Sprintf("%s/%s-%s.md", RecordsDirectory, b.snapshot.ID, kind)
}
