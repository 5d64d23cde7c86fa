package chat_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/chat/chattest"
	"sansheng/internal/i18n"
)

func TestIssuerSteersFromChatAndGrantsNothing(t *testing.T) {
	r := startRelay(t, newScript("todo.py").WithStage(edict.StageDraft, courttest.WaitForDisconnect), "")
	r.Inject(chattest.Event{Text: "Write a tool"})
	id := r.WaitForCalls(edict.StageDraft, 1)[0].Edict
	post := r.WaitForPost(string(id))
	r.Issue(court.Request{ID: "other", Text: "Not from this chat"})

	r.Inject(chattest.Event{Text: "/steer other Use spaces"})
	r.WaitForPost(i18n.ChatNoEdicts.En)
	r.Inject(chattest.Event{Chat: post.Chat, Sender: secondUser, Text: "/steer Use spaces"})
	r.WaitForPost("Only the user who issued")
	r.Inject(chattest.Event{Text: "/steer Use tabs"})
	r.WaitForPost(i18n.SteeringRecorded.En)
	r.Inject(chattest.Event{Text: "/pause"})
	r.WaitForState(id, edict.Paused)
	r.Inject(chattest.Event{Text: "/指示 " + string(id) + "\nAdd a manual"})
	r.WaitForPost(i18n.SteeringRecordedWaiting.En)
	r.Inject(chattest.Event{Text: "/resume " + string(id) + ` {"allow_net": true} --allow-net`})

	record := r.WaitForState(id, edict.Drafting).Record
	require.Equal(t, []edict.Hash{edict.HashOf([]byte("Use tabs")), edict.HashOf([]byte("Add a manual"))}, record.ListSteering())
	require.False(t, record.Request.AllowNet)
}
