package api

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
)

// openEventStream returns a function that reads the stream's next message.
func (c *testClient) openEventStream(query, lastEventID string) (readMessage func() string) {
	server := httptest.NewServer(c.handler)
	c.t.Cleanup(server.Close)
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, server.URL+"/api/v1/events?"+query, nil)
	require.NoError(c.t, err)
	request.Header.Set("Last-Event-ID", lastEventID)
	response, err := server.Client().Do(request)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(c.t, "text/event-stream", response.Header.Get("Content-Type"))
	reader := bufio.NewReader(response.Body)
	return func() (message string) {
		for !strings.HasSuffix(message, "\n\n") {
			line, err := reader.ReadString('\n')
			require.NoError(c.t, err)
			message += line
		}
		return message
	}
}

func TestEventStreamResumesAndFiltersByEdict(t *testing.T) {
	c := newTestClient(t, approveAll)
	c.Run(court.Request{ID: "e1", Text: "Write a tool"})
	c.Run(court.Request{ID: "e2", Text: "Write another tool"})
	events := c.requireJSON[edictLog]("GET /edicts/e2/log", "").Events

	readMessage := c.openEventStream("after=0&edict=e2", "")
	require.Equal(t, "retry: 500\nid: 0\n\n", readMessage())
	require.Regexp(t, fmt.Sprintf(`^id: %d\ndata: \{.*"e2".*\}\n\n$`, events[0].Seq), readMessage())

	readMessage = c.openEventStream("after=0&edict=e2", fmt.Sprint(events[0].Seq))
	readMessage()
	require.Regexp(t, fmt.Sprintf(`^id: %d\n`, events[1].Seq), readMessage(), "the header overrides the query")
}

func TestEventStreamRewindsClientThatIsAhead(t *testing.T) {
	c := newTestClient(t, nil)
	require.Equal(t, "retry: 500\nid: 0\n\n", c.openEventStream("after=999", "")())
}

func TestEventStreamSendsActiveWork(t *testing.T) {
	c := newTestClient(t, courttest.WaitForDisconnect)
	c.Issue(court.Request{ID: "e1", Text: "Write a tool"})
	c.WaitForCalls(edict.StageDraft, 1)
	readMessage := c.openEventStream("edict=e1&work=true", "")
	message := readMessage()
	for !strings.HasPrefix(message, "event: work\n") {
		message = readMessage()
	}
	require.Contains(t, message, `"agent":"zhongshu"`)
}
