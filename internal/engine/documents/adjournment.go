package documents

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// Limits on the details of one edict in the report.
const (
	maxTitleBytes         = 200
	maxSummaryBytes       = 300
	maxReasonBytes        = 500
	maxRulingRequestBytes = 1000
)

// AdjournmentData is the input of an adjournment report.
type AdjournmentData struct {
	edict.AdjournmentInput
	ClosedAt time.Time
	// Edicts is sorted newest first. PausedOrderCounts has the order count of each edict that the adjournment paused.
	Edicts            []store.Entry
	PausedOrderCounts map[edict.ID]int
	Closures          []edict.Closure
}

// RenderAdjournment returns the adjournment report (退朝奏报).
func RenderAdjournment(data AdjournmentData) string {
	p := &page{Snapshot: &snapshot.Snapshot{Record: edict.Record{Lang: data.Lang}}} // the report belongs to no single edict
	r := &adjournmentReport{AdjournmentData: data, page: p, firstByState: map[edict.State]edict.ID{}}
	for _, entry := range slices.Backward(data.Edicts) {
		r.addEntry(entry)
	}
	p.writeHeading(2, i18n.AdjournTitle, data.Session)
	p.writeHeading(3, i18n.AdjournSummary)
	if len(data.Edicts) == 0 {
		p.writeParagraph(p.Localize(i18n.AdjournNoEdicts))
	} else {
		p.writeParagraph(r.formatSummary())
		r.writeSection(i18n.AdjournDone, r.done...)
		r.writeSection(i18n.AdjournRemaining, slices.Concat(r.blocked, r.remaining)...)
		r.writeSection(i18n.AdjournRulings, slices.Concat(r.rulings, r.unreviewed)...)
		r.writeSection(i18n.AdjournOfficials, r.listAgentStatuses()...)
	}
	r.writeSection(i18n.AdjournAdvice, r.listAdvice()...)
	return fmt.Sprintf("%s---\n\n%s · %s\n", p.body.String(), r.formatAgentName(edict.Taizi), formatTimestamp(data.ClosedAt))
}

// adjournmentReport holds a session's edicts, grouped by report section.
type adjournmentReport struct {
	AdjournmentData
	page *page

	done, blocked, remaining, rulings, unreviewed  []string
	inProgressCount, pendingCount, unfinishedCount int
	// firstByState is the first edict in each state, which the advice cites.
	firstByState map[edict.State]edict.ID
	pausedCount  int
}

func (r *adjournmentReport) addEntry(entry store.Entry) {
	formatDetail := func(text string, limit int) string { return escapeInline(textutil.TruncateLine(text, limit)) }
	formatItem := func(detail string) string {
		return r.page.Localize(i18n.WithReason, formatCode(string(entry.ID))+" "+formatDetail(entry.Title, maxTitleBytes), detail)
	}
	state := r.page.Localize(entry.State.Name())
	stateWithReason := state + " · " + formatDetail(entry.Reason, maxReasonBytes)
	isPausedByAdjournment := entry.State == edict.Paused && entry.IsPausedByAdjournment(r.PausedOrderCounts[entry.ID])
	switch {
	case entry.State == edict.Done:
		r.done = append(r.done, formatItem(strings.TrimSuffix(state+" · "+formatDetail(entry.Summary, maxSummaryBytes), " · ")))
	case entry.State == edict.Blocked:
		r.blocked = append(r.blocked, "**⚠ "+state+"** "+formatItem(formatDetail(entry.Reason, maxReasonBytes)))
	case entry.State == edict.AwaitingRuling:
		r.pendingCount++
		r.rulings = append(r.rulings, formatItem(formatDetail(entry.Reason, maxRulingRequestBytes)))
	case isPausedByAdjournment:
		r.inProgressCount++
		r.pausedCount++
		r.remaining = append(r.remaining, formatItem(r.page.Localize(i18n.AdjournParkedAt, entry.ResumeState.Name())))
	case entry.State.IsWorking():
		r.inProgressCount++
		r.remaining = append(r.remaining, formatItem(state))
	case entry.State.IsEnded():
		r.unfinishedCount++
		r.remaining = append(r.remaining, formatItem(stateWithReason))
	default:
		r.pendingCount++
		r.remaining = append(r.remaining, formatItem(stateWithReason))
	}
	switch entry.PlanApproval {
	case edict.FastTrack:
		r.unreviewed = append(r.unreviewed, formatItem(r.page.Localize(i18n.AdjournFastTrack)))
	case edict.Overruled:
		r.unreviewed = append(r.unreviewed, formatItem(r.page.Localize(i18n.DocOverruled)))
	}
	if !isPausedByAdjournment && r.firstByState[entry.State] == "" {
		r.firstByState[entry.State] = entry.ID
	}
}

func (r *adjournmentReport) writeSection(title i18n.Phrase, items ...string) {
	if len(items) == 0 {
		items = []string{r.page.Localize(i18n.AdjournNothing)}
	}
	r.page.writeSection(3, title, items...)
}

func (r *adjournmentReport) formatSummary() string {
	return r.page.Localize(i18n.AdjournCounts, len(r.Edicts), len(r.done), r.inProgressCount, len(r.blocked), r.pendingCount, r.unfinishedCount)
}

func (r *adjournmentReport) formatAgentName(id edict.AgentID) string {
	if name, known := r.Names[id]; known {
		return escapeInline(name)
	}
	return escapeInline(string(id))
}

func (r *adjournmentReport) listAgentStatuses() (items []string) {
	for _, closure := range r.Closures {
		var states []string
		if closure.Unreachable {
			states = append(states, r.page.Localize(i18n.ClosureUnreachable, r.formatAgentName(closure.RequestedBy)))
		}
		if closure.TimedOut != nil {
			states = append(states, r.page.Localize(i18n.ClosureTimedOut, r.formatIDs(closure.TimedOut)))
		}
		for _, command := range closure.Uninterrupted {
			states = append(states, r.page.Localize(i18n.ClosureDeclined, formatCode(string(command.Edict)), formatCode(command.Description)))
		}
		if states == nil {
			states = append(states, r.page.Localize(i18n.ClosureClosed))
		}
		if closure.Paused != nil {
			states = append(states, r.page.Localize(i18n.ClosureParked, r.formatIDs(closure.Paused)))
		}
		items = append(items, r.page.Localize(i18n.WithReason, r.formatAgentName(closure.Agent), i18n.JoinClauses(r.Lang, states)))
	}
	return items
}

func (r *adjournmentReport) formatIDs(ids []edict.ID) string {
	return r.page.formatCodeList(formatEach(ids, func(id edict.ID) string { return string(id) }))
}

func (r *adjournmentReport) listAdvice() (items []string) {
	for _, state := range []edict.State{edict.AwaitingRuling, edict.Blocked, edict.Paused, edict.Incomplete} {
		if id := r.firstByState[state]; id != "" {
			items = append(items, r.page.Localize(adviceByState[state], id))
		}
	}
	if slices.ContainsFunc(r.Closures, func(c edict.Closure) bool { return len(r.Edicts) > 0 && (c.TimedOut != nil || c.Unreachable) }) {
		items = append(items, r.page.Localize(i18n.AdviseUnconfirmed))
	}
	if slices.ContainsFunc(r.Closures, func(c edict.Closure) bool { return c.Uninterrupted != nil }) {
		items = append(items, r.page.Localize(i18n.AdviseDeclined))
	}
	if r.pausedCount > 0 {
		items = append(items, r.page.Localize(i18n.AdviseParked))
	}
	return items
}

var adviceByState = map[edict.State]i18n.Phrase{
	edict.AwaitingRuling: i18n.AdviseRuling, edict.Blocked: i18n.AdviseBlocked,
	edict.Paused: i18n.AdvisePaused, edict.Incomplete: i18n.AdviseIncomplete,
}
