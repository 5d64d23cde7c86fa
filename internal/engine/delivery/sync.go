package delivery

import (
	"context"
	"fmt"
	"slices"

	"sansheng/internal/store"
)

// syncDeliverables makes the directory hold the current deliverables, and removes what earlier deliveries
// of the edict wrote and the user has not edited. It returns the path of each deliverable that is in place.
func (d *deliveryAttempt) syncDeliverables(ctx context.Context) (locations map[string]string, err error) {
	db, id, directoryKey := d.snapshot.Store, d.snapshot.ID, d.directory.realPath
	previous, err := db.Deliveries.ListDeliveredFiles(ctx, id, directoryKey)
	if err != nil {
		return nil, fmt.Errorf("list the files of earlier deliveries: %w", err)
	}

	// Deleted deliverables go first, since a new file or directory may need their paths.
	var obsolete []store.DeliveredFile
	previousByName := map[string][]store.DeliveredFile{}
	for _, version := range previous {
		if d.GetFile(version.Name).Exists() {
			previousByName[version.Name] = append(previousByName[version.Name], version)
		} else if d.removeVersion(version) {
			obsolete = append(obsolete, version)
		}
	}

	// Versions are recorded before they are written, so that a crash leaves no file of ours untracked.
	targets, pending := d.chooseTargets(ctx, previousByName)
	if err := db.Deliveries.AddDeliveredFiles(ctx, id, directoryKey, pending); err != nil {
		return nil, fmt.Errorf("record the files to deliver: %w", err)
	}

	locations = map[string]string{}
	for _, t := range targets {
		if !d.writeTarget(t) {
			continue
		}
		locations[t.name] = t.path
		d.result.Files = append(d.result.Files, t.path)
		for _, version := range previousByName[t.name] {
			if version != toDeliveredFile(t) && (version.Path == t.path || d.removeVersion(version)) {
				obsolete = append(obsolete, version)
			}
		}
	}
	if err := db.Deliveries.DeleteDeliveredFiles(ctx, id, directoryKey, obsolete); err != nil {
		return nil, fmt.Errorf("record the replaced files: %w", err)
	}
	return locations, nil
}

// chooseTargets returns where each deliverable goes, and the versions that have to be written.
func (d *deliveryAttempt) chooseTargets(ctx context.Context, previousByName map[string][]store.DeliveredFile) (targets []target, pending []store.DeliveredFile) {
	for _, name := range d.ListPaths() {
		isOwnUneditedFile := func(path string) bool {
			return slices.ContainsFunc(previousByName[name], func(version store.DeliveredFile) bool {
				return version.Path == path && d.directory.hasVersion(version)
			})
		}
		t, err := d.directory.chooseTarget(d.getEntry(ctx, name), isOwnUneditedFile)
		if err != nil {
			d.failures = append(d.failures, err)
			continue
		}
		if version := toDeliveredFile(t); !t.upToDate && slices.Equal(previousByName[name], []store.DeliveredFile{version}) {
			t.upToDate = d.directory.hasVersion(version) // true if the user has changed only the mode, which is preserved
		}
		targets = append(targets, t)
		if !t.upToDate {
			pending = append(pending, toDeliveredFile(t))
		}
	}
	return targets, pending
}

// removeVersion deletes the file unless the user has edited it. It returns false if the deletion fails.
func (d *deliveryAttempt) removeVersion(version store.DeliveredFile) bool {
	if !d.directory.hasVersion(version) {
		return true
	}
	if err := d.directory.remove(version.Path); err != nil {
		d.failures = append(d.failures, err)
		return false
	}
	return true
}

func toDeliveredFile(t target) store.DeliveredFile {
	return store.DeliveredFile{Path: t.path, Name: t.name, Hash: t.file.Hash, Mode: string(t.file.Mode)}
}
