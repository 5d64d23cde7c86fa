package court

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/i18n"
)

// A report scans up to maxReportEndedEdicts ended edicts, and lists MaxRecentSteps ended steps for each ministry. Its text
// lists up to maxCurrentSteps current steps, and counts the rest.
const (
	maxReportEndedEdicts = 200
	MaxRecentSteps       = 5
	maxCurrentSteps      = 20
)

// ReportQuery requests a report. Lang defaults to the latest edict's language. VisibleEdicts is as in [Message].
type ReportQuery struct {
	Lang          i18n.Lang  `json:"lang,omitempty"`
	VisibleEdicts []edict.ID `json:"-"`
}

// Report is each ministry's current and recent work (六部汇报). Text is the same in Markdown.
type Report struct {
	Ministries []MinistryWork `json:"ministries"`
	Text       string         `json:"text"`
}

// MinistryWork is one ministry's part of a report.
type MinistryWork struct {
	ID   edict.AgentID `json:"id"`
	Name string        `json:"name"`
	// Current holds the running and pending steps of open edicts. Recent holds ended steps, latest first.
	Current []Assignment `json:"current"`
	Recent  []Assignment `json:"recent"`
}

// Assignment is a step, and the edict that it belongs to.
type Assignment struct {
	Edict      edict.ID    `json:"edict"`
	EdictState edict.State `json:"edict_state"`
	StepView
}

// BuildReport reads only the store, and calls no model.
func (s *OfficialService) BuildReport(ctx context.Context, query ReportQuery) (Report, error) {
	entries, err := s.records.listVisibleEdicts(ctx, query.VisibleEdicts, MaxPageSize, maxReportEndedEdicts)
	if err != nil {
		return Report{}, err
	}
	lang := query.Lang
	if len(entries) > 0 {
		lang = cmp.Or(lang, entries[0].Lang)
	}
	_, roster, err := s.agents.LoadRosterForReading(cmp.Or(lang, i18n.English))
	if err != nil {
		return Report{}, err
	}
	current, recent := map[edict.AgentID][]Assignment{}, map[edict.AgentID][]Assignment{}
	for _, entry := range entries {
		entry.ProposedSteps = nil // a draft's steps are not assigned yet
		for _, step := range newView(entry).Steps {
			switch assignment := (Assignment{entry.ID, entry.State, step}); {
			case step.State == edict.StepDone || step.State == edict.StepFailed:
				recent[step.Ministry] = append(recent[step.Ministry], assignment)
			case step.State != edict.StepSkipped && !entry.State.IsEnded():
				current[step.Ministry] = append(current[step.Ministry], assignment)
			}
		}
	}
	report := Report{Text: "# " + i18n.MinistriesReport.Format(lang) + "\n"}
	for _, id := range roster.Ministries() {
		ended := slices.SortedStableFunc(slices.Values(recent[id]), func(a, b Assignment) int { return b.EndedAt.Compare(a.EndedAt) })
		work := MinistryWork{
			ID: id, Name: roster.DisplayName(id),
			Current: append([]Assignment{}, current[id]...), Recent: append([]Assignment{}, ended[:min(len(ended), MaxRecentSteps)]...),
		}
		report.Ministries = append(report.Ministries, work)
		report.Text += work.formatMarkdown(lang)
	}
	return report, nil
}

func (w MinistryWork) formatMarkdown(lang i18n.Lang) string {
	var lines []string
	for _, assignment := range w.Current[:min(len(w.Current), maxCurrentSteps)] {
		lines = append(lines, assignment.formatLine(lang))
	}
	if omittedCount := len(w.Current) - maxCurrentSteps; omittedCount > 0 {
		lines = append(lines, i18n.AndMore.Format(lang, omittedCount))
	} else if len(w.Current) == 0 {
		lines = append(lines, i18n.MinistryIdle.Format(lang))
	}
	for _, assignment := range w.Recent {
		lines = append(lines, assignment.formatLine(lang)+" · "+assignment.EndedAt.Local().Format("01-02 15:04"))
	}
	return fmt.Sprintf("\n## %s\n\n- %s\n", documents.EscapeLiteral(w.Name, maxLabelBytes), strings.Join(lines, "\n- "))
}

func (a Assignment) formatLine(lang i18n.Lang) string {
	state := a.State.Name()
	if a.EndedAt.IsZero() && a.EdictState.IsWaiting() {
		state = a.EdictState.Name()
	}
	return fmt.Sprintf("%s · `%s` · %s", state.Format(lang), a.Edict, documents.EscapeLiteral(a.Title, maxLabelBytes))
}
