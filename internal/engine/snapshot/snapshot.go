// Package snapshot loads the data that an edict's record references by hash: its text, plans, reviews, reports, roster and
// files. Prompts, documents and pages are all built from it.
//
//	snap := reader.Open(ctx, record)
//	plan, roster := snap.LoadApprovedPlan(), snap.LoadRoster()
//	err := snap.Err()
package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"io"

	lru "github.com/hashicorp/golang-lru/v2"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/credentials"
	"sansheng/internal/workspace/repo"
)

// Reader opens snapshots. It is safe for concurrent use.
type Reader struct {
	Store  *store.Store
	Loader *workspace.Loader
	// rosters is a cache: every turn needs its roster, and most edicts share one.
	rosters *lru.Cache[edict.Hash, *agents.Roster]
	// tableSamples is a cache: every stage previews the same attachments.
	tableSamples *lru.Cache[edict.Hash, TableSample]
	// revisionDiffs is a cache: a diff converts documents, and open pages reload their edict.
	revisionDiffs *lru.Cache[edict.Hash, string]
}

// NewReader returns a Reader that loads from db.
func NewReader(db *store.Store) *Reader {
	rosters, _ := lru.New[edict.Hash, *agents.Roster](16) // fails only for a size below one
	tableSamples, _ := lru.New[edict.Hash, TableSample](128)
	revisionDiffs, _ := lru.New[edict.Hash, string](64)
	return &Reader{Store: db, Loader: workspace.NewLoader(db), rosters: rosters, tableSamples: tableSamples, revisionDiffs: revisionDiffs}
}

// Snapshot is a view of one edict, valid for one request. Its methods return zero values on failure and Err reports the
// first error, so that a sequence of reads needs one check.
type Snapshot struct {
	edict.Record
	*Reader
	ctx context.Context
	err error
	// masker caches LoadMasker.
	masker *credentials.Masker
}

// Open returns the snapshot of record.
func (r *Reader) Open(ctx context.Context, record edict.Record) *Snapshot {
	return &Snapshot{Record: record, Reader: r, ctx: ctx}
}

// Err returns the first error that occurred while reading the snapshot.
func (s *Snapshot) Err() error { return s.err }

// RecordError saves err for Err, unless an earlier error is saved.
func (s *Snapshot) RecordError(err error) { s.err = cmp.Or(s.err, err) }

// Localize formats phrase in the edict's language.
func (s *Snapshot) Localize(phrase i18n.Phrase, args ...any) string {
	return phrase.Format(s.Lang, args...)
}

// LoadText returns the text that is stored under hash.
func (s *Snapshot) LoadText(hash edict.Hash) string {
	text, err := s.Store.GetText(s.ctx, hash)
	s.RecordError(err)
	return text
}

// LoadPrefix returns the first limit bytes of a blob, without loading the rest.
func (s *Snapshot) LoadPrefix(hash edict.Hash, limit int) []byte {
	content, err := s.Store.OpenBlob(s.ctx, hash)
	s.RecordError(err)
	if err != nil {
		return nil
	}
	defer content.Close()
	prefix, err := io.ReadAll(io.LimitReader(content, int64(limit)))
	s.RecordError(err)
	return prefix
}

func loadJSON[T any](s *Snapshot, hash edict.Hash) (value T) {
	s.RecordError(s.Store.GetJSON(s.ctx, hash, &value))
	return value
}

// LoadRoster returns the edict's roster. The caller must not modify it.
func (s *Snapshot) LoadRoster() *agents.Roster {
	if roster, ok := s.rosters.Get(s.Roster); ok {
		return roster
	}
	roster := loadJSON[agents.Roster](s, s.Roster)
	if s.err != nil || s.Roster == "" {
		return &agents.Roster{Lang: s.Lang}
	}
	s.rosters.Add(s.Roster, &roster)
	return &roster
}

// LoadPlan returns the plan of draft.
func (s *Snapshot) LoadPlan(draft *edict.Draft) edict.Plan {
	return loadJSON[edict.Plan](s, draft.Plan)
}

// LoadApprovedPlan returns the plan that the steps execute.
func (s *Snapshot) LoadApprovedPlan() edict.Plan { return loadJSON[edict.Plan](s, s.Plan) }

// LoadReview returns the review of draft, or nil if it has none.
func (s *Snapshot) LoadReview(draft *edict.Draft) *edict.Review {
	return loadJSON[*edict.Review](s, draft.Review)
}

// LoadReport returns the report of the last completed run of step.
func (s *Snapshot) LoadReport(step *edict.Step) edict.Report {
	return loadJSON[edict.Report](s, step.Report)
}

// LoadPackages returns the packages that have passed a review: those of earlier edicts and of the plan, and those that steps
// have added.
func (s *Snapshot) LoadPackages(steps edict.Steps) edict.Packages {
	lists := []edict.Packages{s.LoadHistory().Packages}
	for _, report := range s.LoadRetainedReports() {
		lists = append(lists, report.Packages)
	}
	if s.PlanApproval != edict.FastTrack {
		lists = append(lists, s.LoadApprovedPlan().Packages)
	}
	for _, report := range s.LoadReports(steps.SortTopologically()) {
		lists = append(lists, report.Packages)
	}
	return edict.MergePackages(lists...)
}

// LoadChecks returns the results of the checks on the merged files.
func (s *Snapshot) LoadChecks() []edict.Check {
	return loadJSON[[]edict.Check](s, s.CheckResults.Checks)
}

// LoadFindings returns the findings that the checks on the merged files gave.
func (s *Snapshot) LoadFindings() []edict.Finding {
	return loadJSON[[]edict.Finding](s, s.CheckResults.Findings)
}

// LoadVerification returns the evidence about the current files. Until they are inspected, it is that of the steps.
func (s *Snapshot) LoadVerification() edict.Verification {
	verification := loadJSON[edict.Verification](s, s.CheckResults.Verification)
	if s.CheckResults.Verification == "" {
		verification = edict.Verification{Level: edict.LevelInspected, Checks: s.LoadChecks(), Findings: s.LoadFindings()}
		for i := range s.Steps {
			report := s.LoadReport(&s.Steps[i])
			if s.CheckResults.Checks == "" {
				verification.Checks = append(verification.Checks, report.Checks...)
			}
			verification.Findings = append(verification.Findings, report.Findings...)
		}
		verification.Findings = edict.NumberFindings(verification.Findings)
	}
	if s.State != edict.Done || len(s.Inspections) == 0 {
		verification.Level = edict.LevelNone
	}
	return verification
}

// LoadAttachments returns the metadata of each attached file.
func (s *Snapshot) LoadAttachments() []attach.Note {
	return loadJSON[[]attach.Note](s, s.Request.Notes)
}

// LoadBaseTree returns the files that the work starts from.
func (s *Snapshot) LoadBaseTree() workspace.Tree { return loadJSON[workspace.Tree](s, s.Request.Base) }

// LoadRepo returns the repository that the edict works on, or nil.
func (s *Snapshot) LoadRepo() *repo.Source { return loadJSON[*repo.Source](s, s.Request.Repo) }

// LoadSources returns the pages that steps have fetched.
func (s *Snapshot) LoadSources(steps edict.Steps) (sources []edict.Source) {
	for i := range steps {
		sources = append(sources, s.LoadReport(&steps[i]).Sources...)
	}
	return sources
}

// OpenWorkspace opens the edict's current merged files.
func (s *Snapshot) OpenWorkspace() (*workspace.Workspace, error) {
	return s.Loader.Open(s.ctx, s.GetMergedLayers(), "")
}

// LoadInventory returns the credentials that were found in the edict's inputs.
func (s *Snapshot) LoadInventory() credentials.Inventory {
	return loadJSON[credentials.Inventory](s, s.Request.Credentials)
}

// LoadMasker returns the masker for text from the edict's files. It returns nil if the user named every input.
func (s *Snapshot) LoadMasker() *credentials.Masker {
	// An edict that v0.1.0 issued has no inventory, but the text from its repository is still scanned.
	if s.masker == nil && (s.Request.Credentials != "" || s.Request.Repo != "") {
		key := fmt.Sprint(s.Request.Base, s.IssuedAt.UnixNano()) // no model knows Base or the exact IssuedAt
		s.masker = credentials.NewMasker(s.LoadInventory(), key).WithVisibleTexts(s.LoadText(s.Request.Text))
	}
	return s.masker
}
