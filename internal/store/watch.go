package store

import (
	"sync"

	"sansheng/internal/edict"
)

// watchers tracks the subscribers in this process to each edict's record.
type watchers struct {
	mu      sync.Mutex
	byEdict map[edict.ID]map[chan struct{}]bool

	latestEvent latestEventCache
}

// Watch returns a channel that is signalled when this process saves the edict's record. Saves by other processes are not
// signalled, so a watcher must also poll.
func (s *Store) Watch(id edict.ID) (saved <-chan struct{}, stop func()) {
	w, signal := &s.watchers, make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byEdict == nil {
		w.byEdict = map[edict.ID]map[chan struct{}]bool{}
	}
	if w.byEdict[id] == nil {
		w.byEdict[id] = map[chan struct{}]bool{}
	}
	w.byEdict[id][signal] = true
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byEdict[id], signal)
		if len(w.byEdict[id]) == 0 {
			delete(w.byEdict, id)
		}
	}
}

func (w *watchers) notify(id edict.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal := range w.byEdict[id] {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}

// Commit is the events and settled calls that one transaction added.
type Commit struct {
	Events []EdictEvent
	Calls  []SettledCall
}

// SettledCall is a call that has ended. An aborted call has neither a reply nor a FailureKind.
type SettledCall struct {
	Call
	Aborted bool
}

// SetObserver registers observer to be called after each transaction of this process that adds events or settles calls. Call
// it before the store is used.
func (s *Store) SetObserver(observer func(Commit)) { s.observer = observer }

func (s *Store) notifyObserver(commit Commit) {
	if s.observer != nil && len(commit.Events)+len(commit.Calls) > 0 {
		s.observer(commit)
	}
}
