package skills

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// maxDiffFileBytes is the largest file whose lines are shown in a diff.
const maxDiffFileBytes = MaxManifestBytes

// UpdateResult describes the differences between a skill's previous and current files.
type UpdateResult struct {
	Skill   Skill    `json:"skill"`
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
	Changed []string `json:"changed,omitempty"`
	// Diff is a unified diff, safe to print.
	Diff string `json:"diff,omitempty"`
	// BackupDir holds the previous files, if they had local edits.
	BackupDir string `json:"kept,omitempty"`
}

// IsEmpty reports whether nothing changed.
func (u UpdateResult) IsEmpty() bool { return len(u.Added)+len(u.Removed)+len(u.Changed) == 0 }

// Update fetches a skill from its source again. If the source still matches the pinned digest, nothing changes and local
// edits remain. Otherwise its files replace the skill's, and an edited copy is backed up.
func (l *Library) Update(ctx context.Context, agent edict.AgentID, name string) (update UpdateResult, err error) {
	skill, err := l.findSkill(agent, name)
	if err != nil {
		return UpdateResult{}, err
	}
	if skill.Origin == nil {
		return UpdateResult{}, i18n.SkillNoOrigin.Invalid(skill.Dir)
	}
	if author := skill.GetAuthor(); author != nil {
		return UpdateResult{}, i18n.OrgSkillNoSource.Invalid(name, author.ID)
	}
	fetched, err := fetchSource(ctx, skill.Origin.Source)
	if err != nil {
		return UpdateResult{}, err
	}
	defer fetched.close()
	dir, err := fetched.locateSkill(skill.Origin.Path, name)
	if err != nil {
		return UpdateResult{}, err
	}
	files, origin, err := fetched.readSkill(dir, skill.Origin.Description)
	if err != nil {
		return UpdateResult{}, err
	}
	if origin.Digest == skill.Origin.Digest {
		return UpdateResult{Skill: skill}, nil
	}
	err = l.modifyDirectory(filepath.Dir(skill.Dir), func() error {
		previousFiles, err := skill.ReadFiles()
		if err != nil {
			return err
		}
		update = compareFiles(previousFiles, files)
		if computeDigest(previousFiles) != skill.Origin.Digest {
			update.BackupDir, err = l.backUpFiles(name, previousFiles)
			if err != nil {
				return err
			}
		}
		err = replaceSkill(skill.Dir, files, origin)
		update.Skill = l.loadSkill(agent, skill.Dir)
		return err
	})
	return update, err
}

func (l *Library) backUpFiles(name string, files []File) (string, error) {
	backupRoot := l.home.Path("skills-edited")
	if err := os.MkdirAll(backupRoot, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(backupRoot, name+"-")
	for i := 0; err == nil && i < len(files); i++ {
		err = writeFile(dir, files[i])
	}
	return dir, err
}

func compareFiles(before, after []File) (result UpdateResult) {
	var diff strings.Builder
	for _, old := range before {
		if _, stillExists := findFile(after, old.Path); !stillExists {
			result.Removed = append(result.Removed, old.Path)
			diff.WriteString(formatUnifiedDiff("a/"+old.Path, "/dev/null", old.Data, nil))
		}
	}
	for _, file := range after {
		switch old, existed := findFile(before, file.Path); {
		case !existed:
			result.Added = append(result.Added, file.Path)
			diff.WriteString(formatUnifiedDiff("/dev/null", "b/"+file.Path, nil, file.Data))
		case !bytes.Equal(old.Data, file.Data):
			result.Changed = append(result.Changed, file.Path)
			diff.WriteString(formatUnifiedDiff("a/"+old.Path, "b/"+file.Path, old.Data, file.Data))
		}
	}
	result.Diff = textutil.StripControl(diff.String())
	return result
}

func formatUnifiedDiff(from, to string, before, after []byte) string {
	isDiffable := func(data []byte) bool {
		return len(data) <= maxDiffFileBytes && utf8.Valid(data) && !bytes.Contains(data, []byte{0})
	}
	var lines string
	if isDiffable(before) && isDiffable(after) {
		lines = udiff.Unified(from, to, string(before), string(after))
	}
	return cmp.Or(lines, fmt.Sprintf("Files %s and %s differ\n", from, to))
}
