package chattest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/gorilla/websocket"
	"github.com/larksuite/oapi-sdk-go/v3/ws"
)

func (s *Server) registerFeishu(mux *http.ServeMux) {
	s.Channel.AppID = "cli_court"
	s.Owner, s.UnauthorizedUser, s.PrivateChat, s.GroupChat = "ou_owner", "ou_stranger", "oc_private", "oc_group"
	mux.HandleFunc("POST /open-apis/auth/v3/tenant_access_token/internal", func(w http.ResponseWriter, r *http.Request) {
		var credentials map[string]string
		decodeBody(r, &credentials)
		if credentials["app_secret"] != Token {
			writeJSON(w, http.StatusOK, object{"code": 10014, "msg": "app secret invalid"})
			return
		}
		writeJSON(w, http.StatusOK, object{"code": 0, "tenant_access_token": "t-1", "expire": 7200})
	})
	mux.HandleFunc("POST "+ws.GenEndpointUri, func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, ws.EndpointResp{Data: &ws.Endpoint{Url: s.socketURL() + "/ws?device_id=1&service_id=1", ClientConfig: &ws.ClientConfig{PingInterval: 120}}})
	})
	mux.HandleFunc("GET /ws", s.serveFeishuSocket)

	addRoute := func(method, path string, serve http.HandlerFunc) {
		mux.HandleFunc(method+" /open-apis"+path, func(w http.ResponseWriter, r *http.Request) {
			s.assert(r.Header.Get("Authorization") == "Bearer t-1", "a call lacks the tenant's token")
			serve(w, r)
		})
	}
	addRoute("GET", "/bot/v3/info", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"code": 0, "bot": object{"open_id": "ou_bot"}})
	})
	addRoute("GET", "/im/v1/messages/{message}/resources/{id}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, s.getFileContent(r.PathValue("id")))
	})
	// The file key contains the file's name and content, so nothing has to be stored.
	addRoute("POST", "/im/v1/files", func(w http.ResponseWriter, r *http.Request) {
		_, content := readFormFile(r, "file")
		writeJSON(w, http.StatusOK, object{"code": 0, "data": object{"file_key": r.FormValue("file_name") + "/" + content}})
	})
	addRoute("POST", "/im/v1/messages", s.serveFeishuPost)
	addRoute("PATCH", "/im/v1/messages/{ref}", s.serveFeishuPost)
}

func (s *Server) serveFeishuPost(w http.ResponseWriter, r *http.Request) {
	type text struct {
		Tag     string `json:"tag"`
		Content string `json:"content"`
	}
	var body map[string]string
	var content struct {
		FileKey  string `json:"file_key"`
		Elements []struct {
			Text    text `json:"text"`
			Actions []struct {
				Text  text              `json:"text"`
				Value map[string]string `json:"value"`
			} `json:"actions"`
		} `json:"elements"`
	}
	decodeBody(r, &body)
	s.assert(json.Unmarshal([]byte(body["content"]), &content) == nil, "the content is not JSON")
	post := Post{Ref: r.PathValue("ref"), Chat: body["receive_id"], idempotencyKey: body["uuid"], Buttons: map[string]string{}}
	post.File, post.Content, _ = strings.Cut(content.FileKey, "/")
	for _, element := range content.Elements {
		s.assert(r.ContentLength <= 30_000, "the card is too large")
		s.assert(element.Actions != nil || element.Text.Tag == "plain_text", "the text would be read as markup")
		s.assert(!strings.Contains(element.Text.Content, "<at"), "the text could mention someone")
		post.Text += element.Text.Content
		for _, button := range element.Actions {
			post.Buttons[button.Text.Content] = button.Value["data"]
		}
	}
	if ref := s.savePost(post); ref != "" {
		writeJSON(w, http.StatusOK, object{"code": 0, "data": object{"message_id": ref}})
		return
	}
	w.Header().Set("X-Ogw-Ratelimit-Reset", fmt.Sprint(RetryAfter.Seconds()))
	writeJSON(w, http.StatusBadRequest, object{"code": 99991400, "msg": "request trigger frequency limit"})
}

// serveFeishuSocket delivers events one at a time, and redelivers each event until the bot acknowledges it.
func (s *Server) serveFeishuSocket(w http.ResponseWriter, r *http.Request) {
	ctx, socket, nextIndex := s.acceptWebSocket(w, r)
	statusCodes := make(chan int, 1)
	go s.streamEvents(ctx, nextIndex, func(index int, event Event) {
		frame := ws.Frame{Method: int32(ws.FrameTypeData), Payload: []byte(encodeJSON(s.buildFeishuEvent(event))), Headers: []ws.Header{
			{Key: ws.HeaderType, Value: string(ws.MessageTypeEvent)}, {Key: ws.HeaderSum, Value: "1"}, {Key: ws.HeaderMessageID, Value: strconv.Itoa(index)},
		}}
		data, _ := frame.Marshal()
		for code := 0; code != http.StatusOK; {
			_ = socket.WriteMessage(websocket.BinaryMessage, data)
			select {
			case code = <-statusCodes:
			case <-ctx.Done():
				return
			}
		}
		s.acknowledgeEvents(index + 1)
	})
	for {
		_, data, err := socket.ReadMessage()
		if err != nil {
			return
		}
		var frame ws.Frame
		var response ws.Response
		if frame.Unmarshal(data) == nil && json.Unmarshal(frame.Payload, &response) == nil {
			statusCodes <- response.StatusCode
		}
	}
}

func (s *Server) buildFeishuEvent(event Event) object {
	id, from := strconv.Itoa(event.ID), object{"open_id": event.Sender}
	buildEnvelope := func(kind string, event object) object {
		return object{"schema": "2.0", "header": object{"event_id": "event" + id, "event_type": kind}, "event": event}
	}
	if event.ButtonData != "" {
		return buildEnvelope("card.action.trigger", object{
			"operator": from, "action": object{"tag": "button", "value": object{"data": event.ButtonData}}, "context": object{"open_chat_id": event.Chat, "open_message_id": event.ReplyTo},
		})
	}
	message := object{"message_id": "om_" + id, "parent_id": event.ReplyTo, "chat_id": event.Chat, "chat_type": "p2p", "message_type": "text"}
	if event.Chat == s.GroupChat {
		message["chat_type"] = "group"
	}
	if event.Mention {
		event.Text, message["mentions"] = "@_user_1 "+event.Text, []object{{"key": "@_user_1", "name": "Court", "id": object{"open_id": "ou_bot"}}}
	}
	message["content"] = encodeJSON(object{"text": event.Text})
	if event.File != "" {
		message["message_type"], message["content"] = "file", encodeJSON(object{"file_key": id, "file_name": event.File})
	}
	return buildEnvelope("im.message.receive_v1", object{"sender": object{"sender_id": from, "sender_type": "user"}, "message": message})
}
