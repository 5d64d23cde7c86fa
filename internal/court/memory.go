package court

import (
	"cmp"
	"context"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// MemoryService reads and edits the agents' notes.
type MemoryService struct {
	notes store.MemoryStore

	agents *AgentService
	orgs   *OrgService
}

// Memory holds agents' notes, each agent's oldest first.
type Memory struct {
	Notes []store.Note `json:"notes"`
}

// SaveNoteRequest rewrites the agent's note with ID, or adds a note if ID is zero.
type SaveNoteRequest struct {
	Agent edict.AgentID `json:"agent"`
	ID    int64         `json:"id,omitempty"`
	Text  string        `json:"text"`
	Lang  i18n.Lang     `json:"lang,omitempty"`
}

// DeleteNotesRequest deletes the agent's notes with IDs, or all of them if All is set.
type DeleteNotesRequest struct {
	Agent edict.AgentID `json:"agent"`
	IDs   []int64       `json:"ids,omitempty"`
	All   bool          `json:"all,omitempty"`
	Lang  i18n.Lang     `json:"lang,omitempty"`
}

// resolveMemoryOwner resolves id to a court agent, the Master, or an organisation's agent such as studio.writer.
func (s *MemoryService) resolveMemoryOwner(ctx context.Context, id edict.AgentID, lang i18n.Lang) (edict.AgentID, error) {
	if orgID, member, ok := id.SplitMember(); ok {
		chart, err := s.orgs.GetChart(ctx, orgID)
		if err == nil && chart.Get(member) == nil {
			err = i18n.OrgUnknownAgent.Invalid(member, orgID)
		}
		return id, err
	}
	if id == edict.Master {
		return id, nil
	}
	return s.agents.resolveAgentID(id, lang)
}

// Get returns the notes of one agent, or of all agents if id is empty.
func (s *MemoryService) Get(ctx context.Context, id edict.AgentID, lang i18n.Lang) (Memory, error) {
	memory := Memory{Notes: []store.Note{}}
	if id != "" {
		agent, err := s.resolveMemoryOwner(ctx, id, lang)
		if err != nil {
			return memory, err
		}
		notes, err := s.notes.ListNotes(ctx, agent)
		return Memory{append(memory.Notes, notes...)}, err
	}
	_, roster, err := s.agents.LoadRosterForReading(lang)
	if err != nil {
		return memory, err
	}
	for _, agent := range roster.Agents {
		notes, err := s.notes.ListNotes(ctx, agent.ID)
		memory.Notes = append(memory.Notes, notes...)
		if err != nil {
			return memory, err
		}
	}
	return memory, nil
}

// SaveNote adds or rewrites a note, effective from the agent's next prompt, and returns the agent's memory.
func (s *MemoryService) SaveNote(ctx context.Context, request SaveNoteRequest) (Memory, error) {
	agent, err := s.resolveMemoryOwner(ctx, request.Agent, request.Lang)
	if err != nil {
		return Memory{}, err
	}
	text := textutil.TruncateLine(request.Text, edict.MaxTextBytes)
	found := true
	switch {
	case text == "":
		return Memory{}, i18n.NoteEmpty.Invalid()
	case len(text) > store.MaxNoteBytes:
		return Memory{}, i18n.TextTooLong.Invalid(len(text), store.MaxNoteBytes)
	case request.ID == 0:
		err = s.notes.AddUserNote(ctx, agent, text)
	default:
		found, err = s.notes.CorrectNote(ctx, agent, request.ID, text)
	}
	if err != nil || !found {
		return Memory{}, cmp.Or(err, i18n.UnknownNote.Invalid(agent, request.ID))
	}
	return s.Get(ctx, agent, request.Lang)
}

// DeleteNotes deletes notes and returns the agent's memory. If any ID is unknown, it deletes none.
func (s *MemoryService) DeleteNotes(ctx context.Context, request DeleteNotesRequest) (Memory, error) {
	agent, err := s.resolveMemoryOwner(ctx, request.Agent, request.Lang)
	if err != nil {
		return Memory{}, err
	}
	if request.All == (len(request.IDs) > 0) {
		return Memory{}, i18n.NoteSelectionRequired.Invalid()
	}
	notes, err := s.notes.ListNotes(ctx, agent)
	if err != nil {
		return Memory{}, err
	}
	var knownIDs []int64
	for _, note := range notes {
		knownIDs = append(knownIDs, note.ID)
	}
	for _, id := range request.IDs {
		if !slices.Contains(knownIDs, id) {
			return Memory{}, i18n.UnknownNote.Invalid(agent, id)
		}
	}
	if request.All {
		request.IDs = knownIDs
	}
	if err := s.notes.DeleteNotes(ctx, agent, request.IDs); err != nil {
		return Memory{}, err
	}
	return s.Get(ctx, agent, request.Lang)
}
