package workflows_test

import (
	"compress/gzip"
	"go/ast"
	"go/parser"
	"go/token"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/workflows"
)

// workflowsByName maps the type name in a history to its workflow function.
var workflowsByName = map[string]any{
	edict.Workflow:         workflows.Edict,
	edict.AdjournWorkflow:  workflows.Adjournment,
	edict.ConveneWorkflow:  workflows.Convening,
	edict.ScheduleWorkflow: workflows.Scheduled,
}

const replayFailureHint = "guard the change with workflow.GetVersion; CONTRIBUTING.md says when to record the histories again"

// loadHistories returns the recorded histories of every release, by path.
func loadHistories(t *testing.T) map[string]*history.History {
	paths, _ := filepath.Glob("testdata/*/*.json.gz") // the pattern is well formed
	require.NotEmpty(t, paths)
	histories := map[string]*history.History{}
	for _, path := range paths {
		file, err := os.Open(path)
		require.NoError(t, err)
		content, err := gzip.NewReader(file)
		require.NoError(t, err)
		histories[path], err = client.HistoryFromJSON(content, client.HistoryJSONOptions{})
		require.NoError(t, err, path)
		require.NoError(t, file.Close())
	}
	return histories
}

func getStartAttributes(recorded *history.History) *history.WorkflowExecutionStartedEventAttributes {
	return recorded.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
}

func replay(t *testing.T, definition any, events []*history.HistoryEvent) error {
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{
		Interceptors: []interceptor.WorkerInterceptor{&workflows.SignalOrderInterceptor{}}, DisableDeadlockDetection: true,
	})
	require.NoError(t, err)
	recorded := &history.History{Events: events}
	replayer.RegisterWorkflowWithOptions(definition, workflow.RegisterOptions{Name: getStartAttributes(recorded).GetWorkflowType().GetName()})
	return replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), recorded, worker.ReplayWorkflowHistoryOptions{
		OriginalExecution: workflow.Execution{ID: getStartAttributes(recorded).GetWorkflowId(), RunID: getStartAttributes(recorded).GetOriginalExecutionRunId()},
	})
}

// An upgrade may find a workflow waiting at any point, so each history is also replayed up to each of its waits.
func TestRecordedHistoriesReplay(t *testing.T) {
	for path, recorded := range loadHistories(t) {
		definition, events := workflowsByName[getStartAttributes(recorded).GetWorkflowType().GetName()], recorded.GetEvents()
		require.NotNil(t, definition, "%s is the history of a workflow that no longer exists", path)
		require.NoError(t, replay(t, definition, events), "%s: %s", path, replayFailureHint)
		for i := 3; i < len(events); i++ {
			if events[i].GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED {
				require.NoError(t, replay(t, definition, events[:i]), "%s, up to event %d: %s", path, i, replayFailureHint)
			}
		}
	}
}

func TestChangedWorkflowFailsToReplay(t *testing.T) {
	slower := func(ctx workflow.Context, input edict.Input) (edict.Result, error) {
		_ = workflow.Sleep(ctx, time.Second)
		return workflows.Edict(ctx, input)
	}
	for path, recorded := range loadHistories(t) {
		if getStartAttributes(recorded).GetWorkflowType().GetName() == edict.Workflow {
			require.Error(t, replay(t, slower, recorded.GetEvents()), path)
		}
	}
}

func TestEveryWorkflowHasARecordedHistory(t *testing.T) {
	hasHistory := map[string]bool{}
	for _, recorded := range loadHistories(t) {
		if definition, ok := workflowsByName[getStartAttributes(recorded).GetWorkflowType().GetName()]; ok {
			hasHistory[runtime.FuncForPC(reflect.ValueOf(definition).Pointer()).Name()] = true
		}
	}
	sources, _ := filepath.Glob("*.go") // the pattern is well formed
	for _, path := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for _, declaration := range file.Decls {
			// The package exports no function that is not a workflow.
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv == nil && f.Name.IsExported() && !strings.HasSuffix(path, "_test.go") {
				require.True(t, hasHistory["sansheng/workflows."+f.Name.Name], "add %s to workflowsByName, and to the scenarios of e2e/record_test.go", f.Name)
			}
		}
	}
}
