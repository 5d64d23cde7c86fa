package pages

import (
	"maps"
	"slices"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/store"
	"sansheng/internal/tools/skills"
)

// official is an agent with the statistics that its row or page shows.
type official struct {
	court.Official
	Chart usageChart
	// TokenPercent is the agent's token count as a percentage of the highest count of any agent.
	TokenPercent int
}

// RejectionRate is the percentage of the agent's work that was vetoed or returned for rework.
func (o official) RejectionRate() int { return 100 * o.RejectedCount / max(o.ReviewedCount, 1) }

// CanAddress reports whether the agent is permitted to assign work to the agent with the given id.
func (o official) CanAddress(id edict.AgentID) bool { return slices.Contains(o.AllowedRecipients, id) }

// usageChart is a bar chart of tokens per day.
type usageChart struct {
	Days      []dayBar
	MaxTokens int
}

// dayBar is one day's bar. Its position and size are percentages of the chart's size.
type dayBar struct {
	edict.Usage
	Date                     string
	Left, Width, Top, Height float64
}

func buildUsageChart(days []edict.Usage) (c usageChart) {
	for _, usage := range days {
		c.MaxTokens = max(c.MaxTokens, usage.Tokens())
	}
	const minBarHeight, barWidthRatio = 2, 0.7
	slotWidth := 100 / float64(len(days))
	for i, usage := range days {
		height := max(100*float64(usage.Tokens())/float64(max(c.MaxTokens, 1)), minBarHeight)
		date := time.Now().AddDate(0, 0, i+1-len(days)).Format("01-02")
		c.Days = append(c.Days, dayBar{usage, date, slotWidth * (float64(i) + (1-barWidthRatio)/2), slotWidth * barWidthRatio, 100 - height, height})
	}
	return c
}

type officialsPage struct {
	Officials []official
	Usage     edict.Usage
	Chart     usageChart
	Changes   []store.ModelChange
}

func loadOfficials(req *pageRequest) (page officialsPage, err error) {
	req.AutoRefresh = true
	all, err := req.court.Officials.List(req.ctx, req.Lang)
	if err != nil {
		return page, err
	}
	days, maxTokens := make([]edict.Usage, court.UsageDayCount), 1
	for _, o := range all {
		maxTokens = max(maxTokens, o.Usage.Tokens())
		court.AddUsage(&page.Usage, o.Usage)
		for i := range days {
			court.AddUsage(&days[i], o.DailyUsage[i])
		}
	}
	for _, o := range all {
		page.Officials = append(page.Officials, official{o, buildUsageChart(o.DailyUsage), 100 * o.Usage.Tokens() / maxTokens})
	}
	page.Chart = buildUsageChart(days)
	page.Changes, err = req.court.Agents.ListModelChanges(req.ctx)
	return page, err
}

type officialPage struct {
	official
	Providers []string
	Changes   []store.ModelChange
	Library   []skills.Skill
	court.Memory
}

func loadOfficial(req *pageRequest) (officialPage, error) {
	agent, err := req.court.Agents.Get(req.ctx, edict.AgentID(req.request.PathValue("id")), req.Lang)
	if err != nil {
		return officialPage{}, err
	}
	all, err := loadOfficials(req)
	if err != nil {
		return officialPage{}, err
	}
	settings, err := req.court.Settings.ReloadForReading()
	if err != nil {
		return officialPage{}, err
	}
	page := officialPage{Changes: slices.DeleteFunc(all.Changes, func(c store.ModelChange) bool { return c.Agent != agent.ID })}
	if i := slices.IndexFunc(all.Officials, func(o official) bool { return o.ID == agent.ID }); i >= 0 {
		page.official = all.Officials[i]
	}
	req.Title, page.AgentView = agent.Name, agent
	page.Providers = append(slices.Collect(maps.Keys(settings.Providers)), config.DefaultProvider)
	slices.Sort(page.Providers)
	page.Providers = slices.Compact(page.Providers)
	page.Memory, err = req.court.Memory.Get(req.ctx, agent.ID, req.Lang)
	if err != nil {
		return officialPage{}, err
	}
	page.Library, err = req.court.Skills.List(agent.ID, false)
	return page, err
}

type skillsPage struct {
	Skills []skills.Skill
	Agents []court.AgentView
}

func loadSkills(req *pageRequest) (skillsPage, error) {
	agents, err := req.court.Agents.List(req.Lang)
	if err != nil {
		return skillsPage{}, err
	}
	all, err := req.court.Skills.List("", false)
	return skillsPage{all, agents}, err
}

func loadSkill(req *pageRequest) (court.SkillText, error) {
	req.Title = req.request.PathValue("name")
	return req.court.Skills.Get(edict.AgentID(req.getQueryParam("agent")), req.Title)
}
