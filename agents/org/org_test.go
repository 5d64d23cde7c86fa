package org_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/agents/org"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/strictyaml"
	"sansheng/internal/workspace"
)

type object = map[string]any

// history is an organisation as the registry stores it: only its versions.
type history struct{ versions []org.Version }

func (h *history) replay() *org.Chart { return org.Replay("studio", h.versions) }

func (h *history) edit(edit func(*org.Chart) error) (*org.Chart, error) {
	before := h.replay()
	next, err := before.WithEdit(edit)
	if err != nil {
		return nil, err
	}
	stored, _ := json.Marshal(org.Version{Number: len(h.versions) + 1, Change: org.Diff(before, next)})
	h.versions = append(h.versions, org.Version{})
	return next, json.Unmarshal(stored, &h.versions[len(h.versions)-1])
}

func (h *history) call(caller edict.AgentID, method org.Method, params object) (*org.Chart, error) {
	params["reason"] = "a test"
	if method == org.AgentCreate {
		params["name"], params["duty"] = "name", "duty"
	}
	encoded, _ := json.Marshal(params)
	request, err := org.Parse(method, encoded)
	if err != nil {
		return nil, err
	}
	return h.edit(func(c *org.Chart) error { return c.Apply(request.(org.Edit), caller) })
}

func newTestOrg(t require.TestingT) *history {
	h := &history{}
	_, err := h.edit(func(c *org.Chart) error {
		c.State, c.Lang, c.Charter.Goal, c.Master = org.Founding, i18n.English, "a goal", org.NewFullGrant(edict.Budget{Calls: 50})
		return nil
	})
	require.NoError(t, err)
	for _, id := range org.Executives {
		_, err := h.call(edict.Master, org.AgentCreate, object{"id": id})
		require.NoError(t, err)
	}
	for _, id := range []string{"a", "b"} {
		_, err := h.call("studio.coo", org.AgentCreate, object{"id": id})
		require.NoError(t, err)
	}
	return h
}

var (
	idGenerator     = rapid.SampledFrom([]string{"a", "b", "c", "cmo", "coo", "cto", "master", "MASTER", "studio.master", "emperor"})
	callerGenerator = rapid.SampledFrom([]edict.AgentID{edict.Emperor, edict.Master, "studio.coo", "studio.coo", "studio.cmo", "studio.a", "other.coo", "studio.master", "studio.emperor", "coo"})
	stageGenerator  = rapid.SampledFrom([]string{"s1", "s2", "s3"})
)

func drawCall(t *rapid.T) (org.Method, object) {
	method, params := rapid.SampledFrom(org.EditMethods).Draw(t, "method"), object{}
	setOptional := func(name string, value any) {
		if rapid.Bool().Draw(t, "with "+name) {
			params[name] = value
		}
	}
	if method == org.PipelineSet {
		var stages []object
		for _, id := range rapid.SliceOfNDistinct(stageGenerator, 1, 3, rapid.ID).Draw(t, "stages") {
			role := rapid.SampledFrom([]string{"a", "a", "a", "b", "b", "c", "coo"}).Draw(t, "role")
			stages = append(stages, object{"id": id, "role": role, "task": "work", "after": rapid.SliceOfN(stageGenerator, 0, 1).Draw(t, "after")})
		}
		return method, object{"stages": stages}
	}
	params["id"] = idGenerator.Draw(t, "id")
	if method == org.AgentRetire {
		return method, params
	}
	setOptional("tools", rapid.SliceOfN(rapid.SampledFrom([]string{"read_file", "run", "fetch"}), 0, 3).Draw(t, "tools"))
	setOptional("skills", rapid.SliceOfN(rapid.SampledFrom([]string{"x", "y", "*"}), 0, 2).Draw(t, "skills"))
	setOptional("budget", object{"calls": rapid.SampledFrom([]int{0, 5, 50, 60}).Draw(t, "calls"), "tokens": rapid.SampledFrom([]int{0, 10, 20}).Draw(t, "tokens")})
	if method == org.AgentCreate && rapid.Bool().Draw(t, "with position") {
		setOptional("creator", idGenerator.Draw(t, "creator"))
		setOptional("layer", rapid.SampledFrom([]string{"cxo", "role", "master"}).Draw(t, "layer"))
	}
	return method, params
}

// requireInvariants checks the rules independently of the package's own validation.
func requireInvariants(t *rapid.T, c *org.Chart) {
	for _, m := range c.Members {
		require.NotContains(t, []string{"master", "emperor"}, m.ID)
		limit := c.Master
		if m.Creator != "master" {
			require.Equal(t, "master", c.Get(m.Creator).Creator, "%s is more than two layers down", m.ID)
			limit = c.Get(m.Creator).Grant
		}
		require.Subset(t, limit.Tools, m.Tools, m.ID)
		if !slices.Contains(limit.Skills, "*") {
			require.Subset(t, append([]string{}, limit.Skills...), m.Skills, m.ID)
		}
		for _, caps := range [][2]int{{m.Budget.Calls, limit.Budget.Calls}, {m.Budget.Tokens, limit.Budget.Tokens}} {
			require.True(t, caps[1] == 0 || caps[0] > 0 && caps[0] <= caps[1], "%s has %+v under %+v", m.ID, m.Budget, limit.Budget)
		}
	}
	done := map[edict.StepID]bool{}
	for range c.Pipeline {
		for _, stage := range c.Pipeline {
			require.NotEqual(t, "master", c.Get(stage.Role).Creator)
			if !slices.ContainsFunc(stage.After, func(id edict.StepID) bool { return !done[id] }) {
				done[stage.ID] = true
			}
		}
	}
	require.Len(t, done, len(c.Pipeline), "the pipeline has a cycle")
}

func drawSkillProposal(t *rapid.T) edict.SkillProposal {
	authorGenerator := rapid.OneOf(callerGenerator, rapid.SampledFrom([]edict.AgentID{"studio.coo", "studio.cto", "studio.a", "studio.b"}))
	granteeGenerator := rapid.OneOf(rapid.SampledFrom([]string{"a", "b"}), idGenerator)
	return edict.SkillProposal{
		Name: rapid.SampledFrom([]string{"x", "y", "z", "*"}).Draw(t, "skill"), Author: authorGenerator.Draw(t, "author"),
		Grantees: rapid.SliceOfN(granteeGenerator, 0, 2).Draw(t, "grantees"), BaseDigest: rapid.SampledFrom([]edict.Hash{"", "installed"}).Draw(t, "base"),
	}
}

// requireSkillWithinAuthorRights checks an accepted proposal independently of the package's rules, and reports whether it
// changed a grant. requireInvariants checks that no grantee exceeds its creator.
func requireSkillWithinAuthorRights(t *rapid.T, before, after *org.Chart, proposal edict.SkillProposal) bool {
	orgID, authorID, _ := proposal.Author.SplitMember()
	author := before.Get(authorID)
	require.Equal(t, before.ID, orgID)
	require.True(t, authorID == "coo" || author.Creator != "master", "%s is neither the COO nor a role", authorID)
	require.Contains(t, author.Tools, "run")
	limit := author.Skills
	if proposal.BaseDigest == "" && authorID != "coo" {
		limit = before.Get(author.Creator).Skills
	}
	require.NotEqual(t, "*", proposal.Name)
	require.True(t, slices.Contains(limit, "*") || slices.Contains(limit, proposal.Name), "%s is not in %v", proposal.Name, limit)
	change := org.Diff(before, after)
	require.Len(t, change.ListChangedParts(), len(change.Members), "the proposal changed more than grants")
	for _, member := range change.Members {
		require.Contains(t, []string{member.ID, member.Creator}, authorID, "it changed %s", member.ID)
		expected := *before.Get(member.ID)
		expected.Skills = append(slices.Clone(expected.Skills), proposal.Name)
		require.Equal(t, expected, member)
	}
	return len(change.Members) > 0
}

func TestRandomEditsPreserveInvariants(t *testing.T) {
	successCounts, skillGrantCount := map[org.Method]int{}, 0
	rapid.Check(t, func(t *rapid.T) {
		h := newTestOrg(t)
		t.Repeat(map[string]func(*rapid.T){
			"call": func(t *rapid.T) {
				before, caller := h.replay(), callerGenerator.Draw(t, "caller")
				method, params := drawCall(t)
				next, err := h.call(caller, method, params)
				if err != nil {
					require.True(t, i18n.IsInvalid(err), err)
					return
				}
				successCounts[method]++
				require.Empty(t, org.Diff(next, h.replay()).ListChangedParts(), "replaying the versions gives a different chart")
				if change := org.Diff(before, next); caller != edict.Emperor {
					require.Nil(t, change.Master)
					for _, m := range change.Members {
						allowedCallers := []edict.AgentID{before.ID.AgentID(m.Creator), edict.Master}
						if before.Get(m.ID) == nil {
							allowedCallers = allowedCallers[:1]
						}
						require.Contains(t, allowedCallers, caller, "it changed %s", m.ID)
					}
				}
			},
			"propose skill": func(t *rapid.T) {
				before, proposal := h.replay(), drawSkillProposal(t)
				next, err := h.edit(func(c *org.Chart) error { return c.ApplySkillProposal(proposal) })
				if err != nil {
					require.True(t, i18n.IsInvalid(err), err)
					return
				}
				if requireSkillWithinAuthorRights(t, before, next, proposal) {
					skillGrantCount++
				}
			},
			"roll back": func(t *rapid.T) {
				earlier := org.Replay("studio", h.versions[:rapid.IntRange(6, len(h.versions)).Draw(t, "version")])
				_, err := h.edit(func(c *org.Chart) error { c.Restore(earlier); return nil })
				require.NoError(t, err)
				require.Empty(t, org.Diff(earlier, h.replay()).ListChangedParts())
			},
			"": func(t *rapid.T) { requireInvariants(t, h.replay()) },
		})
	})
	require.Len(t, successCounts, len(org.EditMethods), "a method never succeeded, so it is untested")
	require.Positive(t, skillGrantCount, "no skill proposal granted a skill, so grants are untested")
}

func TestMethodsRejectInvalidCalls(t *testing.T) {
	newStage := func(id, role string, after ...string) object {
		return object{"id": id, "role": role, "task": "work", "after": after}
	}
	for name, c := range map[string]struct {
		caller      edict.AgentID
		method      org.Method
		params      object
		expectedErr i18n.Code
	}{
		"role as creator":            {"studio.a", org.AgentCreate, object{"id": "c"}, i18n.OrgBadCreator},
		"Master creates a role":      {edict.Master, org.AgentCreate, object{"id": "c", "layer": "role"}, i18n.OrgBadCreator},
		"creator is not the caller":  {"studio.coo", org.AgentCreate, object{"id": "c", "creator": "master"}, i18n.OrgNotCreator},
		"duplicate Master":           {edict.Emperor, org.AgentCreate, object{"id": "Master"}, i18n.OrgOneMaster},
		"budget above the creator's": {"studio.coo", org.AgentUpdate, object{"id": "a", "budget": object{"calls": 51}}, i18n.OrgGrantsExceedCreator},
		"role of another creator":    {"studio.cto", org.AgentRetire, object{"id": "a"}, i18n.OrgNotCreator},
		"retired executive":          {edict.Emperor, org.AgentRetire, object{"id": "cto"}, i18n.OrgNeedsExecutive},
		"unknown parameter":          {edict.Emperor, org.AgentRetire, object{"id": "a", "from": "coo"}, i18n.OrgBadParams},
		"pipeline set by the CEO":    {"studio.ceo", org.PipelineSet, object{"stages": []object{newStage("s", "a")}}, i18n.OrgPipelineForbidden},
		"pipeline cycle":             {"studio.coo", org.PipelineSet, object{"stages": []object{newStage("s", "a", "t"), newStage("t", "b", "s")}}, i18n.OrgBadPipeline},
	} {
		_, err := newTestOrg(t).call(c.caller, c.method, c.params)
		require.True(t, c.expectedErr.Is(err), "%s: %v", name, err)
	}
}

func TestAgentEditLimits(t *testing.T) {
	h := newTestOrg(t)
	var err error
	for n := 0; err == nil; n++ {
		_, err = h.call("studio.coo", org.AgentCreate, object{"id": fmt.Sprint("r", n)})
	}
	require.True(t, i18n.OrgRoleLimit.Is(err), err)
	require.Equal(t, org.MaxRolesByAgents, h.replay().CountRoles())

	_, err = h.call("studio.coo", org.PipelineSet, object{"stages": []object{{"id": "s", "role": "a", "task": "work"}}})
	require.NoError(t, err)
	_, err = h.edit(func(c *org.Chart) error { c.State = org.Active; return nil })
	require.NoError(t, err)
	_, err = h.call("studio.coo", org.AgentRetire, object{"id": "b"})
	require.True(t, i18n.OrgOnlyUser.Is(err), err)

	proposals := []org.Proposal{{Method: org.AgentUpdate, Params: []byte(`{"id": "master", "budget": {"calls": 500}, "reason": "more"}`)}}
	_, err = h.edit(func(c *org.Chart) error { return c.ApplyProposals(proposals) })
	require.True(t, i18n.OrgNotCreator.Is(err), err)
}

func TestPrepareReviewIgnoresFromAsCaller(t *testing.T) {
	chart, review := newTestOrg(t).replay(), &org.Review{From: "CEO", To: "CTO"}
	record, err := chart.PrepareReview(review, edict.Emperor)
	require.NoError(t, err)
	require.Equal(t, edict.Emperor, record.Caller)
	_, err = chart.PrepareReview(review, "studio.coo")
	require.True(t, i18n.OrgSenderMismatch.Is(err), err)
}

func TestDesignYAMLRoundTrip(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune(" \n\t#:-|>&*'\"1e.y剧"))))
	rapid.Check(t, func(t *rapid.T) {
		design := org.Design{Intent: text.Draw(t, "intent"), Members: []org.Member{{Persona: text.Draw(t, "persona")}}}
		file, err := strictyaml.Encode(design)
		require.NoError(t, err)
		var decoded org.Design
		require.NoError(t, strictyaml.Decode(file, &decoded))
		require.Equal(t, design, decoded)
	})
}

func FuzzParse(f *testing.F) {
	f.Add(0, `{"id": "c", "name": "n", "duty": "d", "budget": {"calls": 1e3}, "reason": "r"}`)
	f.Add(3, `{"stages": [{"id": "s", "role": "a", "task": "t", "outputs": ["../x"]}], "reason": "r"}`)
	f.Fuzz(func(t *testing.T, method int, params string) {
		request, err := org.Parse(org.EditMethods[uint(method)%4], []byte(params))
		if err == nil {
			_, err = newTestOrg(t).edit(func(c *org.Chart) error { return c.Apply(request.(org.Edit), edict.Emperor) })
		}
		require.True(t, err == nil || i18n.IsInvalid(err), err)
	})
}

func TestApplyDefaultGrantsKeepsExplicitGrants(t *testing.T) {
	chart := &org.Chart{Design: org.Design{Master: org.Grant{Budget: edict.Budget{Calls: 50}}, Members: []org.Member{
		{ID: "writer", Creator: "coo"},
		{ID: "coo", Creator: "master", Grant: org.Grant{Tools: []string{"read_file", "run"}}},
		{ID: "cto", Creator: "master"},
	}}}

	chart.ApplyDefaultGrants()

	require.Equal(t, org.NewFullGrant(edict.Budget{Calls: 50}), chart.Get("cto").Grant)
	require.Equal(t, []string{"read_file", "run"}, chart.Get("coo").Tools)
	require.Equal(t, org.Grant{Tools: []string{"read_file"}, Budget: edict.Budget{Calls: 50}}, chart.Get("writer").Grant)
}

func TestSummarizeShowsExtraPermissionsAndGates(t *testing.T) {
	h := newTestOrg(t)
	_, err := h.call(edict.Emperor, org.AgentUpdate, object{"id": "a", "name": "Writer", "tools": []string{"read_file", "run"}, "skills": []string{"runtime"}})
	require.NoError(t, err)
	chart, err := h.call(edict.Emperor, org.PipelineSet, object{"stages": []object{{"id": "story", "role": "a", "task": "work", "gate": true}}})
	require.NoError(t, err)

	require.Contains(t, chart.Summarize(), "Writer [run skill:runtime]")
	require.Contains(t, chart.Summarize(), "story (Writer) ✋")
	require.Equal(t, "Writer", chart.GetAgentName("studio.a", i18n.English))
}

func TestValidateRejectsInvalidCharts(t *testing.T) {
	file := workspace.File{Hash: "hash"}
	for name, test := range map[string]struct {
		edit        func(*org.Chart)
		expectedErr i18n.Code
	}{
		"unknown language":   {func(c *org.Chart) { c.Lang = "fr" }, i18n.OrgBadLang},
		"unknown tool":       {func(c *org.Chart) { c.Master.Tools = []string{"shell"} }, i18n.UnknownTool},
		"no goal":            {func(c *org.Chart) { c.Charter.Goal = " " }, i18n.OrgFieldEmpty},
		"no pipeline":        {func(c *org.Chart) { c.Pipeline = nil }, i18n.OrgNeedsPipeline},
		"missing executive":  {func(c *org.Chart) { c.Get("cto").ID = "cfo" }, i18n.OrgNeedsExecutive},
		"missing reference":  {func(c *org.Chart) { c.Pipeline[0].Reads = []string{"style.md"} }, i18n.OrgUnknownStageReference},
		"parent in path":     {func(c *org.Chart) { c.Reference["../a"] = file }, i18n.OrgBadFileName},
		"file and directory": {func(c *org.Chart) { c.Reference = workspace.Tree{"a": file, "a/b": file} }, i18n.OrgBadFileName},
		"oversized file":     {func(c *org.Chart) { c.Reference["a"] = workspace.File{Size: org.MaxReferenceBytes + 1} }, i18n.OrgFieldTooLong},
	} {
		chart := newTestOrg(t).replay()
		chart.State = org.Active
		chart.Pipeline = []org.Stage{{ID: "story", Role: "a", Task: "work"}}
		require.NoError(t, chart.Validate())
		test.edit(chart)
		require.True(t, test.expectedErr.Is(chart.Validate()), "%s: %v", name, chart.Validate())
	}
}

func TestToolSchemaIsAcceptedByStrictProviders(t *testing.T) {
	for _, method := range org.Methods {
		require.NotContains(t, method.ToolName(), ".")
		require.NotEmpty(t, method.Description())
		require.NotRegexp(t, `"org"|additionalProperties|"type":\[`, string(method.ToolSchema()))
	}
}

func TestApplyProposalsEditsChart(t *testing.T) {
	proposal := org.Proposal{Method: org.AgentRetire, Params: []byte(`{"id": "b", "reason": "unused"}`)}

	chart, err := newTestOrg(t).edit(func(c *org.Chart) error { return c.ApplyProposals([]org.Proposal{proposal}) })

	require.NoError(t, err)
	require.Nil(t, chart.Get("b"))
	require.Equal(t, "agent.retire b: unused", proposal.Summarize())
}
