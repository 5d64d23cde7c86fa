package api

import (
	"context"

	"sansheng/internal/court"
)

type applyRequest struct {
	Branch *string `json:"branch,omitempty" doc:"Commit to a new branch of this name. Without it, the changes go to the working tree"`
	Force  bool    `json:"force,omitempty"  doc:"Confirm an edict that is not done. Conflicts are never overridden"`
}

func (a *api) registerRepositories() {
	a.handle("GET /api/v1/edicts/{id}/diff", "get-diff", "Read an edict's changes to its repository", func(ctx context.Context, in *EdictPath) (court.Diff, error) {
		return a.court.Repositories.GetDiff(ctx, in.ID)
	})
	a.handleDetached("POST /api/v1/edicts/{id}/apply", "apply-edict", "Apply an edict's changes to its repository, which must be in /api/v1/folders",
		func(ctx context.Context, in *orderInput[applyRequest]) (court.ApplyResult, error) {
			body := valueOrZero(in.Body)
			return a.court.Repositories.Apply(ctx, in.ID, court.ApplyOptions{Branch: body.Branch, Force: body.Force, IsRemote: true, Lang: getLanguage(ctx)})
		})
}
