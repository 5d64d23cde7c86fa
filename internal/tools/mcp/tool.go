package mcp

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
)

// Prefix begins the name of every MCP tool.
const Prefix = "mcp" + separator

const (
	separator = "__"
	// maxNameLength is the longest name that every provider accepts. maxServerNameLength bounds the server's part.
	maxNameLength       = 64
	maxServerNameLength = 32
	maxDescriptionBytes = 8 << 10
)

// Tool is one tool of one server, as it was when listed.
type Tool struct {
	// Name is mcp__server__tool, in a form that every provider accepts.
	Name   string `json:"name"`
	Server string `json:"server"`
	// RemoteName is the server's name for the tool.
	RemoteName  string          `json:"remote"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema"`
	// ReadOnly and Idempotent are the server's unverified annotations.
	ReadOnly   bool `json:"read_only,omitempty"`
	Idempotent bool `json:"idempotent,omitempty"`
}

// RequiresApproval reports whether the tool can modify its environment. The protocol's readOnlyHint defaults
// to false, and a tool that is idempotent or not destructive still writes.
func (t Tool) RequiresApproval() bool { return !t.ReadOnly }

// IsRetryable reports whether calling the tool twice has the same effect as calling it once.
func (t Tool) IsRetryable() bool { return t.ReadOnly || t.Idempotent }

func newTool(server string, listed *sdk.Tool, secrets secretSet) Tool {
	// Some providers reject a schema without "type" and "properties".
	schema, _ := listed.InputSchema.(map[string]any)
	completeSchema := map[string]any{"type": "object", "properties": map[string]any{}}
	for key, value := range schema {
		if value != nil {
			completeSchema[key] = value
		}
	}
	encoded, _ := json.Marshal(redactJSON(completeSchema, secrets)) // the schema was decoded from JSON
	hints := cmp.Or(listed.Annotations, &sdk.ToolAnnotations{})
	return Tool{
		Name: formatToolName(server, listed.Name), Server: server, RemoteName: listed.Name,
		Description: textutil.Truncate(secrets.redact(cmp.Or(listed.Description, listed.Title)), maxDescriptionBytes),
		Schema:      encoded,
		ReadOnly:    hints.ReadOnlyHint, Idempotent: hints.IdempotentHint,
	}
}

// redactJSON copies decoded JSON with the secrets in its strings redacted. A schema's default value may be a secret.
func redactJSON(value any, secrets secretSet) any {
	switch value := value.(type) {
	case string:
		return secrets.redact(value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = redactJSON(item, secrets)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			object[key] = redactJSON(item, secrets)
		}
		return object
	}
	return value
}

// Match reports whether a pattern from the settings matches the tool name. mcp__search and mcp__search__* match a whole
// server, and anything else one tool. A pattern may use the original server and tool names, or their form in [Tool.Name].
func Match(pattern, name string) bool {
	server, tool, ok := splitPattern(pattern)
	if tool == "*" {
		return ok && strings.HasPrefix(name, formatServerPrefix(server))
	}
	return ok && name == formatToolName(server, tool)
}

func splitPattern(pattern string) (server, tool string, ok bool) {
	rest, ok := strings.CutPrefix(pattern, Prefix)
	server, tool, found := strings.Cut(rest, separator)
	if !found {
		tool = "*"
	}
	return server, tool, ok && server != "" && tool != ""
}

var (
	// The server part of a name may not contain "__" or end in "_", so that the name splits unambiguously.
	invalidServerPartPattern = regexp.MustCompile(`[^A-Za-z0-9_-]+|__+|_$|^$`)
	invalidToolPartPattern   = regexp.MustCompile(`[^A-Za-z0-9_-]+|^$`)
)

func formatServerPrefix(server string) string {
	return Prefix + sanitizeName(server, invalidServerPartPattern, maxServerNameLength) + separator
}

func formatToolName(server, tool string) string {
	prefix := formatServerPrefix(server)
	return prefix + sanitizeName(tool, invalidToolPartPattern, maxNameLength-len(prefix))
}

// sanitizeName returns a valid name unchanged. A modified name ends in a hash of the original, which keeps it unique, and
// stable when other names are added or removed.
func sanitizeName(name string, invalidPattern *regexp.Regexp, limit int) string {
	const hashLength = 8
	if len(name) <= limit && !invalidPattern.MatchString(name) {
		return name
	}
	sanitized := invalidPattern.ReplaceAllString(name, "-")
	sanitized = sanitized[:min(len(sanitized), limit-hashLength-1)]
	return strings.TrimLeft(sanitized+"-", "-") + string(edict.HashOf([]byte(name))[:hashLength])
}
