package skills

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// Author is the organisation's agent that wrote a skill.
type Author struct {
	ID edict.AgentID `json:"id"`
	// Reads lists the reference files and directories that the author could read. It is empty if the author could read all.
	Reads []string `json:"reads,omitempty"`
}

// GetOrgID returns the author's organisation, which owns the skill.
func (a Author) GetOrgID() edict.OrgID {
	id, _, _ := a.ID.SplitMember()
	return id
}

// GetAuthor returns the agent that wrote the skill, or nil if no organisation wrote it.
func (s Skill) GetAuthor() *Author {
	if s.Origin == nil {
		return nil
	}
	return s.Origin.Author
}

// Draft is a shared skill that an organisation's agent has written, and that is not installed.
type Draft struct {
	Name   string
	Author Author
	// Files is sorted by path.
	Files []File
	// BaseDigest is the installed version that the draft replaces. It is empty for a new skill.
	BaseDigest edict.Hash
}

// IsGeneratedPath reports whether the library omits the file at path, such as one in __pycache__, from a skill.
func IsGeneratedPath(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), isIgnored)
}

// Digest returns the [Skill.Digest] that the draft has once it is installed.
func (d Draft) Digest() edict.Hash { return computeDigest(d.Files) }

// GetFile returns the content of the draft's file at path, and whether the file exists.
func (d Draft) GetFile(path string) ([]byte, bool) {
	file, found := findFile(d.Files, path)
	return file.Data, found
}

// FormatDiff returns the unified diff from base to the draft's files. With a nil base, the diff has the whole source.
func (d Draft) FormatDiff(base []File) string { return compareFiles(base, d.Files).Diff }

// Validate returns an error if the draft has a reserved name, or if the library could not load it.
func (d Draft) Validate() error {
	builtin, err := LoadDocumentSkill()
	if err != nil {
		return err
	}
	// The tool of a skill named "stats" would have the name of the built-in tool skill_stats.
	if !namePattern.MatchString(d.Name) || isIgnored(d.Name) || d.Name == builtin.Name || d.Name == "stats" {
		return i18n.OrgSkillBadName.Invalid(d.Name)
	}
	source, found := d.GetFile(ManifestFile)
	if !found {
		return i18n.SkillNoManifest.Invalid(d.Name)
	}
	m, err := parseManifest(source)
	if err == nil && m.description == "" {
		return i18n.SkillNoDescription.Invalid()
	}
	return err
}

// FindOwnedSkill returns the shared skill called name, or the zero Skill if there is none. It fails if the skill is not an
// unedited one that the organisation orgID wrote.
func (l *Library) FindOwnedSkill(orgID edict.OrgID, name string) (Skill, error) {
	var skill Skill
	err := l.modifyDirectory(l.home.Path("skills"), func() (err error) { // waits for a replacement, or recovers from one that crashed
		skill, err = l.loadOwnedSkill(orgID, name)
		return err
	})
	return skill, err
}

// loadOwnedSkill is FindOwnedSkill within [Library.modifyDirectory].
func (l *Library) loadOwnedSkill(orgID edict.OrgID, name string) (Skill, error) {
	dir := l.home.Path("skills", name)
	if !exists(dir) {
		return Skill{}, nil
	}
	skill := l.loadSkill("", dir)
	if author := skill.GetAuthor(); skill.Err != nil || skill.Edited || author == nil || author.GetOrgID() != orgID {
		return Skill{}, i18n.OrgSkillNotOwned.Invalid(name, orgID)
	}
	return skill, nil
}

// InstallDrafts installs drafts as shared skills, or none if any is rejected. It skips a draft that is already installed, so
// a call can be repeated after a crash.
func (l *Library) InstallDrafts(drafts []Draft) error {
	for _, draft := range drafts {
		if err := draft.Validate(); err != nil {
			return err
		}
	}
	skillsDir := l.home.Path("skills")
	return l.modifyDirectory(skillsDir, func() error {
		var pending []Draft
		for _, draft := range drafts {
			switch installed, err := l.loadOwnedSkill(draft.Author.GetOrgID(), draft.Name); {
			case err != nil:
				return err
			case installed.Digest == draft.BaseDigest:
				pending = append(pending, draft)
			case installed.Digest != draft.Digest():
				return i18n.OrgSkillBaseChanged.Invalid(draft.Name)
			}
		}
		for _, draft := range pending {
			origin := Origin{
				Source: "org:" + string(draft.Author.GetOrgID()), Author: &draft.Author, Digest: draft.Digest(), InstalledAt: time.Now().UTC().Truncate(time.Second),
			}
			if err := replaceSkill(filepath.Join(skillsDir, draft.Name), draft.Files, origin); err != nil {
				return err
			}
		}
		return nil
	})
}
