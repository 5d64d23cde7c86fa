package workflows_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

const sharedLineCount = 12

var sharedFiles = []string{"shared-a.txt", "shared-b.txt"}

// mergeFixture is a git repository, and a court that runs edicts on it.
type mergeFixture struct {
	*testing.T
	env       *testEnv
	court     *court.Court
	directory string
}

func newMergeFixture(t *testing.T, env *testEnv) *mergeFixture {
	testutil.RequireProgram(t, "git")
	f := &mergeFixture{T: t, env: env, directory: t.TempDir()}
	f.court = env.newCourt(&testEngine{})
	var content strings.Builder
	for line := range sharedLineCount {
		fmt.Fprintf(&content, "line-%d:\n", line)
	}
	for _, name := range sharedFiles {
		require.NoError(t, os.WriteFile(filepath.Join(f.directory, name), []byte(content.String()), 0o644))
	}
	f.runShell("git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm initial")
	return f
}

func (f *mergeFixture) runShell(script string) {
	command := exec.Command("sh", "-ec", script)
	command.Dir = f.directory
	output, err := command.CombinedOutput()
	require.NoError(f, err, "%s\n%s", script, output)
}

func (f *mergeFixture) readFile(name string) string {
	content, _ := os.ReadFile(filepath.Join(f.directory, name)) // a missing file fails the caller's assertion
	return string(content)
}

// issue records an edict, and returns it ready to run.
func (f *mergeFixture) issue(request court.Request, script func(*workflowRun, fake.Call) fake.Reply) (*workflowRun, court.View) {
	f.env.issuedCount++
	edictRun := &workflowRun{env: f.env, id: edict.ID(fmt.Sprint("e", f.env.issuedCount))}
	f.env.scripts.Store(edictRun.id, fake.Script(func(call fake.Call) fake.Reply { return script(edictRun, call) }))
	request.ID, request.Text, request.OutsideSession = edictRun.id, "Do the work", true
	view, err := f.court.Edicts.Issue(f.Context(), request)
	require.NoError(f, err)
	edictRun.prepare()
	return edictRun, view
}

// applyPatch delivers an edict, and applies its patch to the repository.
func (f *mergeFixture) applyPatch(id edict.ID) {
	outputDirectory := f.TempDir()
	_, err := f.court.Artifacts.Export(f.Context(), id, outputDirectory, true)
	require.NoError(f, err)
	f.runShell("git apply " + filepath.Join(outputDirectory, string(id)+".patch"))
}

func markLine(path string, line int, mark string) llmtest.Call {
	prefix := fmt.Sprintf("line-%d:", line)
	return fake.NewToolCall("edit_file", "path", path, "old", prefix, "new", prefix+" "+mark)
}

func TestParallelEdits(t *testing.T) {
	env := newTestEnv(t)
	steps := []edict.Task{fake.NewTask("s1", "hubu", "s1.md"), fake.NewTask("s2", "hubu", "s2.md"), fake.NewTask("s3", "hubu", "s3.md")}
	// run has s1 and s2 edit line 0 of one file each, and s3, which finishes last, edit thirdLine of both.
	run := func(t *testing.T, thirdLine int) (*mergeFixture, []fake.Call) {
		f := newMergeFixture(t, env)
		var thirdCalls []fake.Call
		edictRun, _ := f.issue(court.Request{Repo: f.directory}, func(edictRun *workflowRun, call fake.Call) fake.Reply {
			edits := map[edict.StepID][]llmtest.Call{
				"s1": {markLine(sharedFiles[0], 0, "one")},
				"s2": {markLine(sharedFiles[1], 0, "two")},
				"s3": {markLine(sharedFiles[0], thirdLine, "three"), markLine(sharedFiles[1], thirdLine, "three")},
			}
			if call.Stage != edict.StageExecute {
				return fake.ApproveAll(steps...)(call)
			}
			if call.Step == "s3" {
				thirdCalls = append(thirdCalls, call)
				waitForDoneSteps(env, edictRun.id, 2)
			}
			return fake.CallTools(append(edits[call.Step], fake.WriteFile(string(call.Step)+".md", "x"), fake.Finish("done"))...)
		})
		entry, _ := edictRun.execute(t, edict.Input{})
		require.Equal(t, edict.Done, entry.State, entry.Reason)
		f.applyPatch(edictRun.id)
		return f, thirdCalls
	}
	t.Run("edits to different lines merge with no further call", func(t *testing.T) {
		f, thirdCalls := run(t, 1)
		require.Len(t, thirdCalls, 1)
		require.Contains(t, f.readFile(sharedFiles[0]), "line-0: one\nline-1: three\n")
		require.Contains(t, f.readFile(sharedFiles[1]), "line-0: two\nline-1: three\n")
	})
	t.Run("every conflict is named", func(t *testing.T) {
		f, thirdCalls := run(t, 0)
		require.Len(t, thirdCalls, 2)
		require.Contains(t, thirdCalls[1].Text(), "s1, s2 also changed shared-a.txt, shared-b.txt")
		require.Equal(t, 2, strings.Count(thirdCalls[1].Text(), "+line-0: three"), "the step is shown the edits to redo")
		require.Contains(t, f.readFile(sharedFiles[0])+f.readFile(sharedFiles[1]), "line-0: three two")
	})
}

func waitForDoneSteps(env *testEnv, id edict.ID, count int) {
	for {
		if record, err := env.db.GetRecord(context.Background(), id); err != nil || len(record.Steps.FilterByState(edict.StepDone)) >= count {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func TestFollowUpOnRepository(t *testing.T) {
	env := newTestEnv(t)
	issue := func(f *mergeFixture, request court.Request, line int, mark string) court.View {
		edictRun, view := f.issue(request, func(_ *workflowRun, call fake.Call) fake.Reply {
			if call.Stage == edict.StageExecute {
				return fake.CallTools(markLine(sharedFiles[0], line, mark), fake.WriteFile("notes.md", mark), fake.Finish("done"))
			}
			return fake.ApproveAll(fake.NewTask("s1", "hubu", "notes.md"))(call)
		})
		entry, _ := edictRun.execute(f, edict.Input{})
		require.Equal(f, edict.Done, entry.State, entry.Reason)
		return view
	}
	for _, isApplied := range []bool{false, true} {
		for _, repeatsRepo := range []bool{false, true} {
			t.Run(fmt.Sprintf("first patch applied=%t, --repo repeated=%t", isApplied, repeatsRepo), func(t *testing.T) {
				f := newMergeFixture(t, env)
				first := issue(f, court.Request{Repo: f.directory}, 0, "one")
				second := issue(f, court.Request{After: first.ID}, 4, "two")
				if isApplied {
					f.applyPatch(first.ID)
				}
				request := court.Request{After: second.ID}
				if repeatsRepo {
					request.Repo = f.directory
				}
				third := issue(f, request, 8, "three")
				require.Empty(t, third.Warnings)
				f.applyPatch(third.ID)
				require.Regexp(t, `(?s)^line-0: one\n.*line-4: two\n.*line-8: three\n`, f.readFile(sharedFiles[0]))
				require.Equal(t, "three", f.readFile("notes.md"))
			})
		}
	}
	t.Run("a conflict with the user's edit is named", func(t *testing.T) {
		f := newMergeFixture(t, env)
		first := issue(f, court.Request{Repo: f.directory}, 0, "one")
		require.NoError(t, os.WriteFile(filepath.Join(f.directory, sharedFiles[0]), []byte(strings.Replace(f.readFile(sharedFiles[0]), "line-0:", "line-0: user", 1)), 0o644))
		second := issue(f, court.Request{After: first.ID}, 8, "two")
		require.Contains(t, second.Warnings[0], sharedFiles[0])
		f.applyPatch(second.ID)
		require.Regexp(t, `(?s)^line-0: user\n.*line-8: two\n`, f.readFile(sharedFiles[0]))
	})
}

// randomModel drafts random plans, makes overlapping edits, orders rework and pauses for amendments.
type randomModel struct {
	mu     sync.Mutex
	random *rand.Rand
	plan   edict.Plan
	// editedFiles maps each attempt's mark to the shared files that it edited.
	editedFiles  map[string][]string
	conflictText string
	// remainingDisruptions is how many more pauses and reworks this edict may have.
	remainingDisruptions int
}

var conflictsSectionPattern = regexp.MustCompile(`(?s)name="conflicts">.*?</material`)

func (m *randomModel) reply(edictRun *workflowRun, call fake.Call) fake.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.conflictText += conflictsSectionPattern.FindString(call.Text())
	isDisrupted := m.remainingDisruptions > 0 && m.random.IntN(4) == 0
	switch {
	case call.Stage == edict.StageDraft:
		m.redraft()
		return fake.DraftSteps(m.plan.Steps...)
	case call.Stage == edict.StageReview:
		return fake.Approve()
	case isDisrupted:
		m.remainingDisruptions--
		edictRun.SignalWorkflow("pause", nil)
	case call.Stage == edict.StageInspect && m.remainingDisruptions > 0:
		m.remainingDisruptions--
		return fake.RequestRework(m.plan.Steps[m.random.IntN(len(m.plan.Steps))].ID, "again")
	}
	if call.Stage == edict.StageInspect {
		return fake.Accept("Good.")
	}
	mark := fmt.Sprintf("mark%03d", len(m.editedFiles))
	m.editedFiles[mark] = nil
	var calls []llmtest.Call
	for _, path := range sharedFiles {
		if m.random.IntN(3) > 0 {
			m.editedFiles[mark] = append(m.editedFiles[mark], path)
			calls = append(calls, markLine(path, m.random.IntN(sharedLineCount), mark))
		}
	}
	task, err := m.plan.FindTask(call.Step)
	if err != nil {
		panic(err)
	}
	for _, output := range task.Outputs {
		calls = append(calls, fake.WriteFile(output+"/"+mark, mark))
	}
	return fake.CallTools(append(calls, fake.Finish("done"))...)
}

// redraft keeps, changes or drops each earlier step, and adds some.
func (m *randomModel) redraft() {
	var steps []edict.Task
	for number := range 5 {
		id := edict.StepID(fmt.Sprint("s", number+1))
		index := slices.IndexFunc(m.plan.Steps, func(task edict.Task) bool { return task.ID == id })
		task := fake.NewTask(id, "bingbu", "out-"+string(id))
		switch choice := m.random.IntN(4); {
		case choice == 0 && number > 0:
			continue
		case choice == 1:
			task.Outputs = append(task.Outputs, "extra-"+string(id))
		case index >= 0:
			task = m.plan.Steps[index]
		}
		task.After = slices.DeleteFunc(slices.Clone(task.After), func(dependency edict.StepID) bool {
			return !slices.ContainsFunc(steps, func(other edict.Task) bool { return other.ID == dependency })
		})
		if len(steps) > 0 && m.random.IntN(3) == 0 {
			task.After = []edict.StepID{steps[m.random.IntN(len(steps))].ID}
		}
		if number == 0 {
			task.Checks = []string{"grep -rq mark out-s1 && grep -q line-11: shared-a.txt"}
		}
		steps = append(steps, task)
	}
	m.plan.Steps = steps
}

var writtenMarkPattern = regexp.MustCompile(`^write_file (\S+/(mark\d+))$`)

// TestNoFinishedEditIsLost runs seeded chains of edicts, with rework, retries and amendments, and applies the last patch.
func TestNoFinishedEditIsLost(t *testing.T) {
	testutil.SkipOnError(t, sandbox.New(sandbox.Options{}).CheckReady(t.Context()))
	env := newTestEnv(t)
	counts := map[string]int{}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := newMergeFixture(t, env)
			model := &randomModel{random: rand.New(rand.NewPCG(seed, 0)), editedFiles: map[string][]string{}}
			request := court.Request{Repo: f.directory}
			var events []edict.Event
			for chainIndex := range 1 + seed%3 {
				model.remainingDisruptions = model.random.IntN(6)
				edictRun, _ := f.issue(request, model.reply)
				events = append(events, runUntilDone(t, edictRun)...)
				request = court.Request{After: edictRun.id}
				if chainIndex == seed%3 || seed%2 == 0 {
					f.applyPatch(edictRun.id)
				}
			}
			f.runShell(model.plan.Steps[0].Checks[0])

			var log strings.Builder
			for _, event := range events {
				log.WriteString(event.Text + "\n")
			}
			for _, event := range events {
				written := writtenMarkPattern.FindStringSubmatch(event.Text)
				if written == nil {
					continue
				}
				mark := written[2]
				require.Equal(t, mark, f.readFile(written[1]), log.String())
				for _, path := range model.editedFiles[mark] {
					if !strings.Contains(f.readFile(path), mark) {
						require.Contains(t, model.conflictText, mark, log.String())
						require.Regexp(t, "conflict: .*"+path, log.String())
					}
				}
			}
			for _, phrase := range []string{"merged with", "also changed", "no longer has", "amended", "retr"} {
				counts[phrase] += strings.Count(strings.ToLower(log.String()), phrase)
			}
		})
	}
	for phrase, count := range counts {
		require.Positive(t, count, "no seed led to %q", phrase)
	}
}

// runUntilDone amends the edict whenever it is paused, and retries it whenever it is incomplete.
func runUntilDone(t *testing.T, edictRun *workflowRun) []edict.Event {
	for attempt := 1; ; attempt++ {
		for hour := 1; hour < 8; hour++ {
			edictRun.sendOrderAtHour(hour, edict.Resume, edict.Order{Amendment: "Change it"})
		}
		entry, events := edictRun.execute(t, edict.Input{Attempt: attempt})
		if entry.State == edict.Done {
			return events
		}
		require.Less(t, attempt, 4, entry.Reason)
		edictRun.prepare()
	}
}
