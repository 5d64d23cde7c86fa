package court

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"

	"sansheng/internal/config"
	"sansheng/internal/court/importer"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/tools/skills"
)

// ImportService imports an installation of cft0808/edict.
type ImportService struct {
	store    *store.Store
	settings *config.Settings

	skills  *SkillService
	uploads *UploadService
}

const (
	// importedPersonaFile differs from SOUL.md, so that the roster does not load an imported persona.
	importedPersonaFile = "SOUL.imported.md"
	// importBatchSize is how many edicts share a transaction, which blocks every other writer.
	importBatchSize = 500
)

// ImportRequest names an installation of cft0808/edict on this machine.
type ImportRequest struct {
	Dir  string    `json:"dir"`
	Lang i18n.Lang `json:"lang,omitempty"`
}

// ImportResult is the outcome of an import.
type ImportResult struct {
	Edicts []edict.ID     `json:"edicts"`
	Skills []skills.Skill `json:"skills"`
	// PersonaFiles lists the files written, which have no effect until the user renames them.
	PersonaFiles []string `json:"personas"`
	// ExistingCount is the number of items that were already imported.
	ExistingCount int             `json:"present"`
	Skipped       []ImportSkipped `json:"skipped"`

	lang i18n.Lang
}

// ImportSkipped is an item that was not imported.
type ImportSkipped struct {
	Item   string `json:"what"`
	Reason string `json:"reason"`
}

func (r *ImportResult) addSkipped(item string, reason error) {
	r.Skipped = append(r.Skipped, ImportSkipped{item, i18n.LocalizeError(reason, r.lang)})
}

// ImportLocal imports an installation's task history, skills and personas. It overwrites nothing, so it is idempotent.
func (s *ImportService) ImportLocal(ctx context.Context, request ImportRequest) (ImportResult, error) {
	result := ImportResult{Edicts: []edict.ID{}, Skills: []skills.Skill{}, PersonaFiles: []string{}, Skipped: []ImportSkipped{}, lang: request.Lang}
	installation, err := importer.Read(request.Dir)
	if err != nil {
		return result, err
	}
	for _, skipped := range installation.Skipped {
		result.addSkipped(skipped.Item, skipped.Err)
	}
	for batch := range slices.Chunk(installation.Tasks, importBatchSize) {
		if err := s.importTasks(ctx, batch, &result); err != nil {
			return result, err
		}
	}
	for _, persona := range installation.Personas {
		s.importPersona(persona, &result)
	}
	for _, skill := range installation.Skills {
		s.importSkill(ctx, skill, &result)
	}
	return result, ctx.Err()
}

func (s *ImportService) importTasks(ctx context.Context, tasks []importer.Task, result *ImportResult) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	params := make([]store.CreateParams, len(tasks))
	for i, task := range tasks {
		params[i] = store.CreateParams{Record: task.Record, Text: task.Text, Events: task.Events, Archived: true}
	}
	created, err := s.store.CreateAll(ctx, params...)
	if err != nil {
		return err
	}
	for i, task := range tasks {
		if created[i] {
			result.Edicts = append(result.Edicts, task.Record.ID)
			continue
		}
		switch existing, err := s.store.GetRecord(ctx, task.Record.ID); {
		case err != nil:
			return err
		case !existing.Request.Imported || existing.Request.Text != task.Record.Request.Text:
			result.addSkipped(string(existing.ID), i18n.ImportIDTaken.Err())
		case existing.Reason != task.Record.Reason:
			result.addSkipped(string(existing.ID), i18n.ImportStateChanged.Err())
		default:
			result.ExistingCount++
		}
	}
	return nil
}

func (s *ImportService) importPersona(persona importer.Persona, result *ImportResult) {
	path := s.settings.Home.Path("agents", string(persona.Agent), importedPersonaFile)
	active, _ := os.ReadFile(s.settings.Home.Path("agents", string(persona.Agent), "SOUL.md"))
	switch existing, err := os.ReadFile(path); {
	case bytes.Equal(existing, persona.Text) || bytes.Equal(active, persona.Text):
		result.ExistingCount++
	case err == nil:
		result.addSkipped(path, i18n.ImportDiffers.Err())
	default:
		if err := config.WriteText(path, persona.Text); err != nil {
			result.addSkipped(path, err)
			return
		}
		result.PersonaFiles = append(result.PersonaFiles, path)
	}
}

func (s *ImportService) importSkill(ctx context.Context, skill importer.Skill, result *ImportResult) {
	var owners []edict.AgentID
	if skill.Agent != "" {
		owners = append(owners, skill.Agent)
	}
	imported, err := s.skills.Import(ctx, skill.Dir, owners)
	if i18n.NoSuchAgent.Is(err) {
		err = i18n.ImportNoOwner.Err(skill.Agent)
	}
	if err != nil {
		result.addSkipped(skill.Dir, err)
	}
	result.Skills = append(result.Skills, imported.Added...)
	for _, skipped := range imported.Skipped {
		if skipped.AlreadyInstalled {
			result.ExistingCount++
		} else {
			result.addSkipped(skill.Dir, skipped.Err)
		}
	}
}

// ImportRemote is [ImportService.ImportLocal] for a shared directory, or else for an uploaded tasks file. A whole installation
// cannot be uploaded, because its settings name more directories to read.
func (s *ImportService) ImportRemote(ctx context.Context, sharedDir string, tasks edict.Hash, lang i18n.Lang) (result ImportResult, err error) {
	if (sharedDir == "") == (tasks == "") {
		return result, i18n.WebBadImportRequest.Invalid()
	}
	request, uploads := Request{Repo: sharedDir}, []Upload{}
	if tasks != "" {
		uploads = append(uploads, Upload{Name: importer.TasksFile, Hash: tasks})
	}
	err = s.uploads.WithRemoteRequest(ctx, request, uploads, func(local Request) (err error) {
		dir := local.Repo
		if dir == "" {
			dir = filepath.Dir(local.Files[0])
		}
		result, err = s.ImportLocal(ctx, ImportRequest{Dir: dir, Lang: lang})
		return err
	})
	return result, err
}
