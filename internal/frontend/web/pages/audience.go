package pages

import (
	"cmp"
	"slices"

	"sansheng/agents"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// maxExchangesShown is how many of a conversation's latest exchanges a page shows.
const maxExchangesShown = 50

type audiencePage struct {
	Agents []court.AgentView
	With   court.AgentView
	Thread []exchange
}

// IsDirect reports whether this is a direct audience: with any agent but the Crown Prince, who alone may issue an edict.
func (p audiencePage) IsDirect() bool { return p.With.ID != edict.Taizi }

// exchange is a stored exchange with the current view of the edict that it issued.
type exchange struct {
	store.Exchange
	Issued *court.View
}

func loadAudience(req *pageRequest) (audiencePage, error) {
	agent, err := req.court.Agents.Get(req.ctx, cmp.Or(edict.AgentID(req.getQueryParam("to")), edict.Taizi), req.Lang)
	if err != nil {
		return audiencePage{}, err
	}
	all, err := req.court.Agents.List(req.Lang)
	if err != nil {
		return audiencePage{}, err
	}
	page := audiencePage{Agents: all, With: agent}
	history, err := req.court.Audiences.ListExchanges(req.ctx, court.ConversationRef{To: page.With.ID, Lang: req.Lang})
	for _, stored := range history[max(len(history)-maxExchangesShown, 0):] {
		e := exchange{Exchange: stored}
		if stored.Edict != "" {
			switch view, err := req.court.Records.Get(req.ctx, stored.Edict); {
			case err == nil:
				e.Issued = &view
			case !i18n.UnknownEdict.Is(err):
				return audiencePage{}, err
			}
		}
		page.Thread = append(page.Thread, e)
	}
	req.AutoRefresh = true
	return page, err
}

type debatesPage struct {
	*agents.Roster
	Debates []store.Debate
}

// IsDefaultDebater reports whether an agent takes part by default.
func (p debatesPage) IsDefaultDebater(id edict.AgentID) bool {
	return slices.Contains(court.ListDefaultOfficials(p.Roster), id)
}

func loadDebates(req *pageRequest) (debatesPage, error) {
	_, roster, err := req.court.Agents.LoadRosterForReading(req.Lang)
	if err != nil {
		return debatesPage{}, err
	}
	debates, err := req.court.Debates.List(req.ctx)
	return debatesPage{roster, debates}, err
}

type debatePage struct {
	court.DebateView
	Usage edict.Usage
	// Each of RemarkGroups holds the speeches of one round, or a single interjection or conclusion.
	RemarkGroups [][]store.Remark
}

func loadDebate(req *pageRequest) (debatePage, error) {
	view, err := req.court.Debates.Get(req.ctx, req.request.PathValue("id"))
	req.Title, req.AutoRefresh = textutil.TruncateLine(view.Topic, 100), true
	page := debatePage{DebateView: view, RemarkGroups: groupRemarks(view.Remarks)}
	for _, spending := range view.UsageBreakdown {
		court.AddUsage(&page.Usage, spending.Usage)
	}
	return page, err
}

func groupRemarks(remarks []store.Remark) (groups [][]store.Remark) {
	belongsToRound := func(r store.Remark) bool { return r.Kind == store.Speech || r.Kind == store.Absence }
	for _, remark := range remarks {
		// An interjection may occur in the middle of a round, which is still shown as one group.
		i := slices.IndexFunc(groups, func(group []store.Remark) bool {
			return belongsToRound(remark) && belongsToRound(group[0]) && group[0].Round == remark.Round
		})
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], remark)
	}
	return groups
}
