package skills

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Library is the skills in a home directory. It scans the directories on each call, so an edit needs no restart, and rereads
// a skill only when a file's size or modification time has changed.
type Library struct {
	home config.Home

	mu    sync.Mutex
	cache map[string]cacheEntry
}

// cacheEntry is the result of the last read of a skill's files.
type cacheEntry struct {
	files       []fileMetadata
	description string
	digest      edict.Hash
}

// MinStableAge exceeds the timestamp resolution of any file system. A newer file could change again without a new
// modification time.
const MinStableAge = 3 * time.Second

// Open returns a library without reading any file.
func Open(home config.Home) *Library { return &Library{home: home, cache: map[string]cacheEntry{}} }

// List returns every skill, including invalid ones: the shared skills first, then each agent's, sorted by name.
func (l *Library) List() ([]Skill, error) {
	skills, err := l.loadSkills("")
	if err != nil {
		return nil, err
	}
	agents, err := readDir(l.home.Path("agents"))
	if err != nil {
		return nil, err
	}
	for _, entry := range agents {
		if !agentPattern.MatchString(entry.Name()) || entry.Type().IsRegular() {
			continue
		}
		agentSkills, err := l.loadSkills(edict.AgentID(entry.Name()))
		if err != nil {
			return nil, err
		}
		skills = append(skills, agentSkills...)
	}
	return skills, nil
}

// ListForAgent returns the valid skills that agent can use, sorted by name. Its own skills override shared ones.
func (l *Library) ListForAgent(agent edict.AgentID) ([]Skill, error) {
	var skills []Skill
	for _, owner := range slices.Compact([]edict.AgentID{agent, ""}) {
		ownerSkills, err := l.loadSkills(owner)
		if err != nil {
			return nil, err
		}
		skills = append(skills, ownerSkills...)
	}
	skills = slices.DeleteFunc(skills, func(s Skill) bool { return s.Err != nil })
	slices.SortStableFunc(skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(skills, func(a, b Skill) bool { return a.Name == b.Name }), nil
}

var agentPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// getSkillsDir returns the directory of agent's skills, or of the shared skills if agent is empty.
func (l *Library) getSkillsDir(agent edict.AgentID) (string, error) {
	switch {
	case agent == "":
		return l.home.Path("skills"), nil
	case !agentPattern.MatchString(string(agent)):
		return "", i18n.BadAgentID.Invalid(agent)
	}
	return l.home.Path("agents", string(agent), "skills"), nil
}

func (l *Library) loadSkills(agent edict.AgentID) ([]Skill, error) {
	skillsDir, err := l.getSkillsDir(agent)
	if err != nil {
		return nil, err
	}
	entries, err := readDir(skillsDir)
	if slices.ContainsFunc(entries, isBackup) {
		// A backup means that replaceSkill is between its two renames, or crashed there. modifyDirectory waits or recovers.
		err = l.modifyDirectory(skillsDir, func() (err error) {
			entries, err = readDir(skillsDir)
			return err
		})
	}
	var skills []Skill
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && !isIgnored(name) && !entry.Type().IsRegular() {
			skills = append(skills, l.loadSkill(agent, filepath.Join(skillsDir, name)))
		}
	}
	return skills, err
}

func readDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

func (l *Library) loadSkill(agent edict.AgentID, dir string) Skill {
	s := Skill{Name: filepath.Base(dir), Agent: agent, Dir: dir}
	s.Err = l.loadMetadata(&s)
	if s.Err != nil {
		s.ErrorMessage = s.Err.Error()
	}
	s.Edited = s.Origin != nil && s.Origin.Digest != s.Digest
	return s
}

func (l *Library) loadMetadata(s *Skill) error {
	originPath := filepath.Join(s.Dir, originFile)
	data, err := config.ReadText(originPath)
	if err != nil {
		return err
	}
	if data != nil && json.Unmarshal(data, &s.Origin) != nil {
		s.Origin = nil
		return i18n.SkillBadOrigin.Invalid(originPath)
	}
	cached, err := l.readCached(*s)
	s.Digest, s.Description = cached.digest, cached.description
	if s.Origin != nil {
		s.Description = cmp.Or(s.Origin.Description, s.Description)
	}
	switch {
	case err != nil:
		return err
	case s.Description == "":
		return i18n.SkillNoDescription.Invalid()
	case textutil.TruncateLine(s.Name, len(s.Name)) != s.Name:
		return i18n.SkillBadName.Invalid(s.Name)
	}
	return nil
}

func (l *Library) readCached(s Skill) (cacheEntry, error) {
	list, err := scanSkill(os.DirFS(s.Dir), ".")
	if err != nil {
		return cacheEntry{}, err
	}
	if !slices.ContainsFunc(list, func(f fileMetadata) bool { return isManifest(f.path) }) {
		return cacheEntry{}, i18n.SkillNoManifest.Invalid(s.Dir)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if cached := l.cache[s.Dir]; slices.Equal(cached.files, list) {
		return cached, nil
	}
	isStable := !slices.ContainsFunc(list, func(f fileMetadata) bool { return time.Since(f.modTime).Abs() < MinStableAge })
	files, err := s.ReadFiles()
	if err != nil {
		return cacheEntry{}, err
	}
	file, _ := findFile(files, ManifestFile)
	m, err := parseManifest(file.Data)
	entry := cacheEntry{list, m.description, computeDigest(files)}
	if err == nil && isStable {
		l.cache[s.Dir] = entry
	}
	return entry, err
}
