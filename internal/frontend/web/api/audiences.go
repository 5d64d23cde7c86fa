package api

import (
	"context"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

type message struct {
	Text         string        `json:"text"`
	To           edict.AgentID `json:"to,omitempty"           doc:"A direct audience with this agent. Left out, the Crown Prince sorts the message"`
	Conversation string        `json:"conversation,omitempty" doc:"Keeps a conversation apart from the usual one" maxLength:"200" pattern:"^[^\\x00]*$"`
	ID           edict.ID      `json:"id,omitempty"           doc:"The id of the edict that it may become. If that exists, it is the answer"`
	Repo         string        `json:"repo,omitempty"         doc:"A name from /api/v1/folders"`
	Budget       edict.Budget  `json:"budget,omitzero"`
	Attachments  []attachment  `json:"attachments,omitempty"  maxItems:"5000"`
}

type conversationQuery struct {
	To           edict.AgentID `query:"to"           doc:"Left out, the Crown Prince"`
	Conversation string        `query:"conversation" maxLength:"200" pattern:"^[^\\x00]*$"`
}

func (q *conversationQuery) toConversationRef(ctx context.Context) court.ConversationRef {
	return court.ConversationRef{Key: q.Conversation, To: q.To, Lang: getLanguage(ctx)}
}

type exchanges struct {
	Exchanges []store.Exchange `json:"exchanges"`
}

func (a *api) registerAudiences() {
	a.handleDetached("POST /api/v1/messages", "say", "Say something: chat is answered, and a task becomes an edict", func(ctx context.Context, in *struct{ Body message }) (court.MessageResponse, error) {
		m := in.Body
		return a.withRemoteRequest(ctx, court.Request{ID: m.ID, Repo: m.Repo, Budget: m.Budget}, m.Attachments, func(ctx context.Context, local court.Request) (court.MessageResponse, error) {
			return a.court.Audiences.HandleMessage(ctx, court.Message{Text: m.Text, To: m.To, Conversation: m.Conversation, EdictRequest: local})
		})
	})
	a.handle("GET /api/v1/messages", "list-messages", "Read a conversation, oldest first", func(ctx context.Context, in *conversationQuery) (exchanges, error) {
		all, err := a.court.Audiences.ListExchanges(ctx, in.toConversationRef(ctx))
		return exchanges{all}, err
	})
	a.handle("DELETE /api/v1/messages", "forget-messages", "Forget a conversation", func(ctx context.Context, in *conversationQuery) (success, error) {
		return success{true}, a.court.Audiences.DeleteExchanges(ctx, in.toConversationRef(ctx))
	})
}
