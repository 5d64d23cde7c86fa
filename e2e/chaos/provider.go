package chaos

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

// The call counts of an edict that meets no fault.
const (
	modelCallCount      = 12
	callsBeforeLastStep = 8
	toolCallCount       = 6
)

const (
	maxProviderDelayMS = 150
	// On average, one request in requestsPerFailure fails.
	requestsPerFailure = 20
)

var planScript = fake.ApproveAll(
	fake.NewTask("a", "hubu", "a.md"),
	fake.NewTask("b", "libu", "b.md"),
	fake.NewTask("c", "gongbu", "c.md", "a", "b"),
)

// buildReply has each step write its file and then make a non-idempotent change, so that a repeated tool call is detected.
func (r *Run) buildReply(call fake.Call) fake.Reply {
	e := r.edicts[call.Edict]
	r.checkNotRepeated(call)
	if call.Step == "c" {
		for _, barrier := range []chan struct{}{e.lastStepReleased, r.allInjected} {
			select {
			case <-barrier:
			case <-call.Disconnected:
			}
		}
	}
	if call.Stage != edict.StageExecute {
		return planScript(call)
	}
	name := string(call.Step) + ".md"
	change := fake.NewToolCall("edit_file", "path", name, "old", "by", "new", "once by")
	if call.Step == "c" && r.runsCommand(e) {
		change = fake.NewToolCall("run", "command", "cat a.md b.md >> c.md")
	}
	return fake.ReplyInSequence(
		fake.CallTools(fake.WriteFile(name, name+" by "+string(call.Edict)+"\n")),
		fake.CallTools(change),
		fake.CallTools(fake.Finish("done")),
	)(call)
}

func (r *Run) runsCommand(e *testEdict) bool { return r.UseCommands && e.action == actionRunCommand }

func (r *Run) getExpectedFiles(e *testEdict) map[string]string {
	files := map[string]string{}
	for _, name := range []string{"a.md", "b.md", "c.md"} {
		files[name] = name + " once by " + string(e.id) + "\n"
	}
	if r.runsCommand(e) {
		files["c.md"] = "c.md by " + string(e.id) + "\n" + files["a.md"] + files["b.md"]
	}
	return files
}

// checkNotRepeated fails the test if the store already has the reply to call.
func (r *Run) checkNotRepeated(call fake.Call) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	record, err := r.db.GetRecord(ctx, call.Edict)
	thread := record.OfficeThread
	if step := record.Steps.Get(call.Step); step != nil {
		thread = step.Thread
	}
	thread.Turn = call.Turn
	turns, turnsErr := r.db.Turns.ListTurns(ctx, call.Edict, thread)
	if err != nil || turnsErr != nil {
		return
	}
	select {
	case <-call.Disconnected: // the caller died before the lookup, and another worker may have recorded the reply since
	default:
		r.checkedCount.Add(1)
		if len(turns) > call.Turn {
			r.t.Errorf("%s repeated the call for turn %d of %s, whose reply was recorded", call.Edict, call.Turn, thread.Name)
		}
	}
}

// injectProviderFaults delays each request by a random time, and fails some with a 502, a 429 or an aborted stream.
func (r *Run) injectProviderFaults(model http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.edicts[edict.ID(request.Header.Get("X-Sansheng-Edict"))].requestCount.Add(1)
		random := rand.New(rand.NewPCG(r.seed, uint64(r.requestCount.Add(1))))
		time.Sleep(time.Duration(random.IntN(maxProviderDelayMS)) * time.Millisecond)
		if random.IntN(requestsPerFailure) > 0 {
			model.ServeHTTP(w, request)
			return
		}
		r.failedCount.Add(1)
		switch random.IntN(3) {
		case 0:
			http.Error(w, "upstream connect error", http.StatusBadGateway)
		case 1:
			w.Header().Set("Retry-After", "1")
			http.Error(w, `{"error":{"message":"Rate limit reached for requests","code":"rate_limit_exceeded"}}`, http.StatusTooManyRequests)
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, `data: {"choices":[{"index":0,"delta":{"content":"{\"verdict\": \"appr"}}]}`+"\n\n")
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
	})
}
