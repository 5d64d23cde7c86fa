package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/support/textutil"
)

const (
	// maxParallelCalls bounds the calls of one reply that run at once.
	maxParallelCalls   = 32
	maxQuotedNameBytes = 80
	maxSummaryBytes    = 240
)

// Call executes a model's call to one of the granted tools. An error is meant to be returned to the model.
func Call(ctx context.Context, execCtx *ExecutionContext, granted []Tool, call llm.ToolCall) (string, error) {
	i := slices.IndexFunc(granted, func(t Tool) bool { return t.Name == call.Name })
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case i < 0:
		return "", fmt.Errorf("you have no tool %q; yours are: %s", textutil.Truncate(call.Name, maxQuotedNameBytes), cmp.Or(strings.Join(listToolNames(granted), ", "), "none"))
	case call.InvalidReason != "":
		return "", fmt.Errorf("the arguments are not valid JSON: %s", call.InvalidReason)
	}
	return granted[i].call(ctx, execCtx, call.Arguments)
}

// Result is the outcome of one call.
type Result struct {
	Text string
	Err  error
}

// CallAll executes a reply's calls in order, except that adjacent calls to [Tool.Parallel] tools run concurrently.
func CallAll(ctx context.Context, execCtx *ExecutionContext, granted []Tool, calls []llm.ToolCall) []Result {
	results := make([]Result, len(calls))
	var group errgroup.Group
	group.SetLimit(maxParallelCalls)
	for i, call := range calls {
		execute := func() error {
			results[i].Text, results[i].Err = Call(ctx, execCtx, granted, call)
			return nil
		}
		if slices.ContainsFunc(granted, func(t Tool) bool { return t.Parallel && t.Name == call.Name }) {
			group.Go(execute)
		} else {
			_ = group.Wait() // failures are in the results
			_ = execute()
		}
	}
	_ = group.Wait()
	return results
}

// SummarizeArguments returns the main argument of call as one short line.
func SummarizeArguments(call llm.ToolCall) string {
	var args struct {
		Command string `json:"command"`
		URL     string `json:"url"`
		Pattern string `json:"pattern"`
		Name    string `json:"name"`
		Path    string `json:"path"`
	}
	_ = json.Unmarshal(call.Arguments, &args) // an external tool may use these keys with other types
	return textutil.TruncateLine(cmp.Or(args.Command, args.URL, args.Pattern, args.Name, args.Path, string(call.Arguments)), maxSummaryBytes)
}

// IsSameCall reports whether two calls have the same name and equal arguments, ignoring JSON formatting.
func IsSameCall(a, b llm.ToolCall) bool {
	var first, second any
	return a.Name == b.Name && json.Unmarshal(a.Arguments, &first) == nil && json.Unmarshal(b.Arguments, &second) == nil &&
		reflect.DeepEqual(first, second)
}

// NewRemoteTool returns a tool that another program defines and executes.
func NewRemoteTool(name, description string, schema json.RawMessage, handler func(context.Context, json.RawMessage) (string, error)) Tool {
	return Tool{
		Name: name, Description: description, Slow: true,
		Schema: sync.OnceValue(func() json.RawMessage { return llm.NormalizeToolSchema(schema) }),
		call: func(ctx context.Context, _ *ExecutionContext, arguments json.RawMessage) (string, error) {
			return handler(ctx, arguments)
		},
	}
}

// GetInput returns the command of a call to run, and the arguments of any other call.
func GetInput(call llm.ToolCall) string {
	var args runArgs
	if call.Name == Run && json.Unmarshal(call.Arguments, &args) == nil {
		return args.Command
	}
	return string(call.Arguments)
}

// GetWrittenText returns the clean path and the new text of a call that writes or edits a file. path is "" for any other call.
func GetWrittenText(call llm.ToolCall) (path, text string) {
	var args struct {
		Path    string `json:"path"`
		Content string `json:"content"`
		New     string `json:"new"`
	}
	if call.Name != "write_file" && call.Name != "edit_file" || json.Unmarshal(call.Arguments, &args) != nil {
		return "", ""
	}
	path, _ = edict.CleanPath(trimWorkDir(args.Path)) // the call has failed if the path is invalid
	return path, args.Content + args.New
}
