package acp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"

	sdk "github.com/coder/acp-go-sdk"
)

const (
	// maxMessageBytes is the SDK's own limit for one message.
	maxMessageBytes = 10 << 20
	// maxPendingRequests limits the agent's requests whose response is not written yet.
	maxPendingRequests = 8
)

// transport is the SDK's view of the agent's stdin and stdout. It applies backpressure, which the SDK does not: the SDK
// starts a goroutine for each request, and queues notifications until it disconnects on overflow.
type transport struct {
	stdin    io.Writer
	stdout   *bufio.Scanner
	onUpdate func(params json.RawMessage)
	// abort ends the agent with a cause.
	abort func(error)
	// exited is closed when the agent has exited.
	exited <-chan struct{}
	// pendingRequests is a semaphore.
	pendingRequests chan struct{}
	unread          []byte
}

// envelope is a JSON-RPC message. It has the SDK's field types, so that the SDK answers every request that is passed to it.
type envelope struct {
	Version string            `json:"jsonrpc"`
	Error   *sdk.RequestError `json:"error"`
	ID      *json.RawMessage  `json:"id"`
	Method  string            `json:"method"`
	Params  json.RawMessage   `json:"params"`
}

// connect returns a connection to p that calls onUpdate for each session/update, in order, before it reads the next message.
func connect(p *process, onUpdate func(params json.RawMessage)) *sdk.Connection {
	t := &transport{
		stdin: p.stdin, stdout: bufio.NewScanner(p.stdout), onUpdate: onUpdate, abort: p.kill, exited: p.exited,
		pendingRequests: make(chan struct{}, maxPendingRequests),
	}
	t.stdout.Buffer(nil, maxMessageBytes)
	connection := sdk.NewConnection(handleRequest, t, t)
	connection.SetLogger(slog.New(slog.DiscardHandler))
	return connection
}

// Read returns the agent's requests and responses. It consumes notifications, and skips lines that are not JSON-RPC.
func (t *transport) Read(buffer []byte) (int, error) {
	for len(t.unread) == 0 {
		if !t.stdout.Scan() {
			if errors.Is(t.stdout.Err(), bufio.ErrTooLong) {
				t.abort(fmt.Errorf("it sent a message of more than %d MiB", maxMessageBytes>>20))
			}
			return 0, io.EOF
		}
		t.dispatchLine(t.stdout.Bytes())
	}
	count := copy(buffer, t.unread)
	t.unread = t.unread[count:]
	return count, nil
}

func (t *transport) dispatchLine(line []byte) {
	var message envelope
	if json.Unmarshal(line, &message) != nil {
		return
	}
	if message.ID == nil {
		if message.Method == sdk.ClientMethodSessionUpdate {
			t.onUpdate(message.Params)
		}
		return
	}
	if message.Method != "" {
		select {
		case t.pendingRequests <- struct{}{}:
		case <-t.exited:
			return
		}
	}
	t.unread = append(append(t.unread, line...), '\n')
}

// Write sends one whole message.
func (t *transport) Write(line []byte) (int, error) {
	count, err := t.stdin.Write(line)
	var message envelope
	if json.Unmarshal(line, &message) == nil && message.Method == "" {
		<-t.pendingRequests
	}
	return count, err
}

// handleRequest grants every permission, because the sandbox is the security boundary. It implements no other method.
func handleRequest(_ context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method != sdk.ClientMethodSessionRequestPermission {
		return nil, sdk.NewMethodNotFound(method)
	}
	var request sdk.RequestPermissionRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, sdk.NewInvalidParams(err.Error())
	}
	// An agent may store "always" in the workspace, so "once" is preferred.
	for _, kind := range []sdk.PermissionOptionKind{sdk.PermissionOptionKindAllowOnce, sdk.PermissionOptionKindAllowAlways} {
		for _, option := range request.Options {
			if option.Kind == kind {
				return sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeSelected(option.OptionId)}, nil
			}
		}
	}
	return sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeCancelled()}, nil
}
