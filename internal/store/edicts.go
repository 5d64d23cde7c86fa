package store

import (
	"context"
	"database/sql"
	"errors"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// Entry is a stored edict.
type Entry struct {
	edict.Record
	// Seq orders edicts by when they were issued.
	Seq int64
	// Files lists the deliverables as of the last time that the edict stopped working.
	Files []string
	Usage edict.Usage
	// Archived edicts are hidden from the board.
	Archived bool
}

// CreateParams describes an edict to create.
type CreateParams struct {
	Record edict.Record
	Text   string
	// Events and Archived are for an edict that already has a history.
	Events   []edict.Event
	Archived bool
}

// Create adds an edict. If the ID already exists, it changes nothing and reports false.
func (s *Store) Create(ctx context.Context, record edict.Record, text string, events ...edict.Event) (bool, error) {
	created, err := s.CreateAll(ctx, CreateParams{Record: record, Text: text, Events: events})
	return created[0], err
}

// CreateAll is Create for several edicts in one transaction.
func (s *Store) CreateAll(ctx context.Context, edicts ...CreateParams) (created []bool, err error) {
	created = make([]bool, len(edicts))
	return created, s.write(ctx, func(t *tx) {
		firstSeq := t.nextSeq(len(edicts))
		for i, e := range edicts {
			created[i] = t.exec(`INSERT INTO edicts (id, seq, state, archived, files, record) VALUES ($1, $2, $3, $4, '[]', $5)
				ON CONFLICT (id) DO NOTHING`, e.Record.ID, firstSeq+int64(i), e.Record.State, boolToInt(e.Archived), asJSON{e.Record})
			if created[i] {
				t.exec(`INSERT INTO edict_texts (edict, seq, folded, headline, ministries) VALUES ($1, $2, $3, $4, $5)`,
					e.Record.ID, firstSeq+int64(i), normalizeForSearch(e.Text), formatHeadline(&e.Record), formatMinistries(&e.Record))
				t.putBlobs([][]byte{[]byte(e.Text)})
				t.addEvents(e.Record.ID, e.Events)
			}
		}
	})
}

// Save replaces an edict's record and adds the workflow's events, in one transaction. If files is nil, the stored list is
// unchanged.
//
// A workflow task that a crash interrupted runs again and may decide differently, so events with the same or later numbers
// are replaced.
func (s *Store) Save(ctx context.Context, record edict.Record, events []edict.Event, files []string) error {
	return s.SaveAt(ctx, edict.HistoryPosition{}, record, events, files)
}

// SaveAt is Save, unless the record has been saved from a later position. The zero position always saves.
func (s *Store) SaveAt(ctx context.Context, position edict.HistoryPosition, record edict.Record, events []edict.Event, files []string) error {
	defer s.watchers.notify(record.ID)
	return s.write(ctx, func(t *tx) {
		if len(events) > 0 {
			t.lockSequence()
		}
		if position.RunID != "" && !t.exec(`UPDATE edicts SET run = $2, run_began = $3, run_length = $4
			WHERE id = $1 AND CASE WHEN run = $2 THEN run_length <= $4 ELSE run_began <= $3 END`, record.ID, position.RunID, position.StartTime.UnixMicro(), position.Length) {
			return
		}
		if len(events) > 0 {
			t.exec(`DELETE FROM events WHERE edict = $1 AND number >= $2`, record.ID, events[0].Number)
			t.addEvents(record.ID, events)
		}
		t.exec(`UPDATE edicts SET state = $2, record = $3, archived = archived * $4, halted = $5 WHERE id = $1`, // retrying an ended edict unarchives it
			record.ID, record.State, asJSON{record}, boolToInt(record.State.IsEnded()), boolToInt(record.PendingHalt != "" || !record.State.IsWorking()))
		t.exec(`UPDATE edict_texts SET headline = $2, ministries = $3 WHERE edict = $1 AND (headline <> $2 OR ministries <> $3)`,
			record.ID, formatHeadline(&record), formatMinistries(&record))
		if files != nil {
			t.exec(`UPDATE edicts SET files = $2 WHERE id = $1`, record.ID, asJSON{files})
		}
	})
}

// GetEdict returns one edict.
func (s *Store) GetEdict(ctx context.Context, id edict.ID) (Entry, error) {
	entries, err := s.queryEntries(ctx, `edicts e WHERE id = $1`, id)
	if err != nil {
		return Entry{}, err
	}
	if len(entries) == 0 {
		return Entry{}, i18n.UnknownEdict.Err(id)
	}
	return entries[0], nil
}

// GetRecord returns only an edict's record, which is cheaper than [Store.GetEdict].
func (s *Store) GetRecord(ctx context.Context, id edict.ID) (record edict.Record, err error) {
	err = s.queryRow(ctx, `SELECT record FROM edicts WHERE id = $1`, id).scan(asJSON{&record})
	if errors.Is(err, sql.ErrNoRows) {
		err = i18n.UnknownEdict.Err(id)
	}
	return record, err
}

// SetArchived archives or unarchives an edict, and logs event if that is a change.
func (s *Store) SetArchived(ctx context.Context, id edict.ID, archived bool, event edict.Event) error {
	return s.write(ctx, func(t *tx) {
		t.lockSequence()
		if t.exec(`UPDATE edicts SET archived = $2 WHERE id = $1 AND archived <> $2`, id, boolToInt(archived)) {
			t.addEvents(id, []edict.Event{event})
		}
	})
}

// queryEntries reads the edicts that the FROM clause aliases as e. It selects them by seq alone, so that only the rows of
// the page are read in full.
func (s *Store) queryEntries(ctx context.Context, from string, args ...any) ([]Entry, error) {
	scan := func(rows *sql.Rows, e *Entry) error {
		return rows.Scan(append([]any{&e.Seq, &e.Archived, asJSON{&e.Record}, asJSON{&e.Files}}, listUsageFields(&e.Usage)...)...)
	}
	return s.queryAll(ctx, scan, `SELECT page.seq, page.archived, page.record, page.files, `+usageSumsSQL+`
		FROM edicts page LEFT JOIN calls c ON c.edict = page.id WHERE page.seq IN (SELECT e.seq FROM `+from+`)
		GROUP BY page.seq, page.id ORDER BY page.seq DESC`, args...)
}
