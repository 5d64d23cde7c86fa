package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"sansheng/internal/edict"
)

// maxLiveTextBytes is the size of the tail of a streaming reply that is retained for viewers.
const maxLiveTextBytes = 16 << 10

// TurnProgress describes a running model call or batch of tool calls.
type TurnProgress struct {
	Edict     edict.ID      `json:"edict"`
	Agent     edict.AgentID `json:"agent"`
	Stage     edict.Stage   `json:"stage"`
	Step      edict.StepID  `json:"step,omitempty"`
	Candidate int           `json:"candidate,omitempty"`
	StartTime time.Time     `json:"started"`
	// LastActivityTime is the time of the latest output, and Text is the tail of the model's reply.
	LastActivityTime time.Time `json:"heard"`
	Text             string    `json:"text,omitempty"`
}

// ProgressTracker tracks the active turns of this process. Viewers poll it, so a slow viewer blocks no turn.
type ProgressTracker struct {
	mu sync.Mutex
	// turns may hold two attempts at one turn while the first is being cancelled. Its slices are copy-on-write.
	turns map[edict.ID][]*activeTurn

	// The remaining fields are used only in a fleet: when viewers last requested each edict, and the other workers' turns.
	hasExchanged bool
	watchTimes   map[edict.ID]time.Time
	remoteTurns  []TurnProgress
}

type activeTurn struct {
	turn                        edict.Turn
	startTime, lastActivityTime time.Time
	text                        []byte
	onRecord                    func(*edict.Record)
}

func newProgressTracker() *ProgressTracker {
	return &ProgressTracker{turns: map[edict.ID][]*activeTurn{}, watchTimes: map[edict.ID]time.Time{}}
}

// TrackTurn registers turn. It cancels turnCtx once isAllowed is false for a record of the edict that this process saves or polls,
// or the turn's candidate is stopped in that record.
func (t *ProgressTracker) TrackTurn(ctx context.Context, turn edict.Turn, isAllowed func(*edict.Record) bool) (turnCtx context.Context, untrack func()) {
	turnCtx, cancel := context.WithCancel(ctx)
	onRecord := func(record *edict.Record) {
		if !isAllowed(record) || record.IsWorkStopped(turn.GetWorkKey()) {
			cancel()
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	active := &activeTurn{turn: turn, startTime: time.Now(), lastActivityTime: time.Now(), onRecord: onRecord}
	t.turns[turn.Edict] = append(slices.Clip(t.turns[turn.Edict]), active)
	return turnCtx, func() {
		defer cancel()
		t.mu.Lock()
		defer t.mu.Unlock()
		remaining := slices.DeleteFunc(slices.Clone(t.turns[turn.Edict]), func(other *activeTurn) bool { return other == active })
		t.turns[turn.Edict] = remaining
		if len(remaining) == 0 {
			delete(t.turns, turn.Edict)
		}
	}
}

func (t *ProgressTracker) cloneTurns() map[edict.ID][]*activeTurn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.turns)
}

func (t *ProgressTracker) notifyTurns(record *edict.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, active := range t.turns[record.ID] {
		active.onRecord(record)
	}
}

func (t *ProgressTracker) appendText(turn edict.Turn, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, active := range t.turns[turn.Edict] {
		if active.turn == turn {
			active.lastActivityTime = time.Now()
			active.text = append(active.text, text...)
			active.text = active.text[max(len(active.text)-maxLiveTextBytes, 0):]
		}
	}
}

// ListTurns returns the active turns of edict id in this process, or of all edicts if id is empty.
func (t *ProgressTracker) ListTurns(id edict.ID) (result []TurnProgress) {
	t.mu.Lock()
	defer t.mu.Unlock()
	turnsByEdict := t.turns
	if id != "" {
		turnsByEdict = map[edict.ID][]*activeTurn{id: t.turns[id]}
	}
	for _, turns := range turnsByEdict {
		for _, active := range turns {
			result = append(result, TurnProgress{active.turn.Edict, active.turn.Agent, active.turn.Stage, active.turn.Step, active.turn.Candidate, active.startTime, active.lastActivityTime, string(active.text)})
		}
	}
	return result
}

// watchTTL is how long other workers keep sending an edict's live text after a viewer last requested it.
const watchTTL = 5 * time.Second

// WorkerStatus is what a worker publishes to its fleet. Live text is included only for watched edicts.
type WorkerStatus struct {
	// WatchedEdicts lists the edicts that this worker's viewers follow.
	WatchedEdicts []edict.ID `json:"watched,omitempty"`
	// Turns lists this worker's active turns of the edicts that other workers watch.
	Turns []TurnProgress `json:"work,omitempty"`
}

// ExchangeStatus stores the statuses of the other workers, and returns this worker's.
func (t *ProgressTracker) ExchangeStatus(others []WorkerStatus) (own WorkerStatus) {
	var requestedIDs []edict.ID
	var remoteTurns []TurnProgress
	for _, status := range others {
		requestedIDs = append(requestedIDs, status.WatchedEdicts...)
		remoteTurns = append(remoteTurns, status.Turns...)
	}
	slices.Sort(requestedIDs)
	for _, id := range slices.Compact(requestedIDs) {
		own.Turns = append(own.Turns, t.ListTurns(id)...)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.watchTimes, func(_ edict.ID, requestTime time.Time) bool { return time.Since(requestTime) > watchTTL })
	t.remoteTurns = remoteTurns
	t.hasExchanged = true
	own.WatchedEdicts = slices.Sorted(maps.Keys(t.watchTimes))
	return own
}

// ListRemoteTurns returns the active turns of edict id on other workers. They publish them only after they see the edict as
// watched, so the first calls return none.
func (t *ProgressTracker) ListRemoteTurns(id edict.ID) []TurnProgress {
	t.mu.Lock()
	defer t.mu.Unlock()
	if id == "" || !t.hasExchanged {
		return nil
	}
	t.watchTimes[id] = time.Now()
	return slices.DeleteFunc(slices.Clone(t.remoteTurns), func(turn TurnProgress) bool { return turn.Edict != id })
}

// CancelHaltedActivities cancels this process's activities for edicts and candidates that another process has halted.
func (e *Engine) CancelHaltedActivities(ctx context.Context) error {
	// Turns are copied before the query, because a turn that starts later may follow a resume and must not be cancelled.
	activeTurns := e.Progress.cloneTurns()
	if len(activeTurns) == 0 {
		return nil
	}
	halted, err := e.Store.Fleet.ListHalted(ctx, slices.Collect(maps.Keys(activeTurns)))
	for _, record := range halted {
		for _, active := range activeTurns[record.ID] {
			active.onRecord(&record)
		}
	}
	return errors.Join(err, e.cancelStoppedCandidates(ctx, activeTurns))
}
