package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"sansheng/agents/org"
	"sansheng/internal/court"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

const (
	maxRecentEdicts = 5
	shortHashLength = 8
)

// PrintOrgs prints a list of organisations.
func (p Printer) PrintOrgs(list court.OrgList) {
	var rows [][]string
	for _, o := range list.Orgs {
		latest := "-"
		if o.LatestEdict != nil {
			latest = string(o.LatestEdict.ID) + " " + o.LatestEdict.State.Name().Format(p.Lang)
		}
		rows = append(rows, []string{string(o.ID), o.Name, o.State.Name().Format(p.Lang), strconv.Itoa(o.Version), strconv.Itoa(o.RoleCount), latest})
	}
	p.PrintList(i18n.NoOrgs, []i18n.Phrase{i18n.ColID, i18n.ColName, i18n.ColState, i18n.OrgColVersion, i18n.OrgColRoles, i18n.ColScheduleLast}, rows)
}

// PrintOrg prints an organisation: its charter, chart, pipeline, files, memory and latest edicts.
func (p Printer) PrintOrg(view court.OrgView) {
	p.PrintLine(fmt.Sprintf("%s · %s · %s · v%d", view.ID, view.Name(), view.State.Name().Format(p.Lang), view.Version))
	p.PrintLine(view.Charter.Goal)
	var criteria, pipeline, files, notes, edicts, schedules [][]string
	for _, value := range view.Charter.Values {
		criteria = append(criteria, []string{"·", value})
	}
	for _, criterion := range view.Charter.Criteria {
		criteria = append(criteria, []string{"✓", criterion})
	}
	for _, stage := range view.Pipeline {
		outputs := strings.Join(stage.Outputs, ", ")
		if stage.Gate {
			outputs += " ✋ " + i18n.OrgGate.Format(p.Lang)
		}
		dependencies := strings.TrimSuffix("← "+i18n.JoinList(i18n.English, stage.After), "← ")
		pipeline = append(pipeline, []string{string(stage.ID), view.GetAgentName(view.ID.AgentID(stage.Role), p.Lang), dependencies, outputs})
	}
	for _, path := range view.Reference.Paths() {
		files = append(files, []string{i18n.SizeInBytes.Format(p.Lang, path, view.Reference[path].Size)})
	}
	for _, note := range view.Memory {
		notes = append(notes, []string{view.GetAgentName(note.Agent, p.Lang), note.Text})
	}
	for _, e := range view.Edicts[:min(len(view.Edicts), maxRecentEdicts)] {
		edicts = append(edicts, []string{string(e.ID), e.State.Name().Format(p.Lang), textutil.TruncateLine(e.Title, 120)})
	}
	for _, schedule := range view.Schedules {
		schedules = append(schedules, []string{schedule.Name, schedule.When, schedule.Zone})
	}
	chart := append([][]string{{i18n.OrgMaster.Format(p.Lang), string(edict.Master), ""}}, buildTreeRows(&view.Chart, string(edict.Master), "")...)
	p.printSection(i18n.OrgCharter, criteria)
	p.printSection(i18n.OrgChart, chart)
	p.printSection(i18n.OrgPipeline, pipeline)
	p.printSection(i18n.OrgReference, files)
	p.printSection(i18n.OrgMemory, notes)
	p.printSection(i18n.OrgSchedules, schedules)
	p.printSection(i18n.OrgEdicts, edicts)
	if len(view.Edicts) > 0 && view.Edicts[0].State.IsWaiting() {
		p.PrintLine("")
		p.PrintHint(view.Edicts[0])
	}
}

func (p Printer) printSection(heading i18n.Phrase, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	p.PrintLine("\n" + heading.Format(p.Lang))
	for _, line := range alignColumns(rows) {
		p.PrintLine("  " + line)
	}
}

func buildTreeRows(chart *org.Chart, creator, indent string) (rows [][]string) {
	members := chart.ListCreatedBy(creator)
	for i, member := range members {
		connector, childIndent := "├─ ", "│  "
		if i == len(members)-1 {
			connector, childIndent = "└─ ", "   "
		}
		description := textutil.TruncateLine(member.Duty, 120)
		if permissions := member.ListExtraPermissions(); member.Layer() == org.Role && len(permissions) > 0 {
			description += " [" + strings.Join(permissions, " ") + "]"
		}
		rows = append(rows, []string{indent + connector + member.Name, member.ID, description})
		if member.Layer() == org.CXO {
			rows = append(rows, buildTreeRows(chart, member.ID, indent+childIndent)...)
		}
	}
	return rows
}

// PrintVersions prints an organisation's history.
func (p Printer) PrintVersions(versions []org.Version) {
	var rows [][]string
	for _, v := range versions {
		rows = append(rows, []string{
			strconv.Itoa(v.Number), v.Time.Local().Format(time.DateTime), p.AgentName(v.Author), v.Action,
			textutil.TruncateLine(i18n.JoinList(i18n.English, v.Change.ListChangedParts()), 60), textutil.TruncateLine(v.Reason, 160),
		})
	}
	p.PrintTable([]i18n.Phrase{i18n.OrgColVersion, i18n.ColTime, i18n.OrgColAuthor, i18n.OrgColAction, i18n.OrgColChanged, i18n.ColReason}, rows)
}

// PrintOrgResult prints the version that a change created, or a review.
func (p Printer) PrintOrgResult(result registry.Result) {
	switch review := result.Review; {
	case review != nil && review.Approved:
		p.PrintPhrase(i18n.WithReason, review.To, i18n.DocApproved)
	case review != nil:
		p.PrintPhrase(i18n.WithReason, review.To, i18n.DocVetoed)
	case result.Version.Change.ListChangedParts() == nil:
		p.PrintPhrase(i18n.OrgUnchanged, result.Org, result.Version.Number)
	default:
		p.PrintPhrase(i18n.OrgNewVersion, result.Org, result.Version.Number, textutil.TruncateLine(i18n.JoinList(p.Lang, result.Version.Change.ListChangedParts()), 300))
	}
	if result.Review != nil {
		for _, objection := range result.Review.Objections {
			p.PrintLine("- " + objection)
		}
	}
}

// PrintSkillAgents prints the skill agents, with a row for each version and caller.
func (p Printer) PrintSkillAgents(list court.SkillAgentList) {
	var rows [][]string
	for _, skill := range list.Skills {
		description := skill.Description
		if skill.Err != nil {
			description = "✗ " + i18n.LocalizeError(skill.Err, p.Lang)
		}
		rows = append(rows, []string{skill.Name, string(skill.Version[:shortHashLength]), "", "", "", "", textutil.TruncateLine(description, 240)})
		for _, use := range skill.Stats {
			meanDuration := fmt.Sprintf("%.2fs", use.Seconds/float64(use.CallCount))
			rows = append(rows, []string{"", string(use.Version[:shortHashLength]), string(use.Agent), strconv.Itoa(use.CallCount), strconv.Itoa(use.FailureCount), meanDuration, use.LastError})
		}
	}
	p.PrintList(i18n.NoSkillAgents, []i18n.Phrase{i18n.ColName, i18n.OrgColVersion, i18n.OrgColCaller, i18n.ColCalls, i18n.OrgColFailures, i18n.OrgColMean}, rows)
}
