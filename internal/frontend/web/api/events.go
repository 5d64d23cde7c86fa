package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/frontend/web/httputil"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

const (
	// maxStreams is half of the server's connection limit, so that event streams never block an order.
	maxStreams = 1024
	// keepAliveInterval stops proxies from closing an idle stream. writeTimeout disconnects a client that has stopped
	// reading.
	keepAliveInterval = 15 * time.Second
	writeTimeout      = 30 * time.Second
	reconnectDelay    = 500 * time.Millisecond
	// workUpdateInterval is how often the "work" event, with the models' partial output, is sent.
	workUpdateInterval = 150 * time.Millisecond
)

type eventQuery struct {
	LastEventID string   `header:"Last-Event-ID" pattern:"^[0-9]{1,18}$" doc:"Resume after this event"`
	After       string   `query:"after"          pattern:"^[0-9]{1,18}$" doc:"The same, for a first request. With neither, the stream starts from now"`
	Edict       edict.ID `query:"edict"          doc:"Only this edict's events"`
	Work        bool     `query:"work"           doc:"With edict, also send events named work: what is under way, with the models' text so far"`
}

func (a *api) registerEvents() {
	a.handleStream("GET /api/v1/events", "stream-events", "Follow the events of all edicts", "text/event-stream", func(ctx context.Context, in *eventQuery) (http.HandlerFunc, error) {
		latestSeq, err := a.court.Records.GetLatestEventSeq(ctx)
		seq, parseErr := strconv.ParseInt(cmp.Or(in.LastEventID, in.After), 10, 64)
		if parseErr != nil || seq > latestSeq { // a client's seq can exceed latestSeq after a restore from a backup
			seq = latestSeq
		}
		return func(w http.ResponseWriter, r *http.Request) {
			defer a.streamCount.Add(-1)
			if a.streamCount.Add(1) > maxStreams {
				WriteError(w, http.StatusTooManyRequests, i18n.WebTooManyStreams.Format(httputil.GetLanguage(r), maxStreams))
				return
			}
			w.Header().Set("X-Accel-Buffering", "no")
			s := &eventStream{api: a, query: in, w: w}
			// The "id" field lets a client that disconnects before the first event resume from seq.
			fmt.Fprintf(&s.sendBuffer, "retry: %d\nid: %d\n\n", reconnectDelay.Milliseconds(), seq)
			_ = a.court.Records.StreamEvents(r.Context(), seq, s.sendEvents) // it returns only on error, and the client then reconnects
		}, err
	})
}

// eventStream is one open server-sent event stream. It does not use huma's sse package, which sends status 200 before the
// handler can reject a request.
type eventStream struct {
	*api
	query                          *eventQuery
	w                              http.ResponseWriter
	sendBuffer                     bytes.Buffer
	lastWorkJSON                   []byte
	lastSendTime, lastWorkPollTime time.Time
}

func (s *eventStream) sendEvents(batch []store.EdictEvent) error {
	for _, event := range batch {
		if s.query.Edict == "" || s.query.Edict == event.Edict {
			data, err := json.Marshal(event)
			if err != nil {
				return err
			}
			fmt.Fprintf(&s.sendBuffer, "id: %d\ndata: %s\n\n", event.Seq, data)
		}
	}
	if s.query.Work && s.query.Edict != "" && time.Since(s.lastWorkPollTime) > workUpdateInterval {
		work, err := json.Marshal(s.court.Records.ListActiveWork(s.query.Edict))
		if err != nil {
			return err
		}
		if !bytes.Equal(work, s.lastWorkJSON) {
			fmt.Fprintf(&s.sendBuffer, "event: work\ndata: %s\n\n", work)
		}
		s.lastWorkJSON, s.lastWorkPollTime = work, time.Now()
	}
	if s.sendBuffer.Len() == 0 {
		if time.Since(s.lastSendTime) < keepAliveInterval {
			return nil
		}
		s.sendBuffer.WriteString(":\n\n")
	}
	s.lastSendTime = time.Now()
	controller := http.NewResponseController(s.w)
	_ = controller.SetWriteDeadline(s.lastSendTime.Add(writeTimeout)) // not every writer supports deadlines
	_, err := s.sendBuffer.WriteTo(s.w)
	return cmp.Or(err, controller.Flush())
}
