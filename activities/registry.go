package activities

import (
	"context"
	"encoding/json"

	"sansheng/agents/org"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/tools/skills"
)

// orgRegistry adapts the court's registry, which the engine must not import, to [engine.OrgRegistry].
type orgRegistry struct{ registry.Registry }

func (r orgRegistry) CallMethod(ctx context.Context, caller engine.OrgCaller, id edict.OrgID, method org.Method, params json.RawMessage) (*org.Version, *org.ReviewRecord, error) {
	result, err := r.Call(ctx, registry.Caller(caller), id, method, params)
	return result.Version, result.Review, err
}

func (r orgRegistry) CommitAmendment(ctx context.Context, caller engine.OrgCaller, amendment engine.OrgAmendment) (org.Version, error) {
	return r.Commit(ctx, registry.Caller(caller), registry.Amendment{
		Org: amendment.Org, Action: amendment.Action, Reason: amendment.Reason, Edit: amendment.Edit, Skills: amendment.Skills,
	})
}

func (r orgRegistry) ReviewSkill(ctx context.Context, caller engine.OrgCaller, id edict.OrgID, name, document string) (org.ReviewRecord, error) {
	return r.Registry.ReviewSkill(ctx, registry.Caller(caller), id, name, document)
}

func (orgRegistry) ValidateGrantedSkills(shared []skills.Skill, granted []string) error {
	return registry.ValidateGrantedSkills(shared, granted)
}
