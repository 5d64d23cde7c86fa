package acp

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"sansheng/internal/support/textutil"
)

const (
	// cancelTimeout is how long an agent may take to answer a cancelled prompt before it is killed.
	cancelTimeout = 5 * time.Second
	// cancelInterval is the time between two session/cancel notifications. An agent ignores one that precedes its turn.
	cancelInterval = 250 * time.Millisecond
	// sessionTitle is set on every session, because some agents otherwise ask a model for a title.
	sessionTitle = "Sansheng step"
)

// session is the client's side of one ACP session.
type session struct {
	request        Request
	process        *process
	values         launchValues
	connection     *sdk.Connection
	initialization sdk.InitializeResponse
	id             sdk.SessionId
	// isFallback means that the request's session could not be continued.
	isFallback bool
}

func sendRequest[Response any](ctx context.Context, s *session, method string, params any) (Response, error) {
	response, err := sdk.SendRequest[Response](s.connection, ctx, method, params)
	if err != nil {
		return response, fmt.Errorf("%s: %w", method, err)
	}
	return response, nil
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func (s *session) isInterrupted() bool { return isClosed(s.request.Interrupt) }

// watchStart kills the agent on an interrupt or after startTimeout, until stop is called.
func (s *session) watchStart() (stop func()) {
	stopped := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-s.request.Interrupt:
			s.process.kill(errInterrupted)
		case <-time.After(startTimeout):
			s.process.kill(errStartTimeout)
		case <-stopped:
		}
	})
	return func() {
		close(stopped)
		watcher.Wait()
	}
}

// launch completes the exchange with the launch script, and connects to the agent.
func (s *session) launch(homeDirectory string, reporter *reporter) (err error) {
	s.values, err = readLaunchValues(s.process.stdout, s.request)
	if err != nil {
		return err
	}
	if err := s.request.Agent.writeLaunchFiles(homeDirectory, s.request.Token, s.values); err != nil {
		return fmt.Errorf("write its settings: %w", err)
	}
	s.connection = connect(s.process, reporter.handleUpdate)
	_, err = io.WriteString(s.process.stdin, "\n")
	return err
}

// open initializes the connection, and then continues or creates the session.
func (s *session) open(ctx context.Context) (err error) {
	s.initialization, err = sendRequest[sdk.InitializeResponse](ctx, s, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		// Without this capability, an agent's warnings arrive as message text.
		ClientCapabilities: sdk.ClientCapabilities{Session: &sdk.ClientSessionCapabilities{Notices: &sdk.NoticeCapabilities{}}},
	})
	if err != nil {
		return err
	}
	if version := s.initialization.ProtocolVersion; version != sdk.ProtocolVersionNumber {
		return fmt.Errorf("it uses ACP version %d, and only version %d is supported", version, sdk.ProtocolVersionNumber)
	}
	meta, err := s.renderMeta()
	if err != nil {
		return fmt.Errorf("render session_meta: %w", err)
	}
	if s.request.SessionID != "" {
		err = s.continueSession(ctx, meta)
		s.isFallback = err != nil && s.request.FallbackPrompt != ""
	}
	if s.request.SessionID == "" || s.isFallback {
		err = s.createSession(ctx, meta)
	}
	if err != nil {
		return err
	}
	if s.initialization.AgentCapabilities.SessionCapabilities.Title != nil {
		// A failure costs only the agent's own request for a title.
		_, _ = sendRequest[json.RawMessage](ctx, s, sdk.AgentMethodSessionSetTitle, sdk.UnstableSetSessionTitleRequest{SessionId: s.id, Title: sessionTitle})
	}
	if mode := s.request.Agent.preset.Mode; mode != "" {
		_, err = sendRequest[json.RawMessage](ctx, s, sdk.AgentMethodSessionSetMode, sdk.SetSessionModeRequest{SessionId: s.id, ModeId: sdk.SessionModeId(mode)})
	}
	return err
}

func (s *session) renderMeta() (meta sdk.Meta, err error) {
	text, err := renderTemplate(s.request.Agent.preset.SessionMeta, s.values)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &meta)
	}
	return meta, err
}

func (s *session) createSession(ctx context.Context, meta sdk.Meta) error {
	response, err := sendRequest[sdk.NewSessionResponse](ctx, s, sdk.AgentMethodSessionNew, sdk.NewSessionRequest{
		Meta: meta, Cwd: s.values.WorkDirectory, McpServers: []sdk.McpServer{},
	})
	if err == nil && (response.SessionId == "" || len(response.SessionId) > maxTitleBytes) {
		err = fmt.Errorf("session/new returned a session id of %d bytes; expected 1 to %d", len(response.SessionId), maxTitleBytes)
	}
	s.id = response.SessionId
	return err
}

func (s *session) continueSession(ctx context.Context, meta sdk.Meta) error {
	s.id = sdk.SessionId(s.request.SessionID)
	// Both methods have the same parameters.
	params := sdk.LoadSessionRequest{Meta: meta, SessionId: s.id, Cwd: s.values.WorkDirectory, McpServers: []sdk.McpServer{}}
	capabilities := s.initialization.AgentCapabilities
	err := errors.New("it supports neither session/resume nor session/load")
	if capabilities.SessionCapabilities.Resume != nil {
		_, err = sendRequest[json.RawMessage](ctx, s, sdk.AgentMethodSessionResume, params)
	}
	if err != nil && capabilities.LoadSession {
		_, err = sendRequest[json.RawMessage](ctx, s, sdk.AgentMethodSessionLoad, params)
	}
	return err
}

// sendPrompt returns when the agent has answered the prompt or has exited.
func (s *session) sendPrompt(ctx context.Context) (stopReason string, err error) {
	text := s.request.Prompt
	if s.isFallback {
		text = s.request.FallbackPrompt
	}
	blocks := []sdk.ContentBlock{sdk.TextBlock(text)}
	if s.initialization.AgentCapabilities.PromptCapabilities.Image {
		for _, image := range s.request.Images {
			blocks = append(blocks, sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType))
		}
	}
	answered := make(chan struct{})
	defer close(answered)
	go s.cancelOnInterrupt(ctx, answered)
	response, err := sendRequest[sdk.PromptResponse](ctx, s, sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: s.id, Prompt: blocks})
	return textutil.TruncateLine(string(response.StopReason), maxTitleBytes), err
}

// cancelOnInterrupt sends session/cancel from the interrupt until answered is closed, and kills the agent after cancelTimeout.
func (s *session) cancelOnInterrupt(ctx context.Context, answered <-chan struct{}) {
	select {
	case <-s.request.Interrupt:
	case <-answered:
		return
	}
	timer := time.AfterFunc(cancelTimeout, func() { s.process.kill(errInterrupted) })
	defer timer.Stop()
	for !isClosed(answered) {
		// If the agent has exited, the prompt fails and reports the cause.
		_ = s.connection.SendNotification(ctx, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: s.id})
		select {
		case <-answered:
		case <-time.After(cancelInterval):
		}
	}
}
