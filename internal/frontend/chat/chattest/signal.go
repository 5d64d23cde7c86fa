package chattest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

func (s *Server) registerSignal(mux *http.ServeMux) {
	s.Channel.Account, s.Channel.TokenEnv = "+15550042", ""
	s.Owner, s.UnauthorizedUser, s.PrivateChat, s.GroupChat = "+15551001", "+15556666", "+15551001", "group.Y291cnQ="
	mux.HandleFunc("POST /api/v1/rpc", s.serveSignalRPC)
	mux.HandleFunc("GET /api/v1/events", func(w http.ResponseWriter, r *http.Request) {
		s.assert(r.FormValue("account") == s.Channel.Account, "the event stream is for another account")
		ctx, nextIndex := s.openConnection(r)
		w.Header().Set("Content-Type", "text/event-stream")
		flush := http.NewResponseController(w).Flush
		_ = flush()
		s.streamEvents(ctx, nextIndex, func(index int, event Event) {
			_, _ = fmt.Fprintf(w, ":\nevent:receive\ndata:%s\n\n", encodeJSON(object{"envelope": s.buildSignalEnvelope(event), "account": s.Channel.Account}))
			_ = flush()
			s.acknowledgeEvents(index + 1) // signal-cli acknowledges on receipt, without waiting for its clients
		})
	})
}

func (s *Server) buildSignalEnvelope(event Event) object {
	message := object{"timestamp": event.ID, "message": event.Text}
	if event.Mention {
		message["message"], message["mentions"] = "\ufffc "+event.Text, []object{{"name": s.Channel.Account, "number": s.Channel.Account, "start": 0, "length": 1}}
	}
	if group, ok := strings.CutPrefix(event.Chat, "group."); ok {
		message["groupInfo"] = object{"groupId": group, "type": "DELIVER"}
	}
	if quotedID, err := strconv.Atoi(event.ReplyTo); err == nil {
		message["quote"] = object{"id": quotedID, "authorNumber": s.Channel.Account}
	}
	if event.File != "" {
		message["attachments"] = []object{{"id": strconv.Itoa(event.ID), "filename": event.File}}
	}
	return object{"sourceNumber": event.Sender, "sourceUuid": "uuid-of-" + event.Sender, "timestamp": event.ID, "dataMessage": message}
}

func (s *Server) serveSignalRPC(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     int    `json:"id"`
		Method string `json:"method"`
		Params struct {
			Recipient  string   `json:"recipient"`
			GroupID    string   `json:"groupId"`
			Message    string   `json:"message"`
			ID         string   `json:"id"`
			Attachment []string `json:"attachment"`
		} `json:"params"`
	}
	decodeBody(r, &request)
	params, response := request.Params, object{"jsonrpc": "2.0", "id": request.ID}
	switch request.Method {
	case "listGroups":
		response["result"] = []object{}
	case "getAttachment":
		response["result"] = object{"data": []byte(s.getFileContent(params.ID))}
	case "send":
		s.assert(len(params.Message) <= 2000, "the text is too long to go inline")
		post := Post{Chat: params.Recipient, Text: params.Message}
		if params.GroupID != "" {
			post.Chat = "group." + params.GroupID
		}
		for _, uri := range params.Attachment {
			_, rest, _ := strings.Cut(uri, ";filename=")
			name, encoded, _ := strings.Cut(rest, ";base64,")
			content, _ := base64.StdEncoding.DecodeString(encoded)
			post.File, post.Content = name, string(content)
		}
		if timestamp, err := strconv.Atoi(s.savePost(post)); err == nil {
			response["result"] = object{"timestamp": timestamp}
			break
		}
		results := []object{{"type": "RATE_LIMIT_FAILURE", "retryAfterSeconds": RetryAfter.Seconds()}}
		response["error"] = object{"code": -5, "message": "Failed to send message due to rate limiting", "data": object{"response": object{"results": results}}}
	}
	writeJSON(w, http.StatusOK, response)
}
