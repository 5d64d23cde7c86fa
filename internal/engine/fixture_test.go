package engine

import (
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/support/testutil"
	"sansheng/internal/workspace"
)

// fixture is an engine with one edict, a SQLite store and the fake model. A test changes record as the workflow would.
type fixture struct {
	*Engine
	t      *testing.T
	model  *fake.Model
	record edict.Record
}

// newFixture returns a fixture whose model sends one of replies for each turn, and then repeats the last.
func newFixture(t *testing.T, replies ...fake.Reply) *fixture {
	f := &fixture{t: t, model: &fake.Model{Script: fake.ReplyInSequence(replies...)}, record: edict.New("e1", "Do the work", time.Now())}
	server := httptest.NewServer(f.model)
	t.Cleanup(server.Close)
	env := map[string]string{"SANSHENG_HOME": t.TempDir(), "OPENAI_BASE_URL": server.URL, "SANSHENG_MODEL": fake.ModelName}
	settings, err := config.Load(func(name string) string { return env[name] })
	require.NoError(t, err)
	settings.Validate = agents.ValidateSettings
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), settings.Home.DataPath("store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	f.Engine = New(settings, snapshot.NewReader(db), router.New(settings, db, "home"), nil, "home")
	t.Cleanup(func() { _ = f.Close() })
	f.programs.Store(new("bash")) // so that loading the roster starts no sandbox
	f.environments.add("", prompt.Environment{})
	_, err = db.Create(t.Context(), f.record, "Do the work")
	require.NoError(t, err)
	f.applySettings("")
	return f
}

// applySettings writes content to config.yaml, and loads the roster again.
func (f *fixture) applySettings(content string) {
	require.NoError(f.t, config.WriteText(f.Settings.Home.Path(config.FileName), []byte(content)))
	f.reloadRoster()
}

func (f *fixture) reloadRoster() {
	roster, err := f.LoadRoster(f.t.Context(), f.record.Lang, f.record.Request.Org, "")
	require.NoError(f.t, err)
	require.Nil(f.t, roster.Block)
	f.record.Roster, f.record.PermissionMatrix, f.record.Route.BaseURL = roster.Roster, roster.PermissionMatrix, roster.BaseURL
}

func (f *fixture) requireSandbox() { testutil.SkipOnError(f.t, f.sandbox.CheckReady(f.t.Context())) }

// startOffice moves the edict to state, and returns the first turn of agent's conversation.
func (f *fixture) startOffice(state edict.State, stage edict.Stage, agent edict.AgentID) edict.Turn {
	f.record.State = state
	return edict.Turn{Edict: f.record.ID, Agent: agent, Stage: stage, Thread: f.record.NewThread(stage)}
}

// startPlan approves a plan of tasks, and returns the first turn of the first one.
func (f *fixture) startPlan(tasks ...edict.Task) edict.Turn {
	plan := edict.Plan{Title: "Plan", Steps: tasks}
	hash, err := f.Store.PutJSON(f.t.Context(), plan)
	require.NoError(f.t, err)
	f.record.Plan, f.record.Steps = hash, plan.BuildSteps()
	turn := f.startOffice(edict.Executing, edict.StageExecute, tasks[0].Ministry)
	turn.Step = tasks[0].ID
	return turn
}

// loadAttempt saves the record first, as the workflow does before each activity.
func (f *fixture) loadAttempt(turn edict.Turn) *Attempt {
	require.NoError(f.t, f.Store.Save(f.t.Context(), f.record, nil, nil))
	attempt, err := f.LoadAttempt(f.t.Context(), turn, turn.Thread.Name)
	require.NoError(f.t, err)
	return attempt
}

// runTurn runs one turn, with its slow tools.
func (f *fixture) runTurn(turn edict.Turn) edict.Outcome {
	outcome, err := f.RunTurn(f.t.Context(), f.loadAttempt(turn))
	for err == nil && outcome.NeedsModelCall {
		outcome, err = f.RunTurn(f.t.Context(), f.loadAttempt(turn))
	}
	if err == nil && outcome.PendingTools != "" {
		outcome, err = f.RunSlowTools(f.t.Context(), f.loadAttempt(turn))
	}
	require.NoError(f.t, err)
	return outcome
}

// runConversation runs turns until one concludes or blocks.
func (f *fixture) runConversation(turn edict.Turn) edict.Outcome {
	for ; ; turn.Thread.Turn++ {
		require.Less(f.t, turn.Thread.Turn, 20, "the conversation does not end")
		outcome := f.runTurn(turn)
		if outcome.Conclusion != nil || outcome.Block != nil {
			return outcome
		}
		turn.Changes = outcome.Changes
	}
}

// getLatestInput returns the messages that the model received after its previous reply, in call callIndex.
func (f *fixture) getLatestInput(callIndex int) string {
	return f.model.Calls()[callIndex].LatestText()
}

// listEvents returns the edict's stored events of one kind.
func (f *fixture) listEvents(kind edict.EventKind) []edict.Event {
	events, err := f.Store.ListEvents(f.t.Context(), f.record.ID, 0)
	require.NoError(f.t, err)
	return slices.DeleteFunc(events, func(event edict.Event) bool { return event.Kind != kind })
}

func (f *fixture) openFiles(changes edict.Hash) *workspace.Workspace {
	files, err := f.Loader.Open(f.t.Context(), edict.Layers{}, changes)
	require.NoError(f.t, err)
	return files
}

// storeChanges stores a layer that writes one file, and returns its hash.
func (f *fixture) storeChanges(path, content string) edict.Hash {
	files := f.openFiles("")
	require.NoError(f.t, files.Write(path, []byte(content)))
	changes, blobs := files.Seal()
	require.NoError(f.t, f.Store.PutBlobs(f.t.Context(), blobs...))
	return changes
}

func (f *fixture) readFile(changes edict.Hash, path string) string {
	content, err := f.openFiles(changes).Read(f.t.Context(), path)
	require.NoError(f.t, err)
	return string(content)
}
