package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"sansheng/internal/frontend/chat"
	"sansheng/internal/i18n"
)

// The gateway's opcodes.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
)

// The codes with which the gateway closes a connection that cannot be resumed.
const (
	closeInvalidated = 4003
	closeBadToken    = 4004
	closeBadSeq      = 4007
	closeTimedOut    = 4009
)

const (
	gatewayIntents = 1<<9 | 1<<12 // guild messages and direct messages
	maxFrameBytes  = 16 << 20
	ioTimeout      = 30 * time.Second
)

type frame struct {
	Op   int             `json:"op"`
	Data json.RawMessage `json:"d"`
	Seq  int64           `json:"s"`
	Type string          `json:"t"`
}

// session is the state for RESUME. The gateway replays every event after Seq, so saving Seq acknowledges a message.
type session struct {
	ID   string `json:"session_id"`
	URL  string `json:"resume_gateway_url"`
	User user   `json:"user"`
	Seq  int64  `json:"seq"`
}

// connection is one gateway socket. It never sends a close frame, which would also end the session.
type connection struct {
	*Bot
	handler chat.MessageHandler
	socket  *websocket.Conn
	session session
	writeMu sync.Mutex
	seq     atomic.Int64
}

// Listen implements [chat.Bot].
func (b *Bot) Listen(ctx context.Context, handler chat.MessageHandler) error {
	c := &connection{Bot: b, handler: handler}
	var gateway struct {
		URL string `json:"url"`
	}
	if err := cmp.Or(handler.LoadSession(ctx, &c.session), b.callAPI(ctx, http.MethodGet, "/gateway/bot", nil, &gateway)); err != nil {
		return err
	}
	socket, response, err := websocket.DefaultDialer.DialContext(ctx, cmp.Or(c.session.URL, gateway.URL)+"/?v=10&encoding=json", nil)
	if err != nil {
		c.session.URL = "" // the resume host may be permanently unavailable
		return errors.Join(err, handler.SaveSession(ctx, c.session))
	}
	defer response.Body.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	socket.SetReadLimit(maxFrameBytes)
	c.socket = socket
	c.seq.Store(c.session.Seq)

	err = c.readLoop(ctx)
	if websocket.IsCloseError(err, closeInvalidated, closeBadToken, closeBadSeq, closeTimedOut) {
		return errors.Join(err, handler.SaveSession(ctx, session{}))
	}
	return err
}

func (c *connection) readLoop(ctx context.Context) error {
	// Every heartbeat is acknowledged, so a read timeout means that the connection is dead.
	for readTimeout := ioTimeout; ; {
		var f frame
		err := cmp.Or(c.socket.SetReadDeadline(time.Now().Add(readTimeout)), c.socket.ReadJSON(&f))
		if err != nil {
			return err
		}
		switch f.Op {
		case opHello:
			var hello struct {
				Interval int `json:"heartbeat_interval"`
			}
			if err = json.Unmarshal(f.Data, &hello); err == nil {
				interval := max(time.Duration(hello.Interval)*time.Millisecond, time.Second)
				readTimeout = interval + ioTimeout
				go c.heartbeatLoop(ctx, interval)
				err = c.identifyOrResume()
			}
		case opHeartbeat:
			err = c.sendHeartbeat()
		case opReconnect:
			err = i18n.ChatConnectionClosed.Err()
		case opInvalidSession:
			err = i18n.ChatConnectionClosed.Err()
			if string(f.Data) != "true" {
				err = errors.Join(err, c.handler.SaveSession(ctx, session{}))
			}
		case opDispatch:
			c.seq.Store(f.Seq)
			err = c.dispatchEvent(ctx, f)
		}
		if err != nil {
			return err
		}
	}
}

func (c *connection) writeFrame(op int, data any) error {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	return cmp.Or(c.socket.SetWriteDeadline(time.Now().Add(ioTimeout)), c.socket.WriteJSON(map[string]any{"op": op, "d": data}))
}

func (c *connection) identifyOrResume() error {
	if c.session.ID != "" {
		return c.writeFrame(opResume, map[string]any{"token": c.token, "session_id": c.session.ID, "seq": c.session.Seq})
	}
	properties := map[string]string{"os": runtime.GOOS, "browser": "sansheng", "device": "sansheng"}
	return c.writeFrame(opIdentify, map[string]any{"token": c.token, "intents": gatewayIntents, "properties": properties})
}

func (c *connection) sendHeartbeat() error {
	if seq := c.seq.Load(); seq > 0 {
		return c.writeFrame(opHeartbeat, seq)
	}
	return c.writeFrame(opHeartbeat, nil)
}

func (c *connection) heartbeatLoop(ctx context.Context, interval time.Duration) {
	for wait := rand.N(interval); ; wait = interval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			_ = c.sendHeartbeat() // ignored, because readLoop also fails on a broken connection
		}
	}
}
