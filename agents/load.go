package agents

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
)

// Limits on an agent. The settings can override the turn limits.
const (
	MaxPersonaBytes  = 64 << 10
	maxDutyBytes     = 200
	ministryMaxTurns = 60
	officeMaxTurns   = 12
)

var idPattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,63}$`)

// rosterEntry is an agent in roster.yaml.
type rosterEntry struct {
	ID                edict.AgentID   `yaml:"id"`
	Ministry          bool            `yaml:"ministry"`
	Name              i18n.Phrase     `yaml:"name"`
	Duty              i18n.Phrase     `yaml:"duty"`
	Tools             []string        `yaml:"tools"`
	AllowedRecipients []edict.AgentID `yaml:"may_address"`
}

var loadRosterEntries = sync.OnceValue(func() (entries []rosterEntry) {
	source, err := builtInFS.ReadFile("roster.yaml")
	if err := cmp.Or(err, yaml.UnmarshalWithOptions(source, &entries, yaml.Strict())); err != nil {
		panic(err)
	}
	return entries
})

// LoadBuiltIn returns the court without the user's personas and settings.
func LoadBuiltIn(lang i18n.Lang) (*Roster, error) {
	roster := &Roster{Lang: lang}
	for _, e := range loadRosterEntries() {
		persona, err := fs.ReadFile(builtInFS, path.Join("personas", string(e.ID), listPersonaFileNames(lang)[0]))
		if err != nil {
			return nil, err
		}
		roster.Agents = append(roster.Agents, Agent{
			ID: e.ID, Name: e.Name.Format(lang), Duty: e.Duty.Format(lang), Ministry: e.Ministry, Persona: strings.TrimSpace(string(persona)),
			Tools: e.Tools, AllowedRecipients: e.AllowedRecipients,
		})
	}
	return roster, nil
}

// Load returns the built-in court with the overrides from the user's home.
func Load(settings *config.Settings, lang i18n.Lang) (*Roster, error) {
	roster, err := LoadBuiltIn(lang)
	if err != nil {
		return nil, err
	}
	if err := roster.readPersonas(settings.Home); err != nil {
		return nil, err
	}
	if err := roster.validateOverrides(settings); err != nil {
		return nil, err
	}
	roster.Agents = slices.DeleteFunc(roster.Agents, func(a Agent) bool { return settings.Agents[a.ID].Remove })
	if len(roster.Ministries()) == 0 {
		return nil, settings.LocateError(i18n.NoMinistries.Invalid(), "agents")
	}
	for i := range roster.Agents {
		roster.applyOverrides(&roster.Agents[i], settings.Agents[roster.Agents[i].ID])
	}
	return roster, nil
}

// listPersonaFileNames returns the file names that a persona may have, in order of preference.
func listPersonaFileNames(lang i18n.Lang) []string {
	if lang == i18n.Chinese {
		return []string{"SOUL.zh.md", "SOUL.md"}
	}
	return []string{"SOUL.md"}
}

// readPersonas overrides built-in personas, and adds a ministry for each other persona.
func (r *Roster) readPersonas(home config.Home) error {
	dirs, err := os.ReadDir(home.Path("agents"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return i18n.BadSettings.Invalid(home.Path("agents"), err)
	}
	for _, dir := range dirs {
		id := edict.AgentID(dir.Name())
		fileNames := listPersonaFileNames(r.Lang)
		if r.Get(id) == nil {
			fileNames = append(fileNames, "SOUL.zh.md") // a new ministry must exist in both languages
		}
		persona, err := readPersona(home.Path("agents", dir.Name()), fileNames)
		switch agent := r.Get(id); {
		case err != nil:
			return err
		case persona == "":
		case agent != nil:
			agent.Persona = persona
		case !idPattern.MatchString(string(id)) || id == edict.Emperor || id == edict.Master:
			return i18n.BadAgentID.Invalid(id)
		default:
			duty := textutil.TruncateLine(strings.TrimLeft(persona, "# "), maxDutyBytes)
			r.Agents = append(r.Agents, Agent{ID: id, Name: string(id), Duty: duty, Ministry: true, Persona: persona, Tools: tools.FileToolNames})
		}
	}
	return nil
}

func readPersona(dir string, names []string) (string, error) {
	files, _ := os.ReadDir(dir) // a regular file, such as .DS_Store, has no persona
	for _, name := range names {
		for _, file := range files {
			if !strings.EqualFold(file.Name(), name) {
				continue
			}
			path := filepath.Join(dir, file.Name())
			text, err := config.ReadText(path)
			if len(text) > MaxPersonaBytes {
				err = i18n.PersonaTooLong.Invalid(path, len(text), MaxPersonaBytes)
			}
			return strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), err
		}
	}
	return "", nil
}

func (r *Roster) validateOverrides(settings *config.Settings) error {
	newUnknownAgentError := func(id edict.AgentID) error {
		return i18n.UnknownAgent.Invalid(id, settings.Home.Path("agents", string(id), "SOUL.md"))
	}
	for _, id := range slices.Sorted(maps.Keys(settings.Agents)) {
		agent, overrides := r.Get(id), settings.Agents[id]
		locateError := func(err error, key ...string) error {
			return settings.LocateError(err, append([]string{"agents", string(id)}, key...)...)
		}
		switch _, _, isMember := id.SplitMember(); {
		case (isMember || id == edict.Master) && reflect.DeepEqual(overrides, config.Agent{ModelConfig: overrides.ModelConfig, Fallbacks: overrides.Fallbacks}):
			continue
		case isMember || id == edict.Master:
			return locateError(i18n.OrgOnlyModels.Invalid(id))
		case agent == nil:
			return locateError(newUnknownAgentError(id))
		case overrides.Remove && !agent.Ministry:
			return locateError(i18n.OfficeRequired.Invalid(id), "remove")
		case len(overrides.MCP) > 0 && !agent.Ministry:
			return locateError(i18n.OfficeReadOnly.Invalid(id, "mcp"), "mcp")
		case slices.ContainsFunc(overrides.Executors, func(name string) bool { return name != config.BuiltinExecutor }) &&
			(!agent.Ministry || !slices.Contains(*cmp.Or(overrides.Tools, &agent.Tools), tools.Run) || len(overrides.MCP) > 0):
			return locateError(i18n.ExecutorForbidden.Invalid(id), "executor")
		}
		for _, name := range *cmp.Or(overrides.Tools, new([]string)) {
			switch tool := tools.FilterByName(name); {
			case len(tool) == 0:
				return locateError(i18n.UnknownTool.Invalid(name, i18n.JoinList(i18n.English, tools.ListNames())), "tools")
			case !agent.Ministry && !tool[0].ReadOnly:
				return locateError(i18n.OfficeReadOnly.Invalid(id, name), "tools")
			}
		}
		for _, other := range *cmp.Or(overrides.AllowedRecipients, new([]edict.AgentID)) {
			if r.Get(other) == nil {
				return locateError(newUnknownAgentError(other), "may_address")
			}
		}
	}
	return nil
}

func (r *Roster) applyOverrides(agent *Agent, overrides config.Agent) {
	maxTurns := officeMaxTurns
	switch {
	case agent.Ministry:
		agent.AllowedRecipients = []edict.AgentID{edict.Shangshu}
		maxTurns = ministryMaxTurns
	case agent.ID == edict.Shangshu:
		agent.AllowedRecipients = slices.Concat(agent.AllowedRecipients, r.Ministries())
	}
	agent.Name = cmp.Or(overrides.Name, agent.Name)
	agent.Duty = cmp.Or(overrides.Duty, agent.Duty)
	agent.MaxTurns = cmp.Or(overrides.MaxTurns, maxTurns)
	agent.Tools = *cmp.Or(overrides.Tools, &agent.Tools)
	agent.AllowedRecipients = slices.DeleteFunc(slices.Clone(*cmp.Or(overrides.AllowedRecipients, &agent.AllowedRecipients)),
		func(id edict.AgentID) bool { return r.Get(id) == nil })
}

// ValidateSettings returns an error in the agents section of config.yaml, such as an unknown tool. It ignores errors in
// persona files, which falling back to an earlier config.yaml would not fix.
func ValidateSettings(settings *config.Settings) error {
	if _, err := Load(settings, i18n.English); i18n.BadSetting.Is(err) {
		return err
	}
	return nil
}
