package store

import (
	"context"

	"sansheng/internal/edict"
)

// ScheduleStore holds the schedules and their runs.
type ScheduleStore struct{ db *Store }

// AddSource records that source is about to issue the edict.
func (s ScheduleStore) AddSource(ctx context.Context, source string, id edict.ID) error {
	return s.db.exec(ctx, `INSERT INTO edict_sources (source, edict) VALUES ($1, $2) ON CONFLICT DO NOTHING`, source, id)
}

// ListEdictsBySource returns the latest edicts of a source, newest first.
func (s ScheduleStore) ListEdictsBySource(ctx context.Context, source string, limit int) ([]Entry, error) {
	return s.db.queryEntries(ctx, `edicts e WHERE id IN (SELECT edict FROM edict_sources WHERE source = $1) ORDER BY seq DESC LIMIT $2`, source, limit)
}

// ListDoneEdictsBySource is [ScheduleStore.ListEdictsBySource] for the edicts that are done.
func (s ScheduleStore) ListDoneEdictsBySource(ctx context.Context, source string, limit int) ([]Entry, error) {
	return s.db.queryEntries(ctx, `edicts e WHERE state = $2 AND id IN (SELECT edict FROM edict_sources WHERE source = $1)
		ORDER BY seq DESC LIMIT $3`, source, edict.Done, limit)
}

// Add saves a schedule, which is opaque to the store. It reports false if name is taken.
func (s ScheduleStore) Add(ctx context.Context, name string, schedule any) (added bool, err error) {
	return s.db.execAndReportChange(ctx, `INSERT INTO schedules (name, body) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, asJSON{schedule})
}

// Update replaces a schedule.
func (s ScheduleStore) Update(ctx context.Context, name string, schedule any) error {
	return s.db.exec(ctx, `UPDATE schedules SET body = $2 WHERE name = $1`, name, asJSON{schedule})
}

// Delete deletes a schedule and its runs, but not their edicts.
func (s ScheduleStore) Delete(ctx context.Context, name string) error {
	return s.db.exec(ctx, `DELETE FROM schedules WHERE name = $1`, name)
}

// List returns all schedules, sorted by name.
func (s ScheduleStore) List[T any](ctx context.Context) ([]T, error) {
	return s.db.queryJSON[T](ctx, `SELECT body FROM schedules ORDER BY name`)
}

// maxScheduleRuns is how many runs of a schedule are retained: one hour at one run per second.
const maxScheduleRuns = 3600

// AddRun records the result of one run, unless it is already recorded or the schedule has been deleted.
func (s ScheduleStore) AddRun(ctx context.Context, name string, id edict.ID, run any) error {
	return s.db.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO schedule_runs (schedule, id, seq, body) SELECT name, $2, $3, $4 FROM schedules WHERE name = $1
			ON CONFLICT DO NOTHING`, name, id, t.nextSeq(1), asJSON{run})
		t.exec(`DELETE FROM schedule_runs WHERE schedule = $1
			AND seq <= (SELECT seq FROM schedule_runs WHERE schedule = $1 ORDER BY seq DESC LIMIT 1 OFFSET $2)`, name, maxScheduleRuns)
	})
}

// HasRun reports whether the run has been recorded.
func (s ScheduleStore) HasRun(ctx context.Context, name string, id edict.ID) (exists bool, err error) {
	err = s.db.queryRow(ctx, `SELECT EXISTS (SELECT 1 FROM schedule_runs WHERE schedule = $1 AND id = $2)`, name, id).scan(&exists)
	return exists, err
}

// ListRuns returns the latest runs of a schedule, newest first.
func (s ScheduleStore) ListRuns[T any](ctx context.Context, name string, limit int) ([]T, error) {
	return s.db.queryJSON[T](ctx, `SELECT body FROM schedule_runs WHERE schedule = $1 ORDER BY seq DESC LIMIT $2`, name, limit)
}
