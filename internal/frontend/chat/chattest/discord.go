package chattest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gorilla/websocket"
)

// The opcodes of Discord's gateway.
const opDispatch, opHeartbeat, opIdentify, opResume, opHello = 0, 1, 2, 6, 10

func (s *Server) registerDiscord(mux *http.ServeMux) {
	s.PrivateChat, s.GroupChat = "3003", "2002"
	addRoute := func(method, path string, serve http.HandlerFunc) {
		mux.HandleFunc(method+" /api/v10"+path, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bot "+Token {
				writeJSON(w, http.StatusUnauthorized, object{"message": "401: Unauthorized", "code": 0})
				return
			}
			serve(w, r)
		})
	}
	addRoute("GET", "/gateway/bot", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"url": s.socketURL()})
	})
	addRoute("POST", "/interactions/{id}/{token}/callback", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	addRoute("POST", "/channels/{chat}/messages", s.serveDiscordPost)
	addRoute("PATCH", "/channels/{chat}/messages/{ref}", s.serveDiscordPost)
	mux.HandleFunc("GET /{$}", s.serveDiscordGateway)
	mux.HandleFunc("GET /attachments/{id}", func(w http.ResponseWriter, r *http.Request) {
		s.assert(r.Header.Get("Authorization") == "", "the token was sent to the file server")
		_, _ = io.WriteString(w, s.getFileContent(r.PathValue("id")))
	})
}

func (s *Server) socketURL() string { return "ws" + strings.TrimPrefix(s.URL, "http") }

// acceptWebSocket upgrades the request to a socket that DropConnections closes. The int is the acknowledged event count.
func (s *Server) acceptWebSocket(w http.ResponseWriter, r *http.Request) (context.Context, *websocket.Conn, int) {
	socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	ctx, ackedCount := s.openConnection(r)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return ctx, socket, ackedCount
}

func (s *Server) serveDiscordPost(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Content  string `json:"content"`
		Nonce    string `json:"nonce"`
		Mentions struct {
			Parse []string `json:"parse"`
		} `json:"allowed_mentions"`
		Components []struct {
			Components []struct {
				Label string `json:"label"`
				Data  string `json:"custom_id"`
			} `json:"components"`
		} `json:"components"`
	}
	post := Post{Ref: r.PathValue("ref"), Chat: r.PathValue("chat"), Buttons: map[string]string{}}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		post.File, post.Content = readFormFile(r, "files[0]")
		_ = json.Unmarshal([]byte(r.FormValue("payload_json")), &body)
	} else {
		decodeBody(r, &body)
	}
	escapePattern := regexp.MustCompile(`\\(.)`)
	s.assert(utf8.RuneCountInString(body.Content) <= 2000 && len(body.Nonce) <= 25, "the text or the nonce is too long")
	s.assert(body.Mentions.Parse != nil && len(body.Mentions.Parse) == 0, "the text could mention someone")
	s.assert(!strings.ContainsAny(escapePattern.ReplaceAllString(body.Content, ""), "*`~|[<"), "the text would be read as markup")
	post.Text, post.idempotencyKey = escapePattern.ReplaceAllString(body.Content, "$1"), body.Nonce
	for _, row := range body.Components {
		for _, button := range row.Components {
			post.Buttons[button.Label] = button.Data
		}
	}
	if ref := s.savePost(post); ref != "" {
		writeJSON(w, http.StatusOK, object{"id": ref})
		return
	}
	writeJSON(w, http.StatusTooManyRequests, object{"message": "You are being rate limited.", "retry_after": RetryAfter.Seconds(), "global": false})
}

// serveDiscordGateway gives READY the sequence number 1, and numbers the events from 2.
func (s *Server) serveDiscordGateway(w http.ResponseWriter, r *http.Request) {
	ctx, socket, nextIndex := s.acceptWebSocket(w, r)
	var frame struct {
		Op int `json:"op"`
		D  struct {
			Token string `json:"token"`
			Seq   int    `json:"seq"`
		} `json:"d"`
	}
	_ = socket.WriteJSON(object{"op": opHello, "d": object{"heartbeat_interval": heartbeatMillis}})
	for frame.Op != opIdentify && frame.Op != opResume {
		if socket.ReadJSON(&frame) != nil {
			return
		}
	}
	s.assert(frame.D.Token == Token, "the gateway got a wrong token")
	if frame.Op == opIdentify {
		_ = socket.WriteJSON(object{"op": opDispatch, "s": 1, "t": "READY", "d": object{"session_id": "s", "resume_gateway_url": s.socketURL(), "user": object{"id": "42"}}})
	} else {
		s.acknowledgeEvents(frame.D.Seq - 1)
		_, nextIndex = s.openConnection(r)
		_ = socket.WriteJSON(object{"op": opDispatch, "s": nextIndex + 1, "t": "RESUMED"})
	}
	go s.streamEvents(ctx, nextIndex, func(index int, event Event) {
		kind, data := s.buildDiscordEvent(event)
		_ = socket.WriteJSON(object{"op": opDispatch, "s": index + 2, "t": kind, "d": data})
	})
	for socket.ReadJSON(&frame) == nil {
		s.assert(frame.Op == opHeartbeat, "only heartbeats follow the handshake")
	}
}

// heartbeatMillis is longer than any test, so that no heartbeat needs a reply.
const heartbeatMillis = 600_000

func (s *Server) buildDiscordEvent(event Event) (kind string, data object) {
	id, from := strconv.Itoa(event.ID), object{"id": event.Sender}
	data = object{"id": id, "channel_id": event.Chat}
	if event.Chat == s.GroupChat {
		data["guild_id"], data["member"] = "1", object{"user": from}
	} else {
		data["user"] = from
	}
	if event.ButtonData != "" {
		data["type"], data["token"], data["data"] = 3, "once", object{"custom_id": event.ButtonData, "component_type": 2}
		return "INTERACTION_CREATE", data
	}
	data["author"], data["content"] = from, event.Text
	if event.Mention {
		data["content"], data["mentions"] = "<@42> "+event.Text, []object{{"id": "42"}}
	}
	if event.ReplyTo != "" {
		data["referenced_message"] = object{"id": event.ReplyTo, "author": object{"id": "42", "bot": true}}
	}
	if event.File != "" {
		data["attachments"] = []object{{"filename": event.File, "url": s.URL + "/attachments/" + id}}
	}
	return "MESSAGE_CREATE", data
}
