package agents

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/support/strictyaml"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
)

// Organisation is the information about an organisation that its agents' prompts include.
type Organisation struct {
	Purpose edict.Purpose `json:"purpose"`
	Charter org.Charter   `json:"charter"`
	// Budget is the Master's budget, which the edict was issued with.
	Budget edict.Budget `json:"budget,omitzero"`
	// Design is the text of org.yaml, and Skills lists the grantable skills. Both are empty for PurposeRun.
	Design string  `json:"design,omitempty"`
	Skills []Skill `json:"skills,omitempty"`
}

// maxDesignBytes limits a large organisation's chart in a prompt.
const maxDesignBytes = 48 << 10

var readOnlyTools = []string{"list_files", "read_file", "search"}

// BuildOrgRoster returns the roster of one of an organisation's edicts. It has only the roles that the pipeline uses, so
// that unused ones cost nothing.
func BuildOrgRoster(chart *org.Chart, purpose edict.Purpose) (*Roster, error) {
	persona, err := fs.ReadFile(builtInFS, path.Join("personas", string(edict.Master), listPersonaFileNames(chart.Lang)[0]))
	if err != nil {
		return nil, err
	}
	toAgentID, roster := chart.ID.AgentID, &Roster{Lang: chart.Lang, Org: &Organisation{Purpose: purpose, Charter: chart.Charter, Budget: chart.Master.Budget}}
	roster.Agents = []Agent{{
		ID: edict.Master, Name: i18n.OrgMaster.Format(chart.Lang), Duty: i18n.OrgMasterDuty.Format(chart.Lang), Persona: strings.TrimSpace(string(persona)),
		Tools: readOnlyTools, AllowedRecipients: []edict.AgentID{toAgentID(edict.CEO), toAgentID(edict.COO)}, MaxTurns: officeMaxTurns,
	}}
	leaders := []edict.AgentID{edict.Master, toAgentID(edict.CEO), toAgentID(edict.CTO), toAgentID(edict.COO)}
	activeAgents := slices.Clone(leaders)
	for _, member := range chart.Members {
		agent := Agent{
			ID: toAgentID(member.ID), Name: member.Name, Duty: member.Duty, Budget: member.Budget,
			Persona: strings.TrimSpace(i18n.OrgPersonaIntro.Format(chart.Lang, member.Name, chart.Name(), member.Duty) + "\n" + member.Persona),
		}
		switch {
		case member.Layer() == org.CXO:
			agent.Tools = filterGranted(member.Tools, readOnlyTools)
			agent.AllowedRecipients = leaders
			agent.MaxTurns = officeMaxTurns
		case purpose == edict.PurposeRun && slices.ContainsFunc(chart.Pipeline, func(s org.Stage) bool { return s.Role == member.ID }):
			agent.Ministry = true
			agent.Tools = member.Tools
			agent.CanWriteSkills = member.CanWriteSkills()
			agent.AllowedRecipients = []edict.AgentID{toAgentID(edict.COO)}
			agent.MaxTurns = ministryMaxTurns
			activeAgents = append(activeAgents, agent.ID)
		default:
			continue
		}
		roster.Agents = append(roster.Agents, agent)
	}
	if coo := roster.Get(toAgentID(edict.COO)); coo != nil {
		coo.AllowedRecipients = activeAgents
	}
	if purpose == edict.PurposeRun {
		return roster, nil
	}
	roster.grantMethods(chart)
	design, err := strictyaml.Encode(chart.Design)
	roster.Org.Design = textutil.Truncate(string(design), maxDesignBytes)
	return roster, err
}

// grantMethods grants the org methods to the agents that modify the organisation. In a run no agent has them.
func (r *Roster) grantMethods(chart *org.Chart) {
	master := r.Get(edict.Master)
	if r.Org.Purpose == edict.PurposeAlignment {
		master.Ministry = true
		master.Methods = org.EditMethods
		master.Tools = append(slices.Clip(master.Tools), tools.SkillStats)
		return
	}
	coo := r.Get(chart.ID.AgentID(edict.COO))
	if coo != nil {
		coo.Ministry = true
		coo.CanWriteSkills = chart.Get(edict.COO).CanWriteSkills()
		coo.MaxTurns = ministryMaxTurns
	}
	if r.Org.Purpose == edict.PurposeSkill {
		coo.Tools = chart.Get(edict.COO).Tools // an active organisation has a COO
		return
	}
	master.Methods = []org.Method{org.AgentCreate, org.AgentUpdate, org.AgentRetire}
	if ceo := r.Get(chart.ID.AgentID(edict.CEO)); ceo != nil {
		ceo.Methods = []org.Method{org.CXOReview}
	}
	if coo != nil {
		coo.Methods = org.Methods
		coo.Tools = filterGranted(chart.Get(edict.COO).Tools, tools.FileToolNames)
	}
}

func filterGranted(granted, requested []string) []string {
	return slices.DeleteFunc(slices.Clone(requested), func(tool string) bool { return !slices.Contains(granted, tool) })
}

type charterReply struct {
	Name     lenientString `json:"name"`
	Goal     lenientString `json:"goal"`
	Values   lenientList   `json:"values"`
	Criteria lenientList   `json:"criteria"`
	Question lenientString `json:"question,omitempty" jsonschema:"Only with an empty goal."`
}

// ParseCharter returns the charter or the question in the Master's reply. An error is worded for the model.
func ParseCharter(text string) (charter org.Charter, question string, err error) {
	reply, err := llm.Extract(text, func(r *charterReply) error {
		if isQuestion := r.Question != "" && r.Goal == ""; !isQuestion && (r.Name == "" || r.Goal == "" || len(r.Criteria) == 0) {
			return errors.New(`a charter needs "name", "goal" and "criteria"`)
		}
		return nil
	})
	if reply.Goal == "" {
		return charter, textutil.Truncate(string(reply.Question), maxQuestionBytes), err
	}
	return org.Charter{Name: textutil.TruncateLine(string(reply.Name), org.MaxNameBytes), Goal: string(reply.Goal), Values: reply.Values, Criteria: reply.Criteria}, "", err
}

type strategyFields struct {
	Title        lenientString `json:"title"`
	Background   lenientString `json:"background"`
	Goal         lenientString `json:"goal"`
	Constraints  lenientList   `json:"constraints"`
	Criteria     lenientList   `json:"criteria"`
	Organisation lenientString `json:"organisation"`
}

type strategyReply struct {
	strategyFields
	Organization lenientString `json:"organization"`
}

// ParseStrategy returns the CEO's reply as a plan. The plan's only step is fixed, so that no reply can omit the gate at
// which the user approves the organisation.
func ParseStrategy(text string, coo edict.AgentID) (edict.Plan, error) {
	reply, err := llm.Extract(text, func(r *strategyReply) error {
		if cmp.Or(r.Organisation, r.Organization) == "" || len(text) > edict.MaxPlanBytes {
			return errors.New(`"organisation" must tell the COO, in a few paragraphs, what roles and pipeline to set up`)
		}
		return nil
	})
	return edict.Plan{
		Title: string(reply.Title), Background: string(reply.Background), Goal: string(reply.Goal), Constraints: reply.Constraints, Criteria: reply.Criteria,
		Steps: []edict.Task{{
			ID: "organisation", Ministry: coo, Task: string(cmp.Or(reply.Organisation, reply.Organization)), Outputs: []string{org.DefinitionFile}, Gate: true,
		}},
	}, err
}
