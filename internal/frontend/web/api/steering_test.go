package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
)

func TestSteerEndpoint(t *testing.T) {
	c := newTestClient(t, courttest.WaitForDisconnect)
	c.requireOK("POST /edicts", `{"id": "e1", "text": "Fix it"}`)
	c.requireOK("POST /edicts/e1/steer", `{"text": "Use tabs"}`)
	require.Contains(t, c.requireStatus(http.StatusBadRequest, "POST /edicts/e1/steer", ""), "empty")
	c.requireOK("POST /edicts/e1/cancel", "")
	require.Contains(t, c.requireStatus(http.StatusConflict, "POST /edicts/e1/steer", `{"text": "Use spaces"}`), "--after e1")

	record := c.WaitForState("e1", edict.Cancelled).Record
	require.Equal(t, []edict.Hash{edict.HashOf([]byte("Use tabs"))}, record.ListSteering())
}

func TestResumeAndRetryGrantNetwork(t *testing.T) {
	c := newTestClient(t, courttest.WaitForDisconnect)
	for haltVerb, verb := range map[string]string{"pause": "resume", "cancel": "retry"} {
		c.requireOK("POST /edicts", `{"id": "`+verb+`", "text": "Fix it"}`)
		c.requireOK("POST /edicts/"+verb+"/"+haltVerb, "")
		c.requireOK("POST /edicts/"+verb+"/"+verb, `{"allow_net": true}`)
		record, err := c.Store.GetRecord(t.Context(), edict.ID(verb))
		require.NoError(t, err)
		require.True(t, record.Request.AllowNet, verb)
	}
}
