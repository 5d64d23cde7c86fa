package api

import (
	"context"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/store/backup"
)

type diagnosis struct {
	Findings []court.Finding `json:"findings"`
}

type channels struct {
	Channels []court.ChannelView `json:"channels"`
}

type importRequest struct {
	Directory string     `json:"folder,omitempty" doc:"The installation: a name from /api/v1/folders"`
	Tasks     edict.Hash `json:"tasks,omitempty"  doc:"Or only its tasks_source.json, from /api/v1/uploads" pattern:"^[0-9a-f]{64}$"`
}

func (a *api) registerMaintenance() {
	a.handle("POST /api/v1/doctor", "run-doctor", "Probe each model with real calls, then the rest of the court", func(ctx context.Context, _ *noInput) (result diagnosis, _ error) {
		a.court.Admin.RunDiagnostics(ctx, getLanguage(ctx), func(finding court.Finding) { result.Findings = append(result.Findings, finding) })
		return result, nil
	})
	a.handle("GET /api/v1/channels", "list-channels", "Read the health of chat channels and webhooks", func(ctx context.Context, _ *noInput) (channels, error) {
		all, err := a.court.Admin.ListChannels(ctx, getLanguage(ctx))
		return channels{all}, err
	})
	a.handleDetached("DELETE /api/v1/edicts/{id}", "delete-edict", "Delete an edict that has ended, for good", func(ctx context.Context, in *EdictPath) (court.Deletion, error) {
		return a.court.Admin.DeleteEdicts(ctx, in.ID)
	})
	a.handle("POST /api/v1/backups", "make-backup", "Write a backup to backups/ in the home", func(ctx context.Context, _ *noInput) (backup.Contents, error) {
		return a.court.Admin.BackupToHome(ctx)
	})
	a.handle("POST /api/v1/import", "import-installation", "Import from cft0808/edict", func(ctx context.Context, in *struct{ Body importRequest }) (court.ImportResult, error) {
		return a.court.Imports.ImportRemote(ctx, in.Body.Directory, in.Body.Tasks, getLanguage(ctx))
	})
}
