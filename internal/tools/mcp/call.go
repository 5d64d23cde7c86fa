package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sansheng/internal/support/textutil"
)

// MaxResultBytes bounds the text of a result.
const MaxResultBytes = 64 << 10

// ErrUnknownOutcome marks a call that may have been executed, although no response arrived.
var ErrUnknownOutcome = errors.New("the call may or may not have been carried out")

// Call calls tool once, and never retries. An error is meant for the model. Unless it is [ErrUnknownOutcome], either the
// call was not sent or the error is the server's response.
func (p *Pool) Call(ctx context.Context, tool Tool, arguments json.RawMessage) (string, error) {
	arguments = bytes.TrimSpace(arguments)
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	if arguments[0] != '{' || !json.Valid(arguments) {
		return "", errors.New("bad arguments: they must be a JSON object")
	}
	conn, tools, err := p.connectAndListTools(ctx, tool.Server)
	err = cmp.Or(err, ctx.Err())
	if err == nil {
		err = checkToolUnchanged(tool, tools)
	}
	if err != nil {
		return "", fmt.Errorf("the call was not made: %w", err)
	}
	result, err := callWithTimeout(ctx, p, p.callTimeout, func(ctx context.Context) (*sdk.CallToolResult, error) {
		return conn.session.CallTool(ctx, &sdk.CallToolParams{Name: tool.RemoteName, Arguments: arguments})
	})
	switch {
	case err == nil && result.NeedsInput():
		return "", fmt.Errorf("%w: the server stopped to ask for input, which the court cannot give", ErrUnknownOutcome)
	case err == nil && result.IsError:
		return "", errors.New(conn.redactAndTruncate(cmp.Or(renderResult(result), "the tool failed and gave no reason")))
	case err == nil:
		return conn.redactAndTruncate(cmp.Or(renderResult(result), "The tool returned nothing.")), nil
	case isServerError(err):
		return "", errors.New(conn.redactAndTruncate(err.Error()))
	case isUndelivered(err):
		return "", fmt.Errorf("the call was not made: %w", conn.sanitizeError(err))
	}
	return "", fmt.Errorf("%w: %w", ErrUnknownOutcome, cmp.Or(ctx.Err(), conn.sanitizeError(err)))
}

// checkToolUnchanged rejects a tool that the server no longer lists, or that has lost an annotation that it had when
// granted.
func checkToolUnchanged(tool Tool, currentTools []Tool) error {
	i := slices.IndexFunc(currentTools, func(t Tool) bool { return t.Name == tool.Name })
	switch {
	case i < 0:
		return fmt.Errorf("the server no longer has %s", tool.Name)
	case tool.ReadOnly && !currentTools[i].ReadOnly, tool.IsRetryable() && !currentTools[i].IsRetryable():
		return fmt.Errorf("%s has side effects that it did not have when it was granted", tool.Name)
	}
	return nil
}

// transportErrorCodes are the codes with which the SDK, or a proxy built on one, reports a timeout or a broken connection.
var transportErrorCodes = []int64{-32000, -32001, -32004, -32005}

// isServerError reports whether err is an error response from the server.
func isServerError(err error) bool {
	reply, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && !slices.Contains(transportErrorCodes, reply.Code)
}

// renderResult converts result to text, with placeholders for binary content.
func renderResult(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, content.Text)
		case *sdk.ResourceLink:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s <%s> %s", content.Name, content.URI, content.Description)))
		case *sdk.EmbeddedResource:
			if resource := content.Resource; resource != nil {
				parts = append(parts, resource.URI+"\n"+cmp.Or(resource.Text, formatBinaryPlaceholder(resource.MIMEType, resource.Blob)))
			}
		case *sdk.ImageContent:
			parts = append(parts, formatBinaryPlaceholder(content.MIMEType, content.Data))
		case *sdk.AudioContent:
			parts = append(parts, formatBinaryPlaceholder(content.MIMEType, content.Data))
		}
	}
	// A server should repeat its structured content as text, so StructuredContent is used only if there is no text.
	text := strings.Join(parts, "\n\n")
	if text == "" && result.StructuredContent != nil {
		// Unlike encoding/json, json/v2 does not escape "&", so URLs stay usable verbatim.
		encoded, _ := jsonv2.Marshal(result.StructuredContent, jsonv2.Deterministic(true)) // the value was decoded from JSON
		return string(encoded)
	}
	return text
}

func formatBinaryPlaceholder(mimeType string, data []byte) string {
	return fmt.Sprintf("[%d bytes of %s, which cannot be shown]", len(data), cmp.Or(mimeType, "binary data"))
}

// redactAndTruncate redacts first, because truncation could otherwise leave part of a secret.
func (conn *connection) redactAndTruncate(text string) string {
	text = conn.server.secrets.redact(text)
	if len(text) <= MaxResultBytes {
		return text
	}
	note := fmt.Sprintf("\n[Cut here: the result has %d bytes. Ask for less.]", len(text))
	return textutil.Truncate(text, MaxResultBytes-len(note)) + note
}
