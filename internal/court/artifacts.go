package court

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/engine/transcript"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/atomicfile"
)

// ArtifactService reads and exports an edict's files, documents and transcripts.
type ArtifactService struct {
	store    *store.Store
	reader   *snapshot.Reader
	settings *config.Settings
}

// OpenSnapshot returns a reader of the texts and files that record refers to.
func (s *ArtifactService) OpenSnapshot(ctx context.Context, record edict.Record) *snapshot.Snapshot {
	return s.reader.Open(ctx, record)
}

// GetDocuments returns an edict's non-empty documents, as Markdown.
func (s *ArtifactService) GetDocuments(ctx context.Context, id edict.ID) (map[delivery.Kind]string, error) {
	bundle, err := s.GetBundle(ctx, id)
	if err != nil {
		return nil, err
	}
	return bundle.RenderDocuments(ctx, false)
}

// OpenFile returns the content of a deliverable, or of a rendered page of one.
func (s *ArtifactService) OpenFile(ctx context.Context, id edict.ID, path string) (io.ReadCloser, error) {
	bundle, err := s.GetBundle(ctx, id)
	if err != nil {
		return nil, err
	}
	if page := bundle.GetPageImage(path); page.Exists() {
		return s.store.OpenBlob(ctx, page.Hash)
	}
	if !bundle.GetFile(path).Exists() {
		return nil, i18n.WebNoSuchFile.Err(id, path)
	}
	return bundle.Open(ctx, path)
}

// PrepareZip returns a function that writes an edict's files and documents as a zip.
func (s *ArtifactService) PrepareZip(ctx context.Context, id edict.ID) (func(io.Writer) error, error) {
	bundle, err := s.GetBundle(ctx, id)
	if err != nil {
		return nil, err
	}
	return bundle.PrepareZip(ctx)
}

// Conversation is one agent's transcript for one stage or step.
type Conversation struct {
	Thread string      `json:"thread"`
	Stage  edict.Stage `json:"stage"`
	// Step and Candidate are set only on the latest conversation of each step, and of each of its candidates.
	Step      edict.StepID `json:"step,omitempty"`
	Candidate int          `json:"candidate,omitempty"`
	Turns     []Exchange   `json:"turns"`
}

// Exchange is one model reply, with its tool results.
type Exchange struct {
	Text  string    `json:"said,omitempty"`
	Tools []ToolUse `json:"tools,omitempty"`
	// Response is the court's message to the model after this reply, excluding the tool results.
	Response string `json:"answer,omitempty"`
}

// ToolUse is one call of a tool. Arguments is a JSON object.
type ToolUse struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Result    string `json:"result"`
}

// ListConversations returns an edict's conversations, in the order in which they started.
func (s *ArtifactService) ListConversations(ctx context.Context, id edict.ID) ([]Conversation, error) {
	record, err := s.store.GetRecord(ctx, id)
	if err != nil {
		return nil, err
	}
	threads, err := s.store.Turns.ListThreads(ctx, id)
	conversations, threadNumbers := make([]Conversation, len(threads)), map[string]int{}
	for i, thread := range threads {
		loaded, err := transcript.Load(ctx, s.store, id, thread)
		if err != nil {
			return nil, err
		}
		conversation := &conversations[i]
		conversation.Thread = thread.Name
		var attempt, number int
		_, _ = fmt.Sscanf(thread.Name, "%d.%d-%s", &attempt, &number, &conversation.Stage) // the format of edict thread names
		threadNumbers[thread.Name] = number
		conversation.Step, conversation.Candidate = findThreadOwner(record.Steps, thread.Name)
		for _, turn := range append(loaded.History, loaded.Turn) {
			exchange := newExchange(turn)
			agentCalls, err := turn.Reply.AgentRun.LoadToolCalls(ctx, s.store)
			if err != nil {
				return nil, err
			}
			for _, call := range agentCalls {
				arguments, _ := json.Marshal(map[string]string{"title": call.Title, "input": call.Input}) // encoding strings cannot fail
				exchange.Tools = append(exchange.Tools, ToolUse{call.Kind, string(arguments), call.Output})
			}
			conversation.Turns = append(conversation.Turns, exchange)
		}
	}
	slices.SortFunc(conversations, func(a, b Conversation) int { return cmp.Compare(threadNumbers[a.Thread], threadNumbers[b.Thread]) })
	return conversations, err
}

func findThreadOwner(steps edict.Steps, threadName string) (id edict.StepID, candidateNumber int) {
	for _, step := range steps {
		if step.Thread.Name == threadName {
			return step.ID, step.Winner
		}
		for _, candidate := range step.Candidates {
			if candidate.Thread.Name == threadName {
				return step.ID, candidate.Number
			}
		}
	}
	return "", 0
}

func newExchange(turn transcript.Turn) Exchange {
	contentByCallID := map[string]string{}
	if turn.Response != nil {
		for _, message := range turn.Response.Messages {
			contentByCallID[message.CallID] += message.Content
		}
	}
	exchange := Exchange{Text: turn.Reply.Message.Content, Response: contentByCallID[""]}
	for _, call := range turn.Reply.Message.Calls {
		exchange.Tools = append(exchange.Tools, ToolUse{call.Name, string(call.Arguments), contentByCallID[call.ID]})
	}
	return exchange
}

// GetBundle returns an edict's current files and documents.
func (s *ArtifactService) GetBundle(ctx context.Context, id edict.ID) (*delivery.Bundle, error) {
	record, err := s.store.GetRecord(ctx, id)
	if err != nil {
		return nil, err
	}
	return delivery.NewBundle(ctx, s.reader.Open(ctx, record), nil)
}

// Export writes an edict's documents to dir, and also its files if includeFiles is set.
func (s *ArtifactService) Export(ctx context.Context, id edict.ID, dir string, includeFiles bool) (delivery.ExportResult, error) {
	bundle, err := s.GetBundle(ctx, id)
	if err != nil {
		return delivery.ExportResult{}, err
	}
	return bundle.Deliver(ctx, dir, includeFiles)
}

// GetDeliveryStatus returns where an edict's results were last written, or why that failed.
func (s *ArtifactService) GetDeliveryStatus(ctx context.Context, id edict.ID) (store.DeliveryStatus, error) {
	return s.store.Deliveries.GetDeliveryStatus(ctx, id)
}

// DefaultOutputParent is the directory under which each edict gets an output directory of its own.
const DefaultOutputParent = "edicts"

// prepareOutputDirectory verifies that the results can be written, before any model call is paid for.
func (s *ArtifactService) prepareOutputDirectory(ctx context.Context, record *edict.Record, request Request) (outputDir string, err error) {
	switch {
	case request.OutputDir != "":
		outputDir, err = filepath.Abs(request.OutputDir)
	case request.OutputParent != "":
		outputDir, err = s.ChooseOutputDirectory(ctx, record, request.OutputParent)
	default:
		return "", nil
	}
	if err != nil {
		return "", err
	}
	if err := probeDirectory(outputDir); err != nil {
		return "", i18n.OutNotWritable.Invalid(outputDir, err)
	}
	return outputDir, nil
}

// ChooseOutputDirectory returns the absolute path of parent/ID. If parent is DefaultOutputParent and lies inside the edict's
// repository, it returns edicts/ID in the home instead, because a copy of the sources in the work tree would change the
// repository's status, snapshots and build.
func (s *ArtifactService) ChooseOutputDirectory(ctx context.Context, record *edict.Record, parent string) (string, error) {
	outputDir, err := filepath.Abs(filepath.Join(parent, string(record.ID)))
	// A schedule stores parent as an absolute path, so the default is recognised by its last element.
	if err != nil || filepath.Base(parent) != DefaultOutputParent {
		return outputDir, err
	}
	snap := s.reader.Open(ctx, *record)
	if source := snap.LoadRepo(); source != nil && isInsideDirectory(outputDir, source.Dir) {
		return filepath.Abs(s.settings.Home.Path(DefaultOutputParent, string(record.ID)))
	}
	return outputDir, snap.Err()
}

// isInsideDirectory reports whether the absolute path, which need not exist, resolves to a location in directory.
func isInsideDirectory(path, directory string) bool {
	directoryInfo, err := os.Stat(directory)
	if err != nil {
		return false
	}
	for {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, err := os.Stat(path); err == nil && os.SameFile(info, directoryInfo) {
			return true
		}
		parent := filepath.Dir(path)
		if parent == path {
			return false
		}
		path = parent
	}
}

// probeDirectory creates directory, and a temporary file in it.
func probeDirectory(directory string) error {
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return err
	}
	probe, err := os.CreateTemp(directory, atomicfile.TempPrefix+"*")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
