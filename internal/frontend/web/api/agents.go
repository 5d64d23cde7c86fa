package api

import (
	"context"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

// AgentPath is the path parameter that identifies an agent.
type AgentPath struct {
	ID edict.AgentID `path:"id"`
}

type agentInput[T any] struct {
	AgentPath
	Body T
}

type modelChoice struct {
	Provider *string `json:"provider,omitempty" doc:"Left out, it stays as it is"`
	Model    string  `json:"model,omitempty"    doc:"Left out, it is the default" maxLength:"200" pattern:"^[A-Za-z0-9 _.:/@+=-]*$"`
}

type persona struct {
	Persona string `json:"persona"`
}

type officials struct {
	Agents []court.Official `json:"agents"`
}

type modelChanges struct {
	Changes []store.ModelChange `json:"changes"`
}

func (a *api) registerAgents() {
	a.handle("GET /api/v1/agents", "list-agents", "List the agents, with their health and record", func(ctx context.Context, _ *noInput) (officials, error) {
		all, err := a.court.Officials.List(ctx, getLanguage(ctx))
		return officials{all}, err
	})
	a.handle("GET /api/v1/agents/{id}", "get-agent", "Read an agent, with its persona and skills", func(ctx context.Context, in *AgentPath) (court.AgentView, error) {
		return a.court.Agents.Get(ctx, in.ID, getLanguage(ctx))
	})
	a.handle("PUT /api/v1/agents/{id}/model", "set-model", "Switch an agent's model, from its next call on", func(ctx context.Context, in *agentInput[modelChoice]) (court.AgentView, error) {
		return a.court.Agents.SetModel(ctx, in.ID, in.Body.Provider, in.Body.Model, getLanguage(ctx))
	})
	a.handle("PUT /api/v1/agents/{id}/persona", "set-persona", "Replace an agent's persona in the request's language", func(ctx context.Context, in *agentInput[persona]) (court.AgentView, error) {
		return a.court.Agents.SetPersona(ctx, in.ID, in.Body.Persona, getLanguage(ctx))
	})
	a.handle("GET /api/v1/model-changes", "list-model-changes", "Read the log of model changes", func(ctx context.Context, _ *noInput) (modelChanges, error) {
		changes, err := a.court.Agents.ListModelChanges(ctx)
		return modelChanges{changes}, err
	})
}

// NotePath is the path parameters that identify an agent's note.
type NotePath struct {
	AgentPath
	Note int64 `path:"note" minimum:"1"`
}

type note struct {
	Text string `json:"text"`
}

type noteInput struct {
	NotePath
	Body note
}

func (a *api) registerMemory() {
	a.handle("GET /api/v1/memory", "get-all-memory", "Read every agent's notes", func(ctx context.Context, _ *noInput) (court.Memory, error) {
		return a.court.Memory.Get(ctx, "", getLanguage(ctx))
	})
	a.handle("GET /api/v1/agents/{id}/memory", "get-memory", "Read an agent's notes", func(ctx context.Context, in *AgentPath) (court.Memory, error) {
		return a.court.Memory.Get(ctx, in.ID, getLanguage(ctx))
	})
	a.handle("POST /api/v1/agents/{id}/memory", "add-note", "Give an agent a note to keep", func(ctx context.Context, in *agentInput[note]) (court.Memory, error) {
		return a.court.Memory.SaveNote(ctx, court.SaveNoteRequest{Agent: in.ID, Text: in.Body.Text, Lang: getLanguage(ctx)})
	})
	a.handle("DELETE /api/v1/agents/{id}/memory", "clear-memory", "Delete all of an agent's notes", func(ctx context.Context, in *AgentPath) (court.Memory, error) {
		return a.court.Memory.DeleteNotes(ctx, court.DeleteNotesRequest{Agent: in.ID, All: true, Lang: getLanguage(ctx)})
	})
	a.handle("PUT /api/v1/agents/{id}/memory/{note}", "correct-note", "Rewrite a note", func(ctx context.Context, in *noteInput) (court.Memory, error) {
		return a.court.Memory.SaveNote(ctx, court.SaveNoteRequest{Agent: in.ID, ID: in.Note, Text: in.Body.Text, Lang: getLanguage(ctx)})
	})
	a.handle("DELETE /api/v1/agents/{id}/memory/{note}", "delete-note", "Delete a note", func(ctx context.Context, in *NotePath) (court.Memory, error) {
		return a.court.Memory.DeleteNotes(ctx, court.DeleteNotesRequest{Agent: in.ID, IDs: []int64{in.Note}, Lang: getLanguage(ctx)})
	})
}
