package chattest

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"unicode/utf16"
)

func (s *Server) registerTelegram(mux *http.ServeMux) {
	addRoute := func(method string, respond func(*http.Request) any) {
		mux.HandleFunc("POST /bot"+Token+"/"+method, func(w http.ResponseWriter, r *http.Request) {
			if result := respond(r); result != nil {
				writeJSON(w, http.StatusOK, object{"ok": true, "result": result})
				return
			}
			writeJSON(w, http.StatusTooManyRequests, object{
				"ok": false, "error_code": 429, "description": "Too Many Requests", "parameters": object{"retry_after": RetryAfter.Seconds()},
			})
		})
	}
	sendPost := func(post Post) any {
		if ref := s.savePost(post); ref != "" {
			return object{"message_id": json.Number(ref)}
		}
		return nil
	}
	sendText := func(r *http.Request) any { return sendPost(s.decodeTelegramPost(r)) }
	addRoute("sendMessage", sendText)
	addRoute("editMessageText", sendText)
	addRoute("getUpdates", s.pollTelegramUpdates)
	addRoute("getMe", func(*http.Request) any { return object{"id": 42, "is_bot": true, "username": "court_bot"} })
	addRoute("answerCallbackQuery", func(*http.Request) any { return true })
	addRoute("sendDocument", func(r *http.Request) any {
		name, content := readFormFile(r, "document")
		return sendPost(Post{Chat: r.FormValue("chat_id"), File: name, Content: content})
	})
	addRoute("getFile", func(r *http.Request) any {
		var body map[string]string
		decodeBody(r, &body)
		return object{"file_path": "documents/" + body["file_id"]}
	})
	mux.HandleFunc("GET /file/bot"+Token+"/documents/{id}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, s.getFileContent(r.PathValue("id")))
	})
}

func (s *Server) decodeTelegramPost(r *http.Request) Post {
	var body struct {
		Chat      string      `json:"chat_id"`
		Message   json.Number `json:"message_id"`
		Text      string      `json:"text"`
		ParseMode string      `json:"parse_mode"`
		Markup    struct {
			Rows [][]map[string]string `json:"inline_keyboard"`
		} `json:"reply_markup"`
	}
	decodeBody(r, &body)
	s.assert(body.Text != "" && len(utf16.Encode([]rune(body.Text))) <= 4096, "the text is empty or too long")
	s.assert(body.ParseMode == "", "the text would be read as markup")
	s.assert(body.Chat != s.GroupChat || !regexp.MustCompile(`@\w`).MatchString(body.Text), "the text would mention someone")
	post := Post{Ref: string(body.Message), Chat: body.Chat, Text: body.Text, Buttons: map[string]string{}}
	for _, row := range body.Markup.Rows {
		for _, button := range row {
			s.assert(len(button["callback_data"]) <= 64, "a button's data is too long")
			post.Buttons[button["text"]] = button["callback_data"]
		}
	}
	return post
}

func (s *Server) pollTelegramUpdates(r *http.Request) any {
	var body struct {
		Offset  int `json:"offset"`
		Timeout int `json:"timeout"`
	}
	decodeBody(r, &body)
	s.acknowledgeEvents(body.Offset - 1)
	ctx, nextIndex := s.openConnection(r)
	nextIndex = max(nextIndex, body.Offset-1)
	updates := []object{}
	if !s.waitUntil(ctx, func() bool {
		for i, event := range s.events[nextIndex:] {
			updates = append(updates, buildTelegramUpdate(nextIndex+i+1, event))
		}
		return len(updates) > 0 || body.Timeout == 0
	}) {
		panic(http.ErrAbortHandler)
	}
	return updates
}

func buildTelegramUpdate(id int, event Event) object {
	from, chat := object{"id": json.Number(event.Sender)}, object{"id": json.Number(event.Chat)}
	if event.ButtonData != "" {
		return object{"update_id": id, "callback_query": object{
			"id": "press" + strconv.Itoa(event.ID), "from": from, "data": event.ButtonData, "message": object{"message_id": json.Number(event.ReplyTo), "chat": chat},
		}}
	}
	message, field := object{"message_id": event.ID, "from": from, "chat": chat}, "text"
	if event.File != "" {
		message["document"], field = object{"file_id": strconv.Itoa(event.ID), "file_name": event.File}, "caption"
	}
	message[field] = event.Text
	if event.Mention {
		message[field] = "@court_bot " + event.Text
	}
	if event.ReplyTo != "" {
		message["reply_to_message"] = object{"message_id": json.Number(event.ReplyTo), "from": object{"id": 42}}
	}
	return object{"update_id": id, "message": message}
}
