package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"sansheng/agents"
	"sansheng/agents/org"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/tools"
	"sansheng/internal/tools/skills"
	"sansheng/internal/workspace"
)

// LoadRoster reads the roster from the home and stores it, so that later changes do not affect an approved plan.
func (e *Engine) LoadRoster(ctx context.Context, lang i18n.Lang, binding edict.OrgBinding, repoHash edict.Hash) (edict.RosterSnapshot, error) {
	var roster *agents.Roster
	settings, err := e.Settings.Reload()
	if err == nil && binding.ID != "" {
		roster, err = e.loadOrgRoster(ctx, binding)
	} else if err == nil {
		roster, err = e.loadCourtRoster(ctx, settings, lang)
	}
	if store.IsUnavailable(err) || err != nil && ctx.Err() != nil {
		return edict.RosterSnapshot{}, err // not a settings error, so the activity is retried
	}
	if err != nil {
		return edict.RosterSnapshot{Block: &edict.Block{Cause: edict.CauseSettings, Reason: i18n.SettingsUnusable.Format(lang, err), Temporary: &edict.TemporaryBlock{}}}, nil
	}
	rosterSnapshot := edict.RosterSnapshot{PermissionMatrix: roster.PermissionMatrix(), BaseURL: settings.DefaultBaseURL()}
	if roster.Programs, err = e.getPrograms(ctx); err != nil {
		rosterSnapshot.NoCommandsReason = i18n.LocalizeError(err, lang)
	}
	roster.CanRunCommands = err == nil
	roster.CanInstallPackages = roster.CanRunCommands && settings.Packages.IsEnabled()
	if roster.CanInstallPackages && slices.Contains(strings.Split(roster.Programs, ", "), "python3") {
		if roster.DocumentSkill, err = e.storeDocumentSkill(ctx); err != nil {
			return rosterSnapshot, err
		}
	}
	if roster.CanRunCommands && repoHash != "" {
		source, err := e.loadSource(ctx, repoHash)
		if err != nil {
			return rosterSnapshot, err
		}
		roster.Programs = strings.Join(append([]string{roster.Programs}, source.ListCheckTools()...), ", ")
	}
	encoded, err := json.Marshal(roster)
	if err != nil {
		return rosterSnapshot, err
	}
	rosterSnapshot.Roster = edict.HashOf(encoded)
	if !e.storedHashes.Contains(rosterSnapshot.Roster) {
		if err := e.Store.PutBlobs(ctx, encoded); err != nil {
			return rosterSnapshot, err
		}
		e.storedHashes.Add(rosterSnapshot.Roster, rosterSnapshot.Roster)
	}
	return rosterSnapshot, nil
}

// loadCourtRoster reads the court's agents, and gives each its skills and the MCP tools that it has been granted.
func (e *Engine) loadCourtRoster(ctx context.Context, settings *config.Settings, lang i18n.Lang) (*agents.Roster, error) {
	roster, err := agents.Load(settings, lang)
	if err != nil {
		return nil, err
	}
	for i := range roster.Agents {
		agent := &roster.Agents[i]
		agentSkills, err := e.skills.ListForAgent(agent.ID)
		if err != nil {
			return nil, err
		}
		for _, skill := range agentSkills {
			files, err := e.storeSkill(ctx, skill)
			if err != nil {
				return nil, err
			}
			storedSkill := agents.Skill{Name: skill.Name, Description: skill.Description, Files: files}
			if slices.Contains(agent.Tools, tools.Run) { // a skill never widens a ministry's grants
				storedSkill.Spec, _ = skill.LoadSpec() // with an invalid command the instructions still apply; "org skills" reports the error
				storedSkill.Digest = skill.Digest
				storedSkill.Author = skill.GetAuthor()
			}
			agent.Skills = append(agent.Skills, storedSkill)
		}
		if patterns := settings.Agents[agent.ID].MCP; len(patterns) > 0 {
			if agent.MCP, err = e.mcpServers.ListGrantedTools(ctx, patterns); err != nil {
				return nil, err
			}
		}
	}
	return roster, nil
}

// loadOrgRoster reads an organisation from the store, and gives each role the current versions of its granted skills.
func (e *Engine) loadOrgRoster(ctx context.Context, binding edict.OrgBinding) (*agents.Roster, error) {
	chart, err := e.orgs.GetChart(ctx, binding.ID, binding.Version)
	if err != nil {
		return nil, err
	}
	roster, err := agents.BuildOrgRoster(chart, binding.Purpose)
	if err != nil {
		return nil, err
	}
	shared, err := e.skills.ListForAgent("")
	if err != nil {
		return nil, err
	}
	if binding.Purpose != edict.PurposeRun {
		for _, skill := range shared {
			roster.Org.Skills = append(roster.Org.Skills, agents.Skill{Name: skill.Name, Description: skill.Description})
		}
	}
	if binding.Purpose == edict.PurposeFounding || binding.Purpose == edict.PurposeAlignment {
		return roster, nil
	}
	for _, id := range roster.Ministries() {
		_, member, _ := id.SplitMember()
		if roster.Get(id).Skills, err = e.storeGrantedSkills(ctx, shared, chart.Get(member).Grant); err != nil {
			return nil, err
		}
	}
	return roster, nil
}

func (e *Engine) storeGrantedSkills(ctx context.Context, shared []skills.Skill, grant org.Grant) (granted []agents.Skill, err error) {
	if err := e.orgs.ValidateGrantedSkills(shared, grant.Skills); err != nil {
		return nil, err
	}
	for _, skill := range shared {
		if !grant.HasSkill(skill.Name) {
			continue
		}
		spec, specErr := skill.LoadSpec()
		files, err := e.storeSkill(ctx, skill)
		if err := cmp.Or(specErr, err); err != nil {
			return nil, err
		}
		granted = append(granted, agents.Skill{Name: skill.Name, Description: skill.Description, Files: files, Spec: spec, Digest: skill.Digest, Author: skill.GetAuthor()})
	}
	return granted, nil
}

// storeSkill stores a skill's files as a tree, and returns the tree's hash.
func (e *Engine) storeSkill(ctx context.Context, skill skills.Skill) (edict.Hash, error) {
	return e.storeSkillFiles(ctx, skill.Digest, skill.ReadFiles)
}

// storeSkillFiles calls readFiles only if this process has not stored the files that have digest.
func (e *Engine) storeSkillFiles(ctx context.Context, digest edict.Hash, readFiles func() ([]skills.File, error)) (edict.Hash, error) {
	if hash, ok := e.storedHashes.Get(digest); ok {
		return hash, nil
	}
	files, err := readFiles()
	if err != nil {
		return "", err
	}
	hash, err := e.storeSkillTree(ctx, files)
	if err == nil {
		e.storedHashes.Add(digest, hash)
	}
	return hash, err
}

// storeSkillTree stores files as a tree, and returns the tree's hash.
func (e *Engine) storeSkillTree(ctx context.Context, files []skills.File) (edict.Hash, error) {
	tree, blobs := workspace.Tree{}, make([][]byte, len(files))
	for i, file := range files {
		entry := workspace.File{Hash: edict.HashOf(file.Data), Size: int64(len(file.Data))}
		if file.Executable {
			entry.Mode = workspace.Executable
		}
		tree[file.Path], blobs[i] = entry, file.Data
	}
	if err := e.Store.PutBlobs(ctx, blobs...); err != nil {
		return "", err
	}
	return e.Store.PutJSON(ctx, tree)
}
