// Package mcp calls the tools of the servers in mcp.json, over stdio or HTTP.
//
//	pool := mcp.NewPool(home, os.Getenv)
//	defer pool.Close()
//	tools, err := pool.ListGrantedTools(ctx, []string{"mcp__search"})
//	text, err := pool.Call(ctx, tools[0], arguments)
//
// The caller decides whether a call is authorized and whether to retry it.
package mcp

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
)

// ConnectTimeout also applies to listing tools, and allows time for npx or uvx to download a server.
const (
	ConnectTimeout = 2 * time.Minute
	CallTimeout    = 5 * time.Minute
)

// Pool keeps one session with each server in use. It reads mcp.json each time, so an edit needs no restart.
type Pool struct {
	home config.Home
	env  config.Env

	connectTimeout, callTimeout time.Duration
	// readEntries is readConfigFile, unless setup is testing a configuration that it has not saved.
	readEntries func(path string) (map[string]serverEntry, error)

	// lifetimeCtx is canceled when the pool is closed.
	lifetimeCtx     context.Context
	cancel          context.CancelFunc
	connectionGroup sync.WaitGroup

	mu          sync.Mutex
	connections map[string]*connection
}

// NewPool returns a pool without reading mcp.json or starting a server.
func NewPool(home config.Home, env config.Env) *Pool {
	lifetimeCtx, cancel := context.WithCancel(context.Background())
	return &Pool{
		home: home, env: env, connectTimeout: ConnectTimeout, callTimeout: CallTimeout, readEntries: readConfigFile,
		lifetimeCtx: lifetimeCtx, cancel: cancel, connections: map[string]*connection{},
	}
}

// Close cancels the calls in progress, and returns once the servers' processes have exited.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.connectionGroup.Wait()
	return nil
}

// ListServers returns the sorted names of the enabled servers in mcp.json.
func (p *Pool) ListServers() ([]string, error) {
	entries, err := p.readEntries(p.configPath())
	return slices.Sorted(maps.Keys(entries)), err
}

// ListTools returns the current tools of server, sorted by name.
func (p *Pool) ListTools(ctx context.Context, server string) ([]Tool, error) {
	_, tools, err := p.connectAndListTools(ctx, server)
	return tools, err
}

// ListGrantedTools returns the tools that match patterns, sorted by name, and connects only to their servers. A pattern that
// matches nothing is an error, as it is most likely misspelt.
func (p *Pool) ListGrantedTools(ctx context.Context, patterns []string) ([]Tool, error) {
	var granted []Tool
	for _, pattern := range patterns {
		server, _, ok := splitPattern(pattern)
		if !ok {
			return nil, i18n.MCPBadPattern.Invalid(pattern)
		}
		servers, err := p.ListServers()
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(servers, func(s string) bool { return formatServerPrefix(s) == formatServerPrefix(server) }); i >= 0 {
			server = servers[i]
		}
		tools, err := p.ListTools(ctx, server)
		if err != nil {
			return nil, err
		}
		var unmatched []string
		for _, tool := range tools {
			if Match(pattern, tool.Name) {
				granted = append(granted, tool)
			} else {
				unmatched = append(unmatched, tool.Name)
			}
		}
		if len(unmatched) == len(tools) {
			return nil, i18n.MCPUnknownTool.Invalid(pattern, i18n.JoinList(i18n.English, unmatched))
		}
	}
	return sortAndDeduplicate(granted), nil
}

func sortAndDeduplicate(tools []Tool) []Tool {
	slices.SortStableFunc(tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(tools, func(a, b Tool) bool { return a.Name == b.Name })
}

func (p *Pool) configPath() string { return p.home.Path("mcp.json") }

// connectAndListTools returns a connection that has just listed its tools, and so is known to be alive. A reused connection
// may have failed undetected; listing has no side effects, so it is retried once on a new connection.
func (p *Pool) connectAndListTools(ctx context.Context, server string) (*connection, []Tool, error) {
	for isFirstAttempt := true; ; isFirstAttempt = false {
		conn, reused, err := p.getConnection(server)
		if err != nil {
			return nil, nil, err
		}
		tools, err := conn.listTools(ctx)
		if err == nil {
			return conn, tools, nil
		}
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		conn.deactivate()
		if !reused || !isFirstAttempt {
			return nil, nil, i18n.MCPServer.Err(p.configPath(), server, conn.sanitizeError(err))
		}
	}
}

// getConnection returns the connection to a server, and whether it was already established.
func (p *Pool) getConnection(name string) (_ *connection, reused bool, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.lifetimeCtx.Err(); err != nil {
		return nil, false, err
	}
	entries, err := p.readEntries(p.configPath())
	if err != nil {
		return nil, false, err
	}
	maps.DeleteFunc(p.connections, func(name string, conn *connection) bool {
		current, _ := entries[name].resolve(p.home, p.env) // a removed or invalid entry resolves to the zero value, which equals no live configuration
		if !reflect.DeepEqual(current, conn.server) {
			conn.deactivate()
		}
		return conn.activeCtx.Err() != nil
	})
	if conn := p.connections[name]; conn != nil {
		return conn, conn.isConnected(), nil
	}
	entry, found := entries[name]
	if !found {
		return nil, false, i18n.MCPUnknownServer.Invalid(p.configPath(), name, i18n.JoinList(i18n.English, slices.Sorted(maps.Keys(entries))))
	}
	server, err := entry.resolve(p.home, p.env)
	if err != nil {
		return nil, false, i18n.MCPServer.Invalid(p.configPath(), name, err)
	}
	conn := &connection{pool: p, name: name, server: server, ready: make(chan struct{})}
	conn.activeCtx, conn.deactivate = context.WithCancel(p.lifetimeCtx)
	p.connections[name] = conn
	p.connectionGroup.Go(conn.run)
	return conn, false, nil
}
