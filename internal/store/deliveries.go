package store

import (
	"context"
	"database/sql"

	"sansheng/internal/edict"
)

// DeliveryStore records which files were written to an output directory.
type DeliveryStore struct{ db *Store }

// DeliveredFile is one version of a deliverable that was written to an output directory.
type DeliveredFile struct {
	// Path is relative to the directory. It differs from Name if another file had that name.
	Path, Name string
	Hash       edict.Hash
	Mode       string
}

// ListDeliveredFiles returns the file versions that the edict has written to directory.
func (s DeliveryStore) ListDeliveredFiles(ctx context.Context, id edict.ID, directory string) ([]DeliveredFile, error) {
	scan := func(rows *sql.Rows, f *DeliveredFile) error { return rows.Scan(&f.Path, &f.Name, &f.Hash, &f.Mode) }
	return s.db.queryAll(ctx, scan, `SELECT path, name, hash, mode FROM delivered_files WHERE edict = $1 AND directory = $2 ORDER BY path`, id, directory)
}

// AddDeliveredFiles records that the edict writes files to directory.
func (s DeliveryStore) AddDeliveredFiles(ctx context.Context, id edict.ID, directory string, files []DeliveredFile) error {
	if len(files) == 0 {
		return nil
	}
	return s.db.write(ctx, func(t *tx) {
		for _, f := range files {
			t.exec(`INSERT INTO delivered_files (edict, directory, path, name, hash, mode) VALUES ($1, $2, $3, $4, $5, $6)
				ON CONFLICT (edict, directory, path, hash, mode) DO UPDATE SET name = $4`, id, directory, f.Path, f.Name, f.Hash, f.Mode)
		}
	})
}

// DeleteDeliveredFiles records that directory no longer has those versions.
func (s DeliveryStore) DeleteDeliveredFiles(ctx context.Context, id edict.ID, directory string, files []DeliveredFile) error {
	if len(files) == 0 {
		return nil
	}
	return s.db.write(ctx, func(t *tx) {
		for _, f := range files {
			t.exec(`DELETE FROM delivered_files WHERE edict = $1 AND directory = $2 AND path = $3 AND hash = $4 AND mode = $5`,
				id, directory, f.Path, f.Hash, f.Mode)
		}
	})
}

// DeliveryStatus is the outcome of an edict's latest delivery.
type DeliveryStatus struct {
	Directory string `json:"dir"`
	// Failure is empty if every file was written.
	Failure string `json:"error,omitempty"`
}

// GetDeliveryStatus returns the zero value for an edict that has had no delivery.
func (s DeliveryStore) GetDeliveryStatus(ctx context.Context, id edict.ID) (status DeliveryStatus, err error) {
	err = s.db.queryRow(ctx, `SELECT directory, failure FROM deliveries WHERE edict = $1`, id).scanOptional(&status.Directory, &status.Failure)
	return status, err
}

// SetDeliveryStatus replaces the edict's delivery status.
func (s DeliveryStore) SetDeliveryStatus(ctx context.Context, id edict.ID, status DeliveryStatus) error {
	return s.db.exec(ctx, `INSERT INTO deliveries (edict, directory, failure) VALUES ($1, $2, $3)
		ON CONFLICT (edict) DO UPDATE SET directory = $2, failure = $3`, id, status.Directory, status.Failure)
}
