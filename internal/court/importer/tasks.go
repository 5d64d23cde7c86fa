package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

const (
	// maxNoteBytes bounds each imported event text and summary, and maxNameBytes the name of an actor or a state.
	maxNoteBytes, maxNameBytes = 16 << 10, 60
	// maxIDBytes bounds the ID in the report of a skipped row.
	maxIDBytes = 100
	// A time must be below these limits, or JSON may be unable to encode it.
	maxEpochMilliseconds, maxYear = 1e14, 9999
)

// Task is a legacy task, converted to an ended edict.
type Task struct {
	Record edict.Record
	Text   string
	Events []edict.Event
}

// Skipped is an item that was not imported, with the reason.
type Skipped struct {
	Item string
	Err  error
}

// taskRow is one entry of the tasks file.
type taskRow struct {
	ID                 string `json:"id"`
	Title              string `json:"title"`
	State              string `json:"state"`
	CurrentActivity    string `json:"now"`
	BlockReason        string `json:"block"`
	Output             string `json:"output"`
	AcceptanceCriteria string `json:"ac"`

	UpdatedAt timestamp `json:"updatedAt"`
	FlowLog   []struct {
		At     timestamp `json:"at"`
		From   string    `json:"from"`
		To     string    `json:"to"`
		Remark string    `json:"remark"`
	} `json:"flow_log"`
	Progress []struct {
		At    timestamp `json:"at"`
		Agent string    `json:"agent"`
		Text  string    `json:"text"`
	} `json:"progress_log"`
	Todos []struct {
		Title  string `json:"title"`
		Status string `json:"status"`
	} `json:"todos"`
}

// timestamp is a time in the tasks file: ISO 8601, local time, or epoch milliseconds. Any other format decodes as zero.
type timestamp struct{ time.Time }

func (ts *timestamp) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if milliseconds, err := strconv.ParseFloat(text, 64); err == nil && milliseconds > 0 && milliseconds < maxEpochMilliseconds {
		ts.Time = time.UnixMilli(int64(milliseconds)).UTC()
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil && at.Year() > 1 && at.Year() < maxYear {
			ts.Time = at.UTC()
		}
	}
	return nil
}

// parseTasks returns the edicts among the rows in data, oldest first. A row with no timestamp gets defaultTime.
func parseTasks(data []byte, defaultTime time.Time) (tasks []Task, skipped []Skipped, err error) {
	var rows []json.RawMessage
	if err := json.Unmarshal(data, &rows); err != nil {
		if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, nil, i18n.ImportBadJSON.Invalid(bytes.Count(data[:syntaxErr.Offset], []byte("\n"))+1, err)
		}
		return nil, nil, i18n.ImportNotAList.Invalid()
	}
	seenIDs := map[string]bool{}
	for i, raw := range rows {
		var row taskRow
		if err := cmp.Or(row.decode(raw), row.validate(seenIDs)); err != nil {
			skipped = append(skipped, Skipped{cmp.Or(textutil.TruncateLine(row.ID, maxIDBytes), fmt.Sprint("#", i+1)), err})
			continue
		}
		seenIDs[row.ID] = true
		tasks = append(tasks, row.toTask(defaultTime))
	}
	slices.SortStableFunc(tasks, func(a, b Task) int { return a.Record.IssuedAt.Compare(b.Record.IssuedAt) })
	return tasks, skipped, nil
}

func (r *taskRow) decode(raw []byte) error {
	err := json.Unmarshal(raw, r)
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return i18n.ImportBadField.Err(cmp.Or(strings.ToLower(typeErr.Field), "task"), typeErr.Value)
	}
	return err
}

func (r *taskRow) validate(seenIDs map[string]bool) error {
	switch {
	case strings.HasPrefix(r.ID, "OC-") || strings.HasPrefix(r.ID, "MC-"):
		return i18n.ImportNotAnEdict.Err()
	case seenIDs[r.ID]:
		return i18n.ImportRepeatedID.Err()
	}
	return cmp.Or(edict.ID(r.ID).Validate(), edict.ValidateText(r.Title))
}

func (r *taskRow) toTask(defaultTime time.Time) Task {
	lang := i18n.DetectLanguage(r.Title)
	var events []edict.Event
	addEvent := func(at timestamp, actor edict.AgentID, text string) {
		events = append(events, edict.Event{Time: cmp.Or(at.Time, r.UpdatedAt.Time, defaultTime), Kind: edict.EventNote, Actor: actor, Text: textutil.Truncate(text, maxNoteBytes)})
	}
	for _, flow := range r.FlowLog {
		addEvent(flow.At, edict.AgentID(textutil.TruncateLine(flow.From, maxNameBytes)), "→ "+i18n.WithReason.Format(lang, flow.To, flow.Remark))
	}
	for _, progress := range r.Progress {
		addEvent(progress.At, edict.AgentID(textutil.TruncateLine(progress.Agent, maxNameBytes)), progress.Text)
	}
	slices.SortStableFunc(events, func(a, b edict.Event) int { return a.Time.Compare(b.Time) })
	endedAt := cmp.Or(r.UpdatedAt.Time, defaultTime)
	issuedAt := endedAt
	if len(events) > 0 {
		issuedAt, endedAt = events[0].Time, slices.MaxFunc([]time.Time{r.UpdatedAt.Time, events[len(events)-1].Time}, time.Time.Compare)
	}
	for _, todo := range r.Todos {
		addEvent(timestamp{endedAt}, edict.Shangshu, i18n.WithReason.Format(lang, todo.Title, todo.Status))
	}

	record := edict.New(edict.ID(r.ID), r.Title, issuedAt)
	record.Request.Imported = true
	record.StateChangedAt = endedAt
	record.State = edict.Cancelled
	if r.State == "Done" {
		record.State = edict.Done
	}
	record.Reason, record.Summary = i18n.ImportedAs.Format(lang, textutil.TruncateLine(r.State, maxNameBytes)), r.formatSummary(lang)
	// The events get no sequence numbers, because numbered events count as activity in a session.
	events = append(events, edict.Event{Time: endedAt, Kind: edict.EventStateChange, Actor: edict.Emperor, To: string(record.State), Text: record.Reason})
	return Task{Record: record, Text: r.Title, Events: events}
}

func (r *taskRow) formatSummary(lang i18n.Lang) string {
	lines := []string{r.CurrentActivity}
	addLine := func(label i18n.Phrase, value string) {
		if value != "" && value != "无" && value != "-" {
			lines = append(lines, i18n.WithReason.Format(lang, label, value))
		}
	}
	addLine(i18n.DocCriteria, r.AcceptanceCriteria)
	addLine(i18n.StateBlocked, r.BlockReason)
	addLine(i18n.ColOutput, r.Output)
	return textutil.Truncate(strings.TrimSpace(strings.Join(lines, "\n")), maxNoteBytes)
}
