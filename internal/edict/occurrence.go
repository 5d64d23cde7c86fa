package edict

import "time"

// PreviousDir contains the files of the last run that was done, in a run of a schedule or an organisation.
const PreviousDir = InputsDir + "/previous"

// Occurrence dates one run of a schedule. Its times have the UTC offsets of the schedule's zone.
type Occurrence struct {
	// ScheduledAt is when the run was due, however late it started. The run's period is [PeriodStart, ScheduledAt).
	ScheduledAt time.Time `json:"scheduled"`
	PeriodStart time.Time `json:"period_start"`
	// PreviousRun is the last run that was done, and PreviousRunAt is when it was due. Both are zero if there is none.
	PreviousRun   ID        `json:"previous,omitempty"`
	PreviousRunAt time.Time `json:"previous_scheduled,omitzero"`
}

// IsZero reports whether the edict is not a run of a schedule.
func (o Occurrence) IsZero() bool { return o.ScheduledAt.IsZero() }

// WithPreviousRun returns o with previous as the last run that was done. A zero Occurrence stays zero.
func (o Occurrence) WithPreviousRun(previous Record) Occurrence {
	if o.IsZero() {
		return o
	}
	dueAt := previous.Request.Occurrence.ScheduledAt
	if dueAt.IsZero() {
		dueAt = previous.IssuedAt
	}
	o.PreviousRun, o.PreviousRunAt = previous.ID, dueAt.In(o.ScheduledAt.Location())
	return o
}

// ListVariables returns the NAME=value pairs that the run's commands and checks get in their environment.
func (o Occurrence) ListVariables() []string {
	if o.IsZero() {
		return nil
	}
	previousRunTime := ""
	if o.PreviousRun != "" {
		previousRunTime = o.PreviousRunAt.Format(time.RFC3339)
	}
	return []string{
		"SANSHENG_RUN_DATE=" + o.ScheduledAt.Format(time.DateOnly),
		"SANSHENG_PERIOD_START=" + o.PeriodStart.Format(time.RFC3339),
		"SANSHENG_PERIOD_END=" + o.ScheduledAt.Format(time.RFC3339),
		"SANSHENG_PREVIOUS_RUN_TIME=" + previousRunTime,
	}
}
