package prompt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/transcript"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/tools"
	"sansheng/internal/workspace"
)

// ToolErrorPrefix begins the result of a failed call.
const ToolErrorPrefix = "Error: "

const (
	maxDraftThreads = 3
	// maxDraftReadBytes limits one read of a file that the step need not change. A longer one is omitted, because its beginning
	// is rarely the relevant part.
	maxDraftReadBytes   = 8 << 10
	maxDraftSearchBytes = 2 << 10
)

var (
	draftReadsHeading = i18n.NewPhrase("What the drafter read and found (these files are unchanged since)", "起草时读到和搜到的内容（这些文件此后未改动）")

	// lineNumberPattern matches what follows the path in a line of a search result: a hit, or its context.
	lineNumberPattern = regexp.MustCompile(`:\d+[:-]|-\d+-`)
)

// draftCall is a successful tool call of the drafter.
type draftCall struct {
	llm.ToolCall
	result string
	// tree is the files that the drafter saw.
	tree workspace.Tree
}

// addDraftReads adds the drafter's reads and search hits in the files that task names, or in any file if isOnlyStep is set.
// The latest calls have priority, because they are the most specific.
func (b *builder) addDraftReads(task edict.Task, isOnlyStep bool) {
	tree := b.files.Tree()
	if len(tree) == 0 {
		return
	}
	calls := b.loadDraftCalls()
	if len(calls) == 0 {
		return
	}
	named := findNamedPaths(tree, listTaskTexts(task)...)
	isOutput := func(path string) bool { return slices.Contains(task.Outputs, path) }
	isNamed := func(path string) bool { return named.contains(path) && !isOutput(path) }
	isOther := func(path string) bool { return isOnlyStep && !named.contains(path) && !isOutput(path) }

	var parts []string
	addExcerpts := func(isSelected func(path string) bool, maxReadBytes, remainingBytes int) int {
		for _, call := range calls {
			excerpt := call.selectExcerpt(maxReadBytes, func(path string) bool {
				return tree[path].Exists() && tree[path] == call.tree[path] && !b.isShownWhole[path] && isSelected(path)
			})
			if excerpt == "" || len(excerpt) > remainingBytes {
				continue
			}
			part := Fence(call.describe(), b.LoadMasker().Mask(b.ctx, excerpt))
			if len(part) <= remainingBytes && !slices.Contains(parts, part) {
				parts = append(parts, part)
				remainingBytes -= len(part)
			}
		}
		return remainingBytes
	}
	// The step would read its outputs anyway, so a long read of one costs no more bytes and saves a call.
	addExcerpts(isOutput, b.maxContextBytes, b.maxContextBytes*3/8)
	remainingBytes := addExcerpts(isNamed, maxDraftReadBytes, b.maxContextBytes/8)
	addExcerpts(isOther, maxDraftReadBytes, remainingBytes)
	b.addSection(draftReadsHeading, strings.Join(parts, "\n"))
}

// loadDraftCalls returns the calls of the latest drafts, newest first.
func (b *builder) loadDraftCalls() (calls []draftCall) {
	positions, err := b.Store.Turns.ListThreads(b.ctx, b.ID)
	b.RecordError(err)
	positions = slices.DeleteFunc(positions, func(position edict.Thread) bool {
		return position.Turn == 0 || !strings.HasSuffix(position.Name, "-"+string(edict.StageDraft))
	})
	// The numbers in a thread's name only grow, so a longer name is a later one.
	slices.SortFunc(positions, func(a, b edict.Thread) int { return cmp.Or(len(b.Name)-len(a.Name), strings.Compare(b.Name, a.Name)) })
	for _, position := range positions[:min(len(positions), maxDraftThreads)] {
		thread, err := transcript.Load(b.ctx, b.Store, b.ID, position)
		if err != nil {
			b.RecordError(err)
			return nil
		}
		files, err := b.Loader.Open(b.ctx, thread.InitialPrompt.Layers, "")
		if err != nil {
			b.RecordError(err)
			return nil
		}
		for _, turn := range slices.Backward(thread.History) {
			for _, call := range turn.Reply.Message.Calls {
				index := slices.IndexFunc(turn.Response.Messages, func(message llm.Message) bool { return message.CallID == call.ID })
				if index >= 0 && !strings.HasPrefix(turn.Response.Messages[index].Content, ToolErrorPrefix) {
					calls = append(calls, draftCall{call, turn.Response.Messages[index].Content, files.Tree()})
				}
			}
		}
	}
	return calls
}

// selectExcerpt returns the part of the result that comes from the files for which isIncluded is true. It omits a read of
// more than maxReadBytes.
func (c draftCall) selectExcerpt(maxReadBytes int, isIncluded func(path string) bool) string {
	switch c.Name {
	case "read_file":
		path, err := edict.CleanPath(strings.TrimPrefix(tools.SummarizeArguments(c.ToolCall), "/sandbox/work/"))
		if err == nil && isIncluded(path) && !hasImageExtension(path) && len(c.result) <= maxReadBytes {
			return c.result
		}
	case "search":
		hits := slices.DeleteFunc(strings.Split(c.result, "\n"), func(line string) bool {
			return !slices.ContainsFunc(lineNumberPattern.FindAllStringIndex(line, -1), func(span []int) bool { return isIncluded(line[:span[0]]) })
		})
		return joinWithinLimit(hits, "\n", maxDraftSearchBytes)
	}
	return ""
}

// describe returns the tool's name and main argument, and the range of a read.
func (c draftCall) describe() string {
	var arguments map[string]any
	_ = json.Unmarshal(c.Arguments, &arguments) // a call's arguments are always a JSON object
	text := c.Name + " " + tools.SummarizeArguments(c.ToolCall)
	for _, name := range []string{"offset", "limit", "page"} {
		if value, ok := arguments[name].(float64); ok {
			text += fmt.Sprintf(" %s=%.0f", name, value)
		}
	}
	return text
}
