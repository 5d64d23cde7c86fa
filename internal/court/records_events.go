package court

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/store"
)

const (
	eventPollInterval = 40 * time.Millisecond
	eventBatchSize    = 500
)

// StreamEvents calls onBatch with the events of all edicts after seq, in order, until ctx is done or onBatch fails. While
// there are no events it passes an empty batch on every poll.
//
// Each subscriber polls the store independently, so a slow subscriber blocks no others and loses no events.
func (s *RecordService) StreamEvents(ctx context.Context, seq int64, onBatch func([]store.EdictEvent) error) error {
	for {
		var batch []store.EdictEvent
		latestSeq, err := s.store.GetLatestEventSeq(ctx, eventPollInterval/2)
		if err == nil && latestSeq > seq {
			batch, err = s.store.ListEventsAfter(ctx, seq, eventBatchSize)
		}
		if err == nil {
			err = onBatch(batch)
		}
		if len(batch) > 0 {
			seq = batch[len(batch)-1].Seq
		}
		if err == nil && len(batch) < eventBatchSize {
			err = sleepOrWake(ctx, nil, eventPollInterval)
		}
		if err != nil {
			return err
		}
	}
}

// GetLatestEventSeq returns the seq from which [RecordService.StreamEvents] delivers only future events.
func (s *RecordService) GetLatestEventSeq(ctx context.Context) (int64, error) {
	return s.store.GetLatestEventSeq(ctx, 0)
}

// ListActiveWork returns the workers' running activities for an edict, with the model output streamed so far.
func (s *RecordService) ListActiveWork(id edict.ID) []engine.TurnProgress {
	work := append(append([]engine.TurnProgress{}, s.progress.ListTurns(id)...), s.progress.ListRemoteTurns(id)...)
	slices.SortFunc(work, func(a, b engine.TurnProgress) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Candidate, b.Candidate), a.StartTime.Compare(b.StartTime))
	})
	return work
}

// WaitForActiveWork waits until this process runs no activity of the edict. A running shell command outlasts a pause.
func (s *RecordService) WaitForActiveWork(ctx context.Context, id edict.ID) error {
	for len(s.progress.ListTurns(id)) > 0 {
		if err := sleepOrWake(ctx, nil, minPollInterval); err != nil {
			return err
		}
	}
	return nil
}
