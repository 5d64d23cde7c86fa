// Package mcpserver exposes the court to other agents as MCP tools.
//
//	err := mcpserver.ServeStdio(ctx, court, os.Stdin, os.Stdout)
//	mux.Handle("/mcp", mcpserver.Handler(court))
//
// An agent may issue, follow, read, pause and cancel edicts. Only the user may continue a waiting edict, so there is no tool
// to rule, resume or retry.
package mcpserver

import (
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sansheng/internal/court"
)

// maxRequestBytes limits an HTTP request, including attachments.
const maxRequestBytes = 64 << 20

const instructions = `Sansheng is a court of AI agents that plans a task, reviews the plan, carries it out and checks the result.
Give it a whole task with issue_edict, call get_edict with wait_seconds until it stops working, then read the results.
Only the state "done" means success. Tell the user its level, "tested" or merely "inspected", and any waived findings.
An edict that is awaiting_ruling, paused or blocked needs the user: tell them its reason.`

// ServeStdio serves one client until it disconnects. The client is the user's own program, so it may pass local file paths.
func ServeStdio(ctx context.Context, c *court.Court, stdin io.Reader, stdout io.Writer) error {
	h := toolHandlers{c}
	server := h.newServer()
	addTool(server, issueTool, h.issueLocalEdict)
	addTool(server, &mcp.Tool{
		Name: "export_edict", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true},
		Description: "Write an edict's files and documents to a directory. An existing file that differs is never overwritten.",
	}, h.exportEdict)
	reader, ok := stdin.(io.ReadCloser)
	if !ok {
		reader = io.NopCloser(stdin)
	}
	return server.Run(ctx, &mcp.IOTransport{Reader: reader, Writer: nopWriteCloser{stdout}})
}

type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }

// Handler serves remote clients, and so accepts no local file paths. It is stateless, so clients continue across a restart.
func Handler(c *court.Court) http.Handler {
	getServer := sync.OnceValue(func() *mcp.Server {
		h := toolHandlers{c}
		server := h.newServer()
		addTool(server, issueTool, h.issueEdict)
		return server
	})
	// The SDK's Host check fails behind a proxy, so it is off. Package web already rejects cross-site requests.
	options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: maxRequestBytes}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return getServer() }, options)
}

var issueTool = &mcp.Tool{
	Name: "issue_edict", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)},
	Description: "Give the court a task. It returns at once; follow it with get_edict. Each edict costs several model calls.",
}

func (h toolHandlers) newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "sansheng", Title: "三省六部", Version: "1"}, &mcp.ServerOptions{Instructions: instructions})
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true}
	addTool(server, &mcp.Tool{
		Name: "get_edict", Annotations: readOnly,
		Description: "Return an edict's state, level, findings, checks, summary and files. With wait_seconds, first wait until it ends or needs the user.",
	}, h.getEdict)
	addTool(server, &mcp.Tool{Name: "list_edicts", Annotations: readOnly, Description: "List edicts, newest first."}, h.listEdicts)
	addTool(server, &mcp.Tool{Name: "read_file", Annotations: readOnly, Description: "Read one of the files that an edict has made."}, h.readFile)
	addTool(server, &mcp.Tool{
		Name: "read_document", Annotations: readOnly,
		Description: "Read an edict's memorial (the final report), draft (the plan), review, or exec (the steps' reports).",
	}, h.readDocument)
	addTool(server, &mcp.Tool{
		Name: "pause_edict", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true},
		Description: "Stop an edict's model calls. Only the user can resume it.",
	}, h.pauseEdict)
	addTool(server, &mcp.Tool{
		Name: "cancel_edict", Annotations: &mcp.ToolAnnotations{IdempotentHint: true},
		Description: "End an edict and kill its commands. What it has made so far can still be read.",
	}, h.cancelEdict)
	return server
}

// addTool registers handle, whose result becomes the tool's structured content.
func addTool[Args, Result any](server *mcp.Server, tool *mcp.Tool, handle func(context.Context, Args) (Result, error)) {
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, args Args) (*mcp.CallToolResult, Result, error) {
		result, err := handle(ctx, args)
		return nil, result, err
	})
}
