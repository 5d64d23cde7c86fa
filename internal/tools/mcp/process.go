package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sansheng/internal/i18n"
)

// shutdownGracePeriod is how long a server has to exit once its stdin is closed.
const shutdownGracePeriod = 2 * time.Second

// startProcess starts a server, and returns a function that terminates it and all its descendants.
func startProcess(conn *connection) (_ sdk.Transport, stop func(), err error) {
	defer func() {
		if err != nil {
			err = i18n.MCPCannotStart.Err(conn.server.secrets.redact(err.Error()))
		}
	}()
	if err := os.MkdirAll(conn.pool.home.DataPath("mcp"), 0o700); err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(conn.server.command, conn.server.args...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = conn.server.dir, &conn.logTail, shutdownGracePeriod
	cmd.Env = []string{} // nil would inherit the whole environment
	for name, value := range conn.server.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	kill, err := bindToParentLifetime(cmd)
	if err != nil {
		return nil, nil, err
	}
	transport := &sdk.IOTransport{}
	transport.Writer, err = cmd.StdinPipe()
	if err == nil {
		transport.Reader, err = cmd.StdoutPipe()
	}
	if err == nil {
		transport.Reader = newMessageFilter(transport.Reader, &conn.logTail)
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return nil, nil, err
	}
	return transport, sync.OnceFunc(func() {
		_ = transport.Writer.Close()
		killTimer := time.AfterFunc(shutdownGracePeriod, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait() // the exit status is irrelevant during shutdown
		killTimer.Stop()
		kill()
	}), nil
}

// messageFilter passes through the lines that are JSON-RPC messages. Many servers also log to stdout, even as JSON, which other
// clients tolerate but which would make the SDK disconnect.
type messageFilter struct {
	io.Closer
	lines     *bufio.Scanner
	logOutput io.Writer
	pending   []byte
}

func newMessageFilter(stdout io.ReadCloser, logOutput io.Writer) *messageFilter {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, sdk.DefaultMaxLineLength)
	return &messageFilter{Closer: stdout, lines: lines, logOutput: logOutput}
}

func (m *messageFilter) Read(buffer []byte) (int, error) {
	for len(m.pending) == 0 {
		if !m.lines.Scan() {
			if errors.Is(m.lines.Err(), bufio.ErrTooLong) {
				return 0, fmt.Errorf("the server printed a line of more than %d bytes", sdk.DefaultMaxLineLength)
			}
			return 0, cmp.Or(m.lines.Err(), io.EOF)
		}
		if line := slices.Concat(bytes.TrimSpace(m.lines.Bytes()), []byte("\n")); isMessage(line) {
			m.pending = line
		} else {
			_, _ = m.logOutput.Write(line)
		}
	}
	n := copy(buffer, m.pending)
	m.pending = m.pending[n:]
	return n, nil
}

// isMessage reports whether the SDK accepts line.
func isMessage(line []byte) bool {
	_, err := jsonrpc.DecodeMessage(line)
	return err == nil && json.Valid(line)
}

// tailBuffer retains the end of a process's output.
type tailBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (t *tailBuffer) Write(data []byte) (int, error) {
	const maxBytes = 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(len(t.text)-maxBytes, 0):]
	return len(data), nil
}

func (t *tailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
