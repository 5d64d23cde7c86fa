package court

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/store/backup"
)

// AdminService sets up, diagnoses, backs up and cleans up the court.
type AdminService struct {
	store    *store.Store
	settings *config.Settings
	engine   Engine
	caller   *router.Caller

	agents *AgentService
}

// Backup writes the court to a local file. It starts no server, and blocks no work.
func (s *AdminService) Backup(ctx context.Context, file string) (backup.Contents, error) {
	return backup.Write(ctx, s.settings.Home, s.store, file)
}

// Restore restores a backup into a home. It is not a method, because no court may be open on that home.
func Restore(ctx context.Context, settings *config.Settings, file string) (backup.RestoreResult, error) {
	// An external Temporal cannot be cleared, and would continue from a state newer than the backup.
	if settings.DatabaseURL != "" || settings.Temporal != config.Embedded {
		return backup.RestoreResult{}, i18n.RestoreToFleet.Invalid()
	}
	return backup.Restore(ctx, settings.Home, file)
}

// Deletion is the outcome of deleting edicts.
type Deletion struct {
	Deleted []edict.ID `json:"deleted"`
	store.SweepResult
}

// DeleteEdicts permanently removes edicts from Temporal and the store, with the blobs that only they refer to. If any id is
// unknown or has not ended, nothing is removed. Delivered files are not removed.
func (s *AdminService) DeleteEdicts(ctx context.Context, ids ...edict.ID) (Deletion, error) {
	deletion := Deletion{Deleted: []edict.ID{}}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for _, id := range ids {
		record, err := s.store.GetRecord(ctx, id)
		if err == nil && !record.State.IsEnded() {
			err = i18n.DeleteNotTerminal.Err(id, record.State.Name())
		}
		if err != nil {
			return deletion, err
		}
	}
	temporal, err := s.engine.Connect(ctx, ModeControl)
	if err != nil {
		return deletion, err
	}
	for _, id := range ids {
		// Delete the history first: an interrupted deletion can be retried only while the record exists.
		if err := s.deleteHistory(ctx, temporal, id); err != nil {
			return deletion, i18n.HistoryDeleteFailed.Err(id, err)
		}
		if err := s.store.Delete(ctx, id); err != nil {
			return deletion, err
		}
		deletion.Deleted = append(deletion.Deleted, id)
	}
	deletion.SweepResult, err = s.Sweep(ctx)
	return deletion, err
}

// Sweep removes the files of deleted and rejected edicts, and expired uploads.
func (s *AdminService) Sweep(ctx context.Context) (store.SweepResult, error) {
	return s.store.Sweep(ctx, time.Now().Add(-store.ClaimTTL))
}

// deleteHistory deletes every Temporal run of an edict. The run list is eventually consistent, so the latest run is also
// queried directly.
func (s *AdminService) deleteHistory(ctx context.Context, temporal client.Client, id edict.ID) error {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	latest, err := temporal.DescribeWorkflowExecution(ctx, string(id), "")
	if err != nil && !isTemporalNotFound(err) {
		return err
	}
	var runs []*common.WorkflowExecution
	if err == nil {
		runs = append(runs, latest.GetWorkflowExecutionInfo().GetExecution())
	}
	query := &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("WorkflowId = %q", id)}
	for hasNextPage := true; hasNextPage; hasNextPage = len(query.NextPageToken) > 0 {
		page, err := temporal.ListWorkflow(ctx, query) // also sets query.Namespace, which is used below
		if err != nil {
			return err
		}
		for _, run := range page.GetExecutions() {
			runs = append(runs, run.GetExecution())
		}
		query.NextPageToken = page.GetNextPageToken()
	}
	for _, run := range runs {
		_, err := temporal.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
			Namespace: query.GetNamespace(), WorkflowExecution: run,
		})
		if err != nil && !isTemporalNotFound(err) {
			return err
		}
	}
	// Temporal deletes asynchronously. Wait for an embedded server, which may stop before it has finished.
	for i := 0; i < len(runs) && s.settings.Temporal == config.Embedded; {
		_, err := temporal.DescribeWorkflowExecution(ctx, string(id), runs[i].GetRunId())
		if isTemporalNotFound(err) {
			i++
		} else if err := sleepOrWake(ctx, nil, minPollInterval); err != nil {
			return err
		}
	}
	return nil
}

// BackupToHome writes a backup to backups/ in the home. The archive stays on the server, because mcp.json may hold API keys.
func (s *AdminService) BackupToHome(ctx context.Context) (backup.Contents, error) {
	file := s.settings.Home.Path("backups", time.Now().Format("sansheng-20060102-150405.tar.gz"))
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return backup.Contents{}, i18n.BackupFailed.Err(file, err)
	}
	return s.Backup(ctx, file)
}
