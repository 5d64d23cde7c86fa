package chattest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// openConnection returns a context that is cancelled when the request ends or DropConnections is called, and the number of
// acknowledged events.
func (s *Server) openConnection(r *http.Request) (context.Context, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancel(s.connectionCtx)
	context.AfterFunc(r.Context(), cancel)
	return ctx, s.ackedCount
}

// streamEvents calls send for each event, starting at nextIndex, until ctx is done.
func (s *Server) streamEvents(ctx context.Context, nextIndex int, send func(index int, event Event)) {
	var event Event
	for ; s.waitUntil(ctx, func() (ready bool) {
		ready = nextIndex < len(s.events)
		if ready {
			event = s.events[nextIndex]
		}
		return ready
	}); nextIndex++ {
		send(nextIndex, event)
	}
}

func (s *Server) acknowledgeEvents(count int) {
	s.updateState(func() {
		if !s.dropAcks {
			s.ackedCount = max(s.ackedCount, count)
		}
	})
}

// savePost adds post, or edits the stored post that has the same Ref. It returns "" if post is rate limited.
func (s *Server) savePost(post Post) (ref string) {
	s.updateState(func() {
		s.assert(time.Now().After(s.rateLimitExpiry), "a post arrived before the retry-after delay elapsed")
		if s.rateLimitNext {
			s.rateLimitNext, s.rateLimitExpiry = false, time.Now().Add(RetryAfter)
			return
		}
		i := slices.IndexFunc(s.posts, func(p Post) bool {
			return p.Ref == post.Ref || post.idempotencyKey != "" && p.idempotencyKey == post.idempotencyKey
		})
		switch {
		case i < 0:
			post.Ref = strconv.Itoa(9000 + len(s.posts))
			i = len(s.posts)
			s.posts = append(s.posts, post)
		case post.Ref != "":
			s.posts[i].Text, s.posts[i].Buttons, s.posts[i].EditCount = post.Text, post.Buttons, s.posts[i].EditCount+1
		}
		ref = s.posts[i].Ref
	})
	return ref
}

func (s *Server) getFileContent(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.events[slices.IndexFunc(s.events, func(event Event) bool { return strconv.Itoa(event.ID) == id })].Content
}

func (s *Server) assert(ok bool, message string) {
	if !ok {
		s.t.Error(message)
	}
}

// readFormFile reads a multipart file. It aborts the handler if the bot was killed during the upload.
func readFormFile(r *http.Request, field string) (name, content string) {
	file, header, err := r.FormFile(field)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	data, _ := io.ReadAll(file)
	return header.Filename, string(data)
}

type object = map[string]any

func decodeBody(r *http.Request, value any) {
	if json.NewDecoder(r.Body).Decode(value) != nil {
		panic(http.ErrAbortHandler)
	}
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func encodeJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
