package court

import "sansheng/internal/edict"

// CandidateView is one of the parallel attempts at a step. A rework of the winner does not change it.
type CandidateView struct {
	Number int                  `json:"number"`
	State  edict.CandidateState `json:"state" enum:"running,finished,blocked,failed,stopped,unavailable"`
	edict.Runner
	// Evidence is nil if the candidate has not concluded, or a model call has failed it.
	Evidence         *edict.Score `json:"evidence,omitempty"`
	ChangedLineCount int          `json:"changed_lines"`
	IsWinner         bool         `json:"won"`
}

func newCandidateViews(step edict.Step) (views []CandidateView) {
	for _, c := range step.Candidates {
		views = append(views, CandidateView{c.Number, c.State, c.Runner, c.Score, c.ChangedLineCount, c.Number == step.Winner})
	}
	return views
}
