package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"sansheng/internal/edict"
)

// MemoryStore holds the agents' notes and their conversations with the user.
type MemoryStore struct{ db *Store }

// Limits on an agent's memory: the bytes of one note, the bytes of all notes in a prompt, and the number of notes.
const (
	MaxNoteBytes       = 400
	MaxPromptNoteBytes = 2000
	MaxNotes           = 100
)

// userAuthor is in the edict column of a note that the user wrote or corrected. It is not a valid edict ID.
const userAuthor edict.ID = "_user"

// Note is one entry in an agent's memory.
type Note struct {
	ID    int64         `json:"id"`
	Agent edict.AgentID `json:"agent"`
	Text  string        `json:"text"`
	// Edict is the edict in which the note was written, if any.
	Edict     edict.ID  `json:"edict,omitempty"`
	WrittenAt time.Time `json:"written"`
	// ByUser is set if the user wrote or corrected the note. The agent's own notes never evict it.
	ByUser bool `json:"by_user,omitempty"`
	// InPrompt is set if the note is included in the agent's prompts.
	InPrompt bool `json:"recalled"`
}

// AddNote adds a note to an agent's memory, unless it is a duplicate, and evicts the agent's own oldest notes beyond
// [MaxNotes].
func (s MemoryStore) AddNote(ctx context.Context, agent edict.AgentID, note string, edictID edict.ID) error {
	return s.db.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO memory (seq, agent, note, edict, written) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			t.nextSeq(1), agent, note, edictID, time.Now().UnixMicro())
		t.exec(`DELETE FROM memory WHERE agent = $1 AND edict <> $3 AND seq NOT IN
			(SELECT seq FROM memory WHERE agent = $1 AND edict <> $3 ORDER BY written DESC, seq DESC LIMIT $2)`, agent, MaxNotes, userAuthor)
	})
}

// AddUserNote adds a note by the user, which stays until the user deletes it.
func (s MemoryStore) AddUserNote(ctx context.Context, agent edict.AgentID, note string) error {
	return s.db.write(ctx, func(t *tx) {
		seq := t.nextSeq(1)
		t.exec(`DELETE FROM memory WHERE agent = $1 AND note = $2`, agent, note)
		t.exec(`INSERT INTO memory (seq, agent, note, edict, written) VALUES ($1, $2, $3, $4, $5)`, seq, agent, note, userAuthor, time.Now().UnixMicro())
	})
}

// ListNotes returns all of an agent's notes, oldest first: its own, and then the user's, which have priority in a prompt.
func (s MemoryStore) ListNotes(ctx context.Context, agent edict.AgentID) ([]Note, error) {
	size := 0
	notes, err := s.db.queryAll(ctx, func(rows *sql.Rows, n *Note) error {
		err := rows.Scan(&n.ID, &n.Agent, &n.Text, &n.Edict, asTime{&n.WrittenAt})
		if n.Edict == userAuthor {
			n.Edict, n.ByUser = "", true
		}
		size += len(n.Text)
		n.InPrompt = size <= MaxPromptNoteBytes
		return err
	}, `SELECT seq, agent, note, edict, written FROM memory WHERE agent = $1 ORDER BY edict = $2 DESC, written DESC, seq DESC`, agent, userAuthor)
	slices.Reverse(notes)
	return notes, err
}

// ListPromptNotes returns the text of the agent's latest notes that fit in a prompt, oldest first.
func (s MemoryStore) ListPromptNotes(ctx context.Context, agent edict.AgentID) (texts []string, err error) {
	notes, err := s.ListNotes(ctx, agent)
	for _, note := range notes {
		if note.InPrompt {
			texts = append(texts, note.Text)
		}
	}
	return texts, err
}

// CorrectNote rewrites a note, which keeps its id and becomes the user's latest note. It reports whether the note exists.
func (s MemoryStore) CorrectNote(ctx context.Context, agent edict.AgentID, id int64, text string) (found bool, err error) {
	err = s.db.write(ctx, func(t *tx) {
		t.lockSequence()
		found = t.exec(`UPDATE memory SET written = $3 WHERE agent = $1 AND seq = $2`, agent, id, time.Now().UnixMicro())
		if found {
			t.exec(`DELETE FROM memory WHERE agent = $1 AND seq <> $2 AND note = $3`, agent, id, text)
			t.exec(`UPDATE memory SET note = $2, edict = $3 WHERE seq = $1`, id, text, userAuthor)
		}
	})
	return found, err
}

// DeleteNotes deletes the agent's notes with ids.
func (s MemoryStore) DeleteNotes(ctx context.Context, agent edict.AgentID, ids []int64) error {
	return s.db.write(ctx, func(t *tx) {
		t.lockSequence()
		for _, id := range ids {
			t.exec(`DELETE FROM memory WHERE agent = $1 AND seq = $2`, agent, id)
		}
	})
}
