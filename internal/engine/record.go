package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/i18n"
)

// RejectionError reports an invalid request, which a retry cannot fix.
type RejectionError struct{ error }

// OpenRecord returns the record of edict id, and creates it from input if an external client started the workflow.
func (e *Engine) OpenRecord(ctx context.Context, id edict.ID, input edict.Input) (edict.Record, error) {
	record, err := e.Store.GetRecord(ctx, id)
	switch newRecord := edict.New(id, input.Text, time.Now().UTC()); {
	case i18n.UnknownEdict.Is(err):
		if err := cmp.Or(id.Validate(), edict.ValidateText(input.Text)); err != nil {
			return record, RejectionError{err}
		}
		_, err = e.Store.Create(ctx, newRecord, input.Text)
		return newRecord, err
	case err == nil && input.Text != "" && newRecord.Request.Text != record.Request.Text:
		return record, RejectionError{i18n.IDTaken.Err(id)}
	}
	return record, err
}

// SaveRecord stores the record. If the edict is no longer in a working state it delivers the files first, so that they exist
// when a client sees the new state.
func (e *Engine) SaveRecord(ctx context.Context, record edict.Record, events []edict.Event, position edict.HistoryPosition) error {
	defer e.Progress.notifyTurns(&record)
	if !e.Settings.IsFleet() {
		position = edict.HistoryPosition{} // there is no other worker, and a restored history may be behind the store
	}
	if record.State.IsWorking() {
		e.closeStoppedSessions(&record)
		return e.Store.SaveAt(ctx, position, record, events, nil)
	}
	e.background.stop(record.ID)
	snap := e.Open(ctx, record)
	bundle, err := delivery.NewBundle(ctx, snap, events)
	if err != nil {
		return err
	}
	if outputDir := record.Request.OutputDir; outputDir != "" && record.Request.HomeID == e.homeID {
		// A client that follows the edict delivers again, and reports any file that could not be written.
		_, err := bundle.Deliver(ctx, outputDir, record.State.IsEnded())
		// The note has no Number, and an unnumbered first event would make the store replace the whole log.
		if err != nil && len(events) > 0 {
			events = append(slices.Clip(events), edict.Event{
				Time: time.Now(), Kind: edict.EventNote, Actor: edict.Shangshu, Text: i18n.LocalizeError(err, record.Lang),
			})
		}
	}
	return e.Store.SaveAt(ctx, position, record, events, bundle.ListPaths())
}

// StoreText stores text as a blob, and returns its hash.
func (e *Engine) StoreText(ctx context.Context, text string) (edict.Hash, error) {
	return edict.HashOf([]byte(text)), e.Store.PutBlobs(ctx, []byte(text))
}

// markerDir has an empty file for each edict that has working directories in this home. Cleanup needs these markers, because
// directory names are hashes and an edict may end on another worker or be terminated externally.
const markerDir = "lent"

// writeWorkDirMarker writes the marker file of edict id. It must precede the edict's commands.
func (e *Engine) writeWorkDirMarker(id edict.ID) error {
	home := e.Settings.Home
	return errors.Join(os.MkdirAll(home.DataPath(markerDir), 0o700), os.WriteFile(home.DataPath(markerDir, string(id)), nil, 0o600))
}

// RemoveWorkDirs removes the working directories of edict id.
func (e *Engine) RemoveWorkDirs(id edict.ID) error {
	e.background.stop(id)
	if err := e.dirs.Drop(string(id)); err != nil {
		return err
	}
	return os.RemoveAll(e.Settings.Home.DataPath(markerDir, string(id)))
}

// RemoveEndedWorkDirs removes the working directories of edicts that have ended.
func (e *Engine) RemoveEndedWorkDirs(ctx context.Context) error {
	markers, err := os.ReadDir(e.Settings.Home.DataPath(markerDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range markers {
		id := edict.ID(entry.Name())
		if record, readErr := e.Store.GetRecord(ctx, id); (record.State.IsEnded() || i18n.UnknownEdict.Is(readErr)) && len(e.Progress.ListTurns(id)) == 0 {
			err = errors.Join(err, e.RemoveWorkDirs(id))
		}
	}
	return err
}
