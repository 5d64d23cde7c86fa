package court

import (
	"context"

	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// WriteSkill has the COO write the skill agent that request.Text describes, or a new version of one. The skill is installed
// only after its tests, the CTO's review and the user's approval.
func (s *OrgService) WriteSkill(ctx context.Context, id edict.OrgID, request Request) (View, error) {
	chart, err := s.getActiveOrg(ctx, id)
	if err != nil {
		return View{}, err
	}
	if !chart.Get(edict.COO).CanWriteSkills() {
		return View{}, i18n.OrgSkillAuthorForbidden.Invalid(id.AgentID(edict.COO))
	}
	title := i18n.OrgSkillTitle.Format(chart.Lang, chart.Name())
	plan := edict.Plan{Title: title, Goal: title, Steps: []edict.Task{{ID: "skill", Ministry: id.AgentID(edict.COO), Task: title, Gate: true}}}
	if request.ID == "" {
		if request.ID, err = s.records.findUnusedID(ctx, string(id)+"-skill"); err != nil {
			return View{}, err
		}
	}
	request.Source = formatOrgSource(id, edict.PurposeSkill)
	request.Budget = request.Budget.WithDefaults(chart.Master.Budget)
	request.Files = nil
	request.completeRecord = func(record *edict.Record) error {
		return s.completeOrgRecord(ctx, record, chart, edict.PurposeSkill, prefixPaths(org.InputReferenceDir, chart.Reference), plan, plan.BuildSteps())
	}
	return s.edicts.Issue(ctx, request)
}
