package skills

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// DefaultImportSource is the source to import when the user names none.
const DefaultImportSource = "https://github.com/anthropics/skills"

// AddRequest holds the parameters of [Library.Add].
type AddRequest struct {
	// Source is a directory, a SKILL.md or zip as a file or URL, a page on GitHub, or a git repository as
	// ADDRESS#REF:DIRECTORY.
	Source string
	// Name and Description replace the skill's own. If the source has several skills, Name chooses one.
	Name, Description string
	// Agent is empty for a shared skill. The caller must check that the agent exists.
	Agent edict.AgentID
}

// SkippedSkill is a skill that an import did not install.
type SkippedSkill struct {
	Name  string        `json:"name"`
	Agent edict.AgentID `json:"agent,omitempty"`
	// AlreadyInstalled is set if the skill is installed with the same files, which is not a failure.
	AlreadyInstalled bool `json:"present,omitempty"`
	// Reason is the English text of Err, which can be localized.
	Reason string `json:"reason"`
	Err    error  `json:"-"`
}

// Add installs a skill and pins its digest. It never replaces an installed skill; adding an identical skill is not an error.
func (l *Library) Add(ctx context.Context, request AddRequest) (Skill, error) {
	if _, err := l.getSkillsDir(request.Agent); err != nil {
		return Skill{}, err
	}
	fetched, err := fetchSource(ctx, request.Source)
	if err != nil {
		return Skill{}, err
	}
	defer fetched.close()
	found, err := fetched.selectCandidate(request.Name)
	if err != nil {
		return Skill{}, err
	}
	files, origin, err := fetched.readSkill(found.dir, request.Description)
	if err != nil {
		return Skill{}, err
	}
	skill, err := l.install(request.Agent, cmp.Or(request.Name, found.name), files, origin)
	if i18n.SkillPresent.Is(err) {
		err = nil
	}
	return skill, err
}

// Import installs every skill of source for each of agents, or as shared if agents is empty. It does not modify installed
// skills, and continues after an invalid one.
func (l *Library) Import(ctx context.Context, source string, agents []edict.AgentID) (added []Skill, skipped []SkippedSkill, err error) {
	if len(agents) == 0 {
		agents = []edict.AgentID{""}
	}
	for _, agent := range agents {
		if _, err := l.getSkillsDir(agent); err != nil {
			return nil, nil, err
		}
	}
	fetched, err := fetchSource(ctx, cmp.Or(source, DefaultImportSource))
	if err != nil {
		return nil, nil, err
	}
	defer fetched.close()
	candidates, err := fetched.listCandidates()
	for _, found := range candidates {
		if err := ctx.Err(); err != nil {
			return added, skipped, err
		}
		files, origin, readErr := fetched.readSkill(found.dir, "")
		for _, agent := range agents {
			skill, installErr := Skill{}, readErr
			if installErr == nil {
				skill, installErr = l.install(agent, found.name, files, origin)
			}
			if installErr == nil {
				added = append(added, skill)
			} else {
				skipped = append(skipped, SkippedSkill{found.name, agent, i18n.SkillPresent.Is(installErr), installErr.Error(), installErr})
			}
		}
	}
	return added, skipped, err
}

func (l *Library) install(agent edict.AgentID, name string, files []File, origin Origin) (skill Skill, err error) {
	if !namePattern.MatchString(name) || isIgnored(name) {
		return Skill{}, i18n.SkillBadName.Invalid(name)
	}
	skillsDir, err := l.getSkillsDir(agent)
	if err != nil {
		return Skill{}, err
	}
	dir := filepath.Join(skillsDir, name)
	err = l.modifyDirectory(skillsDir, func() error {
		if exists(dir) {
			skill = l.loadSkill(agent, dir)
			if skill.Digest == origin.Digest && (origin.Description == "" || origin.Description == skill.Description) {
				return i18n.SkillPresent.Err()
			}
			return i18n.SkillNameTaken.Invalid(dir)
		}
		if err := replaceSkill(dir, files, origin); err != nil {
			return err
		}
		skill = l.loadSkill(agent, dir)
		return skill.Err
	})
	return skill, err
}

// Remove deletes an unmodified installed skill. A skill that was written or edited locally may be the only copy, so the user
// must delete it manually.
func (l *Library) Remove(agent edict.AgentID, name string) error {
	skill, err := l.findSkill(agent, name)
	if err != nil {
		return err
	}
	skillsDir := filepath.Dir(skill.Dir)
	return l.modifyDirectory(skillsDir, func() error {
		if skill := l.loadSkill(agent, skill.Dir); skill.Origin == nil || skill.Edited {
			return i18n.SkillOnlyCopy.Invalid(skill.Dir)
		}
		return os.Rename(skill.Dir, filepath.Join(skillsDir, stagingDirName))
	})
}

func (l *Library) findSkill(agent edict.AgentID, name string) (Skill, error) {
	skills, err := l.loadSkills(agent)
	if err != nil {
		return Skill{}, err
	}
	if i := slices.IndexFunc(skills, func(s Skill) bool { return s.Name == name }); i >= 0 {
		return skills[i], nil
	}
	skillsDir, _ := l.getSkillsDir(agent) // loadSkills has validated agent
	return Skill{}, i18n.SkillUnknown.Invalid(name, skillsDir)
}

// readSkill reads and validates the skill in dir, and returns its files and an Origin that pins them.
func (src *fetchedSource) readSkill(dir, description string) ([]File, Origin, error) {
	files, err := readFiles(src.tree, dir)
	if err != nil {
		return nil, Origin{}, err
	}
	file, found := findFile(files, ManifestFile)
	if !found {
		return nil, Origin{}, i18n.SkillNoManifest.Invalid(src.source)
	}
	origin := Origin{
		Source: src.source, Commit: src.commit, Digest: computeDigest(files), InstalledAt: time.Now().UTC().Truncate(time.Second),
		Description: textutil.TruncateLine(description, maxDescriptionBytes),
	}
	if dir != src.baseDir {
		origin.Path = dir
	}
	m, err := parseManifest(file.Data)
	if err == nil && m.description == "" && origin.Description == "" {
		err = i18n.SkillNoDescription.Invalid()
	}
	return files, origin, err
}
