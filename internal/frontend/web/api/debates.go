package api

import (
	"context"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

// DebatePath is the path parameter that identifies a debate.
type DebatePath struct {
	ID string `path:"id" pattern:"^[a-z0-9-]{1,64}$"`
}

type openDebateRequest struct {
	Topic     string          `json:"topic"`
	Officials []edict.AgentID `json:"officials,omitempty" doc:"Left out: zhongshu, menxia and the first three ministries" maxItems:"100"`
}

type interjectInput struct {
	DebatePath
	Body struct {
		Text string `json:"text"`
	}
}

type issueConclusionInput struct {
	DebatePath
	Body *struct {
		Budget edict.Budget `json:"budget,omitzero"`
	}
}

type debates struct {
	Debates []store.Debate `json:"debates"`
}

func (a *api) registerDebates() {
	a.handle("GET /api/v1/debates", "list-debates", "List the latest debates", func(ctx context.Context, _ *noInput) (debates, error) {
		all, err := a.court.Debates.List(ctx)
		return debates{all}, err
	})
	a.handle("POST /api/v1/debates", "open-debate", "Open a debate, with no model call", func(ctx context.Context, in *struct{ Body openDebateRequest }) (court.DebateView, error) {
		return a.court.Debates.Open(ctx, court.DebateRequest{Topic: in.Body.Topic, Officials: in.Body.Officials})
	})
	a.handle("GET /api/v1/debates/{id}", "get-debate", "Read a debate", func(ctx context.Context, in *DebatePath) (court.DebateView, error) {
		return a.court.Debates.Get(ctx, in.ID)
	})
	a.handle("POST /api/v1/debates/{id}/interject", "interject", "Add your words, for the next round or the conclusion", func(ctx context.Context, in *interjectInput) (court.DebateView, error) {
		return a.court.Debates.Interject(ctx, in.ID, in.Body.Text)
	})
	a.handleDetached("POST /api/v1/debates/{id}/argue", "argue", "Hold one round", func(ctx context.Context, in *DebatePath) (court.DebateView, error) {
		return a.runDeduplicated("argue "+in.ID, func() (court.DebateView, error) { return a.court.Debates.RunRound(ctx, in.ID, nil) })
	})
	a.handleDetached("POST /api/v1/debates/{id}/conclude", "conclude", "Conclude, keeping the dissent", func(ctx context.Context, in *DebatePath) (court.DebateView, error) {
		return a.runDeduplicated("conclude "+in.ID, func() (court.DebateView, error) { return a.court.Debates.Conclude(ctx, in.ID) })
	})
	a.handle("POST /api/v1/debates/{id}/issue", "issue-conclusion", "Issue the conclusion as an edict, once", func(ctx context.Context, in *issueConclusionInput) (court.View, error) {
		return a.court.Debates.IssueEdict(ctx, in.ID, court.Request{Budget: valueOrZero(in.Body).Budget})
	})
}

// runDeduplicated shares the result of an in-flight call with the same key, so that a page reload does not repeat model
// calls.
func (a *api) runDeduplicated(key string, call func() (court.DebateView, error)) (court.DebateView, error) {
	view, err, _ := a.debateCalls.Do(key, func() (any, error) { return call() })
	return view.(court.DebateView), err
}
