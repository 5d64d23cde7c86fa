package pages

import (
	"sansheng/internal/court"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace/repo"
)

type diffTab struct {
	Repository string
	Files      []changedFile
	Lines      []codeLine
	Truncated  bool
	// Refusal is why the dashboard cannot apply the edict, or empty.
	Refusal string
}

type changedFile struct {
	Path   string
	Status i18n.Phrase
}

func loadDiff(req *pageRequest, view court.View, _ *snapshot.Snapshot) (diffTab, error) {
	diff, err := req.court.Repositories.GetDiff(req.ctx, view.ID)
	if err != nil {
		return diffTab{}, err
	}
	text := repo.FormatPatchForDisplay(diff.Patch)
	tab := diffTab{
		Repository: diff.Repository, Lines: parseDiffLines(textutil.Truncate(text, maxPreviewBytes)),
		Truncated: len(text) > maxPreviewBytes || len(diff.Files) > maxPreviewRows,
	}
	for _, file := range diff.Files[:min(len(diff.Files), maxPreviewRows)] {
		tab.Files = append(tab.Files, changedFile{file.Path, i18n.FileStatusLabels[string(file.Status)]})
	}
	if err := req.court.Repositories.ValidateApply(req.ctx, view.Record, court.ApplyOptions{Force: true, IsRemote: true}); err != nil {
		tab.Refusal = i18n.LocalizeError(err, req.Lang)
	}
	return tab, nil
}
