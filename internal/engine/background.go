package engine

import (
	"context"
	"sync"

	"sansheng/internal/edict"
)

// backgroundTasks runs work whose result an edict will need later, such as the checks on its original files. The edict
// repeats the work itself if the result is missing, so a task may be stopped at any time. The zero value is ready to use.
type backgroundTasks struct {
	mu        sync.Mutex
	running   map[*backgroundTask]struct{}
	isStopped bool
}

type backgroundTask struct {
	edictID edict.ID
	cancel  context.CancelFunc
	done    chan struct{}
}

// start calls run in a new goroutine, with a context that stop cancels. After stopAll it returns false instead.
func (b *backgroundTasks) start(id edict.ID, run func(context.Context)) (isStarted bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isStopped {
		return false
	}
	if b.running == nil {
		b.running = map[*backgroundTask]struct{}{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	task := &backgroundTask{edictID: id, cancel: cancel, done: make(chan struct{})}
	b.running[task] = struct{}{}
	go func() {
		defer close(task.done)
		defer cancel()
		run(ctx)
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.running, task)
	}()
	return true
}

// stop cancels the tasks of edict id, and waits for them.
func (b *backgroundTasks) stop(id edict.ID) {
	b.stopMatching(func(task *backgroundTask) bool { return task.edictID == id })
}

// stopAll cancels every task, waits for them, and makes later calls of start do nothing.
func (b *backgroundTasks) stopAll() {
	b.mu.Lock()
	b.isStopped = true
	b.mu.Unlock()
	b.stopMatching(func(*backgroundTask) bool { return true })
}

func (b *backgroundTasks) stopMatching(matches func(*backgroundTask) bool) {
	var stopped []*backgroundTask
	b.mu.Lock()
	for task := range b.running {
		if matches(task) {
			task.cancel()
			stopped = append(stopped, task)
		}
	}
	b.mu.Unlock()
	for _, task := range stopped {
		<-task.done
	}
}
