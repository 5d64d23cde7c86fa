// Package tools defines the tools that agents call. A tool is a typed function whose schema is derived from its argument
// type, and whose errors are returned to the model as text.
//
//	result, err := tools.Call(ctx, execCtx, granted, call)
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/credentials"
)

// ExecutionContext is the state that one batch of tool calls reads and modifies.
type ExecutionContext struct {
	Files *workspace.Workspace
	// Masker hides the credentials in Files. It is nil if there are none to hide.
	Masker *credentials.Masker
	// ConcurrentSteps are the steps that can run at the same time as this step, which may not write their outputs.
	ConcurrentSteps edict.Steps
	// Report is set once the agent has called finish, and MemoryNote to the text that it asked to save.
	Report     *string
	MemoryNote string
	// IsBlocked is set if the agent has finished with the status blocked.
	IsBlocked bool
	// images holds the images that read_file has opened. They are sent in a separate message after the tool results.
	images []llm.Image
	// External performs the operations outside the workspace. Slow tools require it.
	External ExternalTools
	// ReadOverflow returns the text of a file in [OverflowDir]. It is nil if there are none.
	ReadOverflow func(ctx context.Context, path string) (string, error)
	// OpenSkill returns the files of one of the agent's skills.
	OpenSkill func(ctx context.Context, name string) (*workspace.Workspace, error)
	// GetSkillStats returns the call statistics of the skill agents.
	GetSkillStats func(ctx context.Context) (string, error)
}

// Tool is a function that an agent can be granted.
type Tool struct {
	Name        string
	Description string
	// ReadOnly tools can be granted to the reviewing offices.
	ReadOnly bool
	// Slow tools run in a separate activity, which a pause does not interrupt.
	Slow bool
	// Parallel allows adjacent calls in a reply to run concurrently.
	Parallel bool
	// Schema returns the JSON Schema of the arguments.
	Schema func() json.RawMessage
	call   func(ctx context.Context, execCtx *ExecutionContext, arguments json.RawMessage) (string, error)
}

// The names of the tools that other packages refer to. Every ministry has Finish, and a ministry with skills has ReadSkill.
const (
	Finish     = "finish"
	Run        = "run"
	Fetch      = "fetch"
	ReadSkill  = "read_skill"
	SkillStats = "skill_stats"
)

// FileToolNames lists the file tools, which are all that a new ministry or a fast-track step has.
var FileToolNames = []string{"list_files", "read_file", "search", "write_file", "edit_file"}

// builtinTools is in a fixed order, so that requests share a prefix and providers' caches hit.
var builtinTools = []Tool{
	withHandler(listFiles, Tool{Name: "list_files", ReadOnly: true, Description: "List the files in the workspace, with their sizes."}),
	withHandler(readFile, Tool{Name: "read_file", ReadOnly: true, Description: "Read a file or a range of its lines, or look at an image."}),
	withHandler(searchFiles, Tool{Name: "search", ReadOnly: true, Description: "Find the lines that match a regular expression, in all files."}),
	withHandler(writeFile, Tool{Name: "write_file", Description: "Create a file, or replace it whole."}),
	withHandler(editFile, Tool{Name: "edit_file", Description: "Replace a passage of a file."}),
	withHandler(runStepCommand, Tool{Name: Run, Slow: true, Description: describeRunTool()}),
	withHandler(fetchPage, Tool{Name: Fetch, Slow: true, Description: "Read a web page as Markdown. The URL must appear in the edict, the plan or a page that you have read."}),
	withHandler(readSkill, Tool{Name: ReadSkill, ReadOnly: true, Description: "Read one of your skills: its instructions, or with a path, another of its files."}),
	withHandler(readSkillStats, Tool{Name: SkillStats, ReadOnly: true, Description: "List each skill agent's calls, failures and time."}),
	withHandler(finishStep, Tool{Name: Finish, Description: "End the step. Call it in the same reply as your last writes."}),
}

// ListNames returns the name of every built-in tool.
func ListNames() []string { return listToolNames(builtinTools) }

// FilterByName returns the built-in tools whose names are in granted.
func FilterByName(granted ...string) []Tool {
	return slices.DeleteFunc(slices.Clone(builtinTools), func(t Tool) bool { return !slices.Contains(granted, t.Name) })
}

func listToolNames(tools []Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

// withHandler returns tool with a schema derived from Args, and a call that decodes the arguments for handler.
func withHandler[Args any](handler func(context.Context, *ExecutionContext, Args) (string, error), tool Tool) Tool {
	schema := sync.OnceValue(func() *jsonschema.Schema {
		derived, err := jsonschema.For[Args](nil)
		if err != nil {
			panic(fmt.Sprintf("tool %s: %v", tool.Name, err))
		}
		// Some providers reject additionalProperties, and some reject an object with no properties key.
		derived.AdditionalProperties = nil
		if derived.Properties == nil {
			derived.Properties = map[string]*jsonschema.Schema{}
		}
		return derived
	})
	tool.Schema = sync.OnceValue(func() json.RawMessage {
		encoded, _ := json.Marshal(schema()) // a derived schema can always be marshalled
		return encoded
	})
	tool.call = func(ctx context.Context, execCtx *ExecutionContext, arguments json.RawMessage) (string, error) {
		args, err := decodeArguments[Args](arguments, schema())
		if err != nil {
			return "", fmt.Errorf("bad arguments: %w", err)
		}
		return handler(ctx, execCtx, args)
	}
	return tool
}

// decodeArguments rejects unknown arguments, which a model would believe to have had an effect, and missing ones, because a
// write_file call without content would empty the file.
func decodeArguments[Args any](arguments json.RawMessage, schema *jsonschema.Schema) (args Args, err error) {
	var provided map[string]*json.RawMessage
	if err := json.Unmarshal(arguments, &provided); err != nil {
		return args, err
	}
	for _, name := range slices.Sorted(maps.Keys(provided)) {
		if schema.Properties[name] == nil {
			return args, fmt.Errorf("there is no argument %q; the arguments are: %s", textutil.Truncate(name, maxQuotedNameBytes), strings.Join(schema.PropertyOrder, ", "))
		}
	}
	for _, name := range schema.Required {
		if provided[name] == nil {
			return args, fmt.Errorf("%q is required", name)
		}
	}
	err = json.Unmarshal(arguments, &args)
	return args, err
}

type finishArgs struct {
	Summary  string `json:"summary,omitempty" jsonschema:"Your report: what you did and decided, and anything left undone."`
	Status   string `json:"status,omitempty" jsonschema:"done (the default), or blocked if you cannot succeed without the user."`
	Remember string `json:"remember,omitempty" jsonschema:"Rarely: one sentence that will help you in later edicts."`
}

func finishStep(_ context.Context, execCtx *ExecutionContext, args finishArgs) (string, error) {
	status := strings.ToLower(strings.TrimSpace(args.Status))
	if status != "" && status != "done" && status != "blocked" {
		return "", fmt.Errorf(`status is %q, and must be "done" or "blocked"`, args.Status)
	}
	execCtx.IsBlocked = status == "blocked"
	if execCtx.IsBlocked && strings.TrimSpace(args.Summary) == "" {
		return "", errors.New("summary must tell the user what blocks you and what you need")
	}
	execCtx.Report, execCtx.MemoryNote = &args.Summary, args.Remember
	return "Reported.", nil
}
