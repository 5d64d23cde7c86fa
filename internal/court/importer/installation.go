// Package importer reads an installation of cft0808/edict, and changes nothing in it.
//
//	installation, err := importer.Read(dir)
//	for _, task := range installation.Tasks { ... }
package importer

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// Size limits on the files that are read into memory.
const (
	maxTasksFileBytes = 512 << 20
	maxPersonaBytes   = 1 << 20
)

// Installation is the importable content of an installation.
type Installation struct {
	Tasks    []Task
	Personas []Persona
	Skills   []Skill
	Skipped  []Skipped
}

// Persona is an agent's SOUL.md.
type Persona struct {
	Agent edict.AgentID
	Text  []byte
}

// Skill is the directory of one skill. Agent is empty for a shared skill.
type Skill struct {
	Agent edict.AgentID
	Dir   string
}

// Read reads dir, which is the project directory, its data directory, or the OpenClaw home that holds its agents'
// workspaces.
func Read(dir string) (*Installation, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.ReadDir(dir)
	}
	if err != nil {
		return nil, i18n.ImportUnreadable.Invalid(err)
	}
	installation, dataDir := &Installation{}, filepath.Join(dir, "data")
	if _, err := os.Stat(filepath.Join(dir, TasksFile)); err == nil {
		dataDir = dir
	}
	hasTasks, err := installation.readTasks(filepath.Join(dataDir, TasksFile))
	if err != nil {
		return nil, err
	}
	installation.readWorkspace("", dir)
	// A workspace takes precedence over the project directory, because that is where users edit a persona.
	installation.readListedWorkspaces(filepath.Join(dataDir, "agent_config.json"))
	for _, pattern := range []string{"workspace-*", "agents/*"} {
		matches, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
		for _, match := range matches {
			installation.readWorkspace(edict.AgentID(strings.TrimPrefix(filepath.Base(match), "workspace-")), filepath.Join(dir, match))
		}
	}
	if !hasTasks && installation.Personas == nil && installation.Skills == nil {
		return nil, i18n.ImportFoundNothing.Invalid(dir)
	}
	if !hasTasks {
		installation.Skipped = append(installation.Skipped, Skipped{filepath.Join(dataDir, TasksFile), i18n.ImportAbsent.Err()})
	}
	return installation, nil
}

// TasksFile is the name of the file that holds the task history.
const TasksFile = "tasks_source.json"

// readFile returns a nil FileInfo if path does not exist.
func readFile(path string, limit int64) ([]byte, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case os.IsPermission(err):
		return nil, nil, i18n.ImportUnreadable.Invalid(err)
	case err != nil || !info.Mode().IsRegular():
		return nil, nil, nil
	case info.Size() > limit:
		return nil, info, i18n.ImportTooBig.Invalid(path, limit>>20)
	}
	data, err := config.ReadText(path)
	return data, info, err
}

func (installation *Installation) readTasks(path string) (found bool, err error) {
	data, info, err := readFile(path, maxTasksFileBytes)
	if err != nil || info == nil {
		return false, err
	}
	installation.Tasks, installation.Skipped, err = parseTasks(data, info.ModTime().UTC())
	if err != nil {
		return false, i18n.BadSettings.Invalid(path, err)
	}
	return true, nil
}

// readListedWorkspaces reads the agent workspaces listed in the file at path.
func (installation *Installation) readListedWorkspaces(path string) {
	var list struct {
		Agents []struct {
			ID        edict.AgentID `json:"id"`
			Workspace string        `json:"workspace"`
		} `json:"agents"`
	}
	data, info, err := readFile(path, maxPersonaBytes)
	if err == nil && info != nil {
		err = json.Unmarshal(data, &list)
	}
	if err != nil {
		installation.Skipped = append(installation.Skipped, Skipped{path, err})
	}
	for _, agent := range list.Agents {
		if _, err := os.Stat(agent.Workspace); err != nil || !filepath.IsAbs(agent.Workspace) {
			installation.Skipped = append(installation.Skipped, Skipped{cmp.Or(agent.Workspace, string(agent.ID)), i18n.ImportAbsent.Err()})
		} else if agent.ID != "" {
			installation.readWorkspace(agent.ID, agent.Workspace)
		}
	}
}

func (installation *Installation) readWorkspace(agent edict.AgentID, dir string) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return
	}
	if agent != "" && edict.ID(agent).Validate() != nil {
		installation.Skipped = append(installation.Skipped, Skipped{dir, i18n.BadID.Invalid(agent)})
		return
	}
	manifests, _ := fs.Glob(os.DirFS(dir), "skills/*/SKILL.md") // the pattern is valid
	for _, manifest := range manifests {
		if skill := (Skill{agent, filepath.Join(dir, filepath.Dir(manifest))}); !slices.Contains(installation.Skills, skill) {
			installation.Skills = append(installation.Skills, skill)
		}
	}
	for _, name := range []string{"SOUL.md", "soul.md"} {
		if agent == "" || slices.ContainsFunc(installation.Personas, func(p Persona) bool { return p.Agent == agent }) {
			return
		}
		if text, _, err := readFile(filepath.Join(dir, name), maxPersonaBytes); err != nil {
			installation.Skipped = append(installation.Skipped, Skipped{filepath.Join(dir, name), err})
		} else if len(text) > 0 {
			installation.Personas = append(installation.Personas, Persona{agent, text})
		}
	}
}
