package mcp

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

const (
	maxTools = 1000
	// handshakeVersion is the last protocol revision that starts with an initialize request.
	handshakeVersion = "2025-11-25"
	maxErrorLength   = 600
)

// connection is one session with one server, from connecting until its process exits.
type connection struct {
	pool    *Pool
	name    string
	server  serverConfig
	logTail tailBuffer

	// activeCtx is canceled when the connection must accept no more calls. Calls in progress still complete.
	activeCtx  context.Context
	deactivate context.CancelFunc

	// ready is closed once session or err is set.
	ready   chan struct{}
	session *sdk.ClientSession
	err     error
}

func (conn *connection) run() {
	sessionCtx, cancelSession := context.WithCancelCause(context.WithoutCancel(conn.activeCtx))
	defer cancelSession(nil)
	connectTimer := time.AfterFunc(conn.pool.connectTimeout, func() { cancelSession(i18n.MCPTimeout.Err(conn.pool.connectTimeout)) })
	stopAfterFunc := context.AfterFunc(conn.activeCtx, func() { cancelSession(nil) })
	// The newer protocol is tried second, because some servers exit unless the first request is initialize.
	session, stop, err := conn.connect(sessionCtx, handshakeVersion)
	if isServerError(err) {
		session, stop, err = conn.connect(sessionCtx, "")
	}
	connectTimer.Stop()
	stopAfterFunc()
	if err != nil {
		conn.err = err
		if sessionCtx.Err() != nil {
			conn.err = context.Cause(sessionCtx)
		}
		conn.deactivate()
		close(conn.ready)
		return
	}
	defer stop()
	conn.session = session
	close(conn.ready)
	go func() {
		_ = session.Wait() // the failed calls report the error
		conn.deactivate()
	}()
	<-conn.activeCtx.Done()

	// session.Close waits for the calls in progress, and a call may be stuck writing to a server that does not read.
	closeCtx, cancel := context.WithTimeout(conn.pool.lifetimeCtx, conn.pool.callTimeout)
	defer cancel()
	defer context.AfterFunc(closeCtx, stop)()
	_ = session.Close()
}

// connect opens a session, and returns a function that releases its process or HTTP connections.
func (conn *connection) connect(sessionCtx context.Context, version string) (*sdk.ClientSession, func(), error) {
	open := startProcess
	if conn.server.address != nil {
		open = openHTTP
	}
	transport, stop, err := open(conn)
	if err != nil {
		return nil, nil, err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "sansheng", Version: "1"}, &sdk.ClientOptions{
		// A server gets no roots, sampling or elicitation.
		Capabilities: &sdk.ClientCapabilities{},
		// The SDK would otherwise send a call again when the server asks it to.
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	})
	session, err := client.Connect(sessionCtx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		stop()
	}
	return session, stop, err
}

func (conn *connection) isConnected() bool {
	select {
	case <-conn.ready:
		return conn.err == nil
	default:
		return false
	}
}

func (conn *connection) listTools(ctx context.Context) ([]Tool, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-conn.ready:
	}
	if conn.err != nil {
		return nil, conn.err
	}
	return callWithTimeout(ctx, conn.pool, conn.pool.connectTimeout, func(ctx context.Context) (tools []Tool, _ error) {
		for listed, err := range conn.session.Tools(ctx, nil) {
			if err != nil {
				return nil, err
			}
			if !conn.server.isToolEnabled(listed.Name) {
				continue
			}
			tools = append(tools, newTool(conn.name, listed, conn.server.secrets))
			if len(tools) > maxTools {
				return nil, i18n.MCPTooManyTools.Err(maxTools)
			}
		}
		return sortAndDeduplicate(tools), nil
	})
}

// callWithTimeout abandons request after timeout or when the pool closes. It does not wait for request to return, since a
// write to a full pipe ignores cancellation.
func callWithTimeout[T any](ctx context.Context, pool *Pool, timeout time.Duration, request func(context.Context) (T, error)) (zero T, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, i18n.MCPTimeout.Err(timeout))
	defer cancel()
	defer context.AfterFunc(pool.lifetimeCtx, cancel)()
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = request(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return value, err
		}
	case <-ctx.Done():
	}
	return zero, context.Cause(ctx)
}

// sanitizeError returns err with secrets redacted, and with the end of the server's log output.
func (conn *connection) sanitizeError(err error) error {
	if localizedErr, ok := errors.AsType[*i18n.Error](err); ok {
		err = localizedErr
	} else {
		text := err.Error()
		// Only the URL's host is reported, because some services put the API key in the path.
		if cause, ok := errors.AsType[*url.Error](err); ok && conn.server.address != nil {
			text = conn.server.address.Host + ": " + cause.Err.Error()
		}
		err = errors.New(textutil.TruncateLine(conn.server.secrets.redact(text), maxErrorLength))
	}
	logOutput := strings.TrimSpace(conn.server.secrets.redact(conn.logTail.String()))
	if logOutput == "" {
		return err
	}
	return i18n.MCPServerOutput.Err(err, textutil.TruncateLine(textutil.KeepTail(logOutput, maxErrorLength), maxErrorLength))
}
