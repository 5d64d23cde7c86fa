package engine

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/support/testutil"
)

const processesEndedNotice = "Your background processes ended before this command"

// startDaemonReply leaves a process that is the only writer of the FIFO /tmp/alive.
var startDaemonReply = fake.CallTools(newRunCall(`mkfifo /tmp/alive; exec 3<>/tmp/alive; setsid sleep 1000 &`))

func newRunCall(command string) llmtest.Call { return fake.NewToolCall("run", "command", command) }

// startDaemon runs a first turn whose reply is startDaemonReply. It returns the next turn, and the read end of the FIFO.
func (f *fixture) startDaemon() (nextTurn edict.Turn, livenessFD int) {
	f.requireSandbox()
	turn := f.startPlan(fileWriteTask)
	turn.Changes = f.runTurn(turn).Changes
	turn.Thread.Turn++
	return turn, f.openLivenessFIFO()
}

func (f *fixture) openLivenessFIFO() (livenessFD int) {
	paths, err := filepath.Glob(f.Settings.Home.DataPath("work", "*", "cache", "tmp", "alive"))
	require.NoError(f.t, err)
	require.Len(f.t, paths, 1)
	livenessFD, err = syscall.Open(paths[0], os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = syscall.Close(livenessFD) })
	return livenessFD
}

func isDaemonAlive(livenessFD int) bool {
	_, err := syscall.Read(livenessFD, make([]byte, 1))
	return err != nil // EAGAIN, as opposed to EOF
}

func TestPostgresInWorkspaceSurvivesBetweenCommands(t *testing.T) {
	testutil.RequireProgram(t, "psql")
	f := newFixture(t,
		fake.CallTools(newRunCall("export PGDATA=data\n"+testutil.StartPostgresScript+`psql -h localhost -c "create table t as select 42" postgres`)),
		fake.CallTools(fake.WriteFile(".gitignore", "*.tmp\n"), fake.WriteFile("query.sql", "table t"), newRunCall("psql -h localhost -Atf query.sql postgres >a.txt")),
		finishReply)
	f.requireSandbox()

	outcome := f.runConversation(f.startPlan(fileWriteTask))

	require.Regexp(t, `Still running: \d+ \S*postgres`, f.getLatestInput(1))
	require.Contains(t, f.getLatestInput(1), "will not be delivered: data.")
	require.Equal(t, "42\n", f.readFile(outcome.Changes, "a.txt"))
	require.Equal(t, []string{".gitignore", "a.txt", "query.sql"}, f.openFiles(outcome.Changes).Tree().Paths())
}

func TestBackgroundArgumentReturnsPIDAndLog(t *testing.T) {
	f := newFixture(t,
		fake.CallTools(fake.NewToolCall("run", "command", "until test -e start; do sleep 0.01; done; echo ready; sleep 1000", "background", true)),
		fake.CallTools(fake.WriteFile("start", ""), newRunCall("until grep ready /sandbox/logs/1.log >a.txt; do sleep 0.01; done")),
		finishReply)
	f.requireSandbox()

	outcome := f.runConversation(f.startPlan(fileWriteTask))

	require.Regexp(t, `(?s)running in the background as process \d+.* in /sandbox/logs/1.log`, f.getLatestInput(1))
	require.Equal(t, "ready\n", f.readFile(outcome.Changes, "a.txt"))
}

func TestBackgroundProcessesEndWithStep(t *testing.T) {
	f := newFixture(t, startDaemonReply, writeAndFinishReply)
	turn, livenessFD := f.startDaemon()
	require.True(t, isDaemonAlive(livenessFD))

	require.NotNil(t, f.runTurn(turn).Conclusion)

	require.False(t, isDaemonAlive(livenessFD))
}

func TestEndOfBackgroundProcessesIsReportedOnce(t *testing.T) {
	saveState := func(state edict.State) func(*fixture) {
		return func(f *fixture) {
			record := f.record
			record.State = state
			require.NoError(f.t, f.SaveRecord(f.t.Context(), record, nil, edict.HistoryPosition{}))
		}
	}
	for name, endSession := range map[string]func(*fixture){
		"pause":  saveState(edict.Paused),
		"cancel": saveState(edict.Cancelled),
		"worker restart": func(f *fixture) {
			require.NoError(f.t, f.Close())
			f.Engine = New(f.Settings, f.Reader, f.modelCaller, nil, "home")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, startDaemonReply, fake.CallTools(newRunCall("true")), fake.CallTools(newRunCall(":")), writeAndFinishReply)
			turn, livenessFD := f.startDaemon()
			require.True(t, isDaemonAlive(livenessFD))

			endSession(f)

			require.False(t, isDaemonAlive(livenessFD))
			f.runConversation(turn)
			require.Contains(t, f.getLatestInput(2), processesEndedNotice)
			require.NotContains(t, f.getLatestInput(3), processesEndedNotice)
		})
	}
}

func TestIdleSessionEndsAfterTimeout(t *testing.T) {
	f := newFixture(t, startDaemonReply)
	f.sessions.idleTimeout = time.Millisecond
	_, livenessFD := f.startDaemon()
	require.Eventually(t, func() bool { return !isDaemonAlive(livenessFD) }, time.Minute, 10*time.Millisecond)
}

func TestIdleSessionEndsWhenAnotherWorkerHaltsEdict(t *testing.T) {
	f := newFixture(t, startDaemonReply)
	f.sessions.pollInterval = 10 * time.Millisecond
	_, livenessFD := f.startDaemon()
	require.True(t, isDaemonAlive(livenessFD))
	f.record.State = edict.Paused
	require.NoError(t, f.Store.Save(t.Context(), f.record, nil, nil))
	require.Eventually(t, func() bool { return !isDaemonAlive(livenessFD) }, time.Minute, 10*time.Millisecond)
}

func TestSessionThatTranscriptLacksIsReplaced(t *testing.T) {
	f := newFixture(t, startDaemonReply, fake.CallTools(newRunCall("true")), writeAndFinishReply)
	turn, livenessFD := f.startDaemon()
	key := sessionKey{turn.Edict, turn.GetWorkKey()}
	session := f.sessions.take(key)
	session.id = "stale"
	f.sessions.put(key, session)

	f.runTurn(turn)

	require.False(t, isDaemonAlive(livenessFD))
}
