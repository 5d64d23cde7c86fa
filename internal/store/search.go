package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/edict"
)

// Filter selects edicts. Its zero value selects all.
type Filter struct {
	States []edict.State
	// Search is matched case-insensitively against the ID, title, summary, outputs and text.
	Search   string
	Ministry edict.AgentID
	Archived *bool
	// BeforeSeq is the Seq at which the previous page ended.
	BeforeSeq int64
	Limit     int
}

// List returns edicts, newest first.
func (s *Store) List(ctx context.Context, filter Filter) ([]Entry, error) {
	from, args := filter.buildFromClause(true)
	return s.queryEntries(ctx, from, args...)
}

// Count returns the number of edicts that List would return.
func (s *Store) Count(ctx context.Context, filter Filter) (n int, err error) {
	from, args := filter.buildFromClause(false)
	err = s.queryRow(ctx, `SELECT COUNT(*) FROM (SELECT 1 FROM `+from+`) chosen`, args...).scan(&n)
	return n, err
}

func (f Filter) buildFromClause(ordered bool) (clause string, args []any) {
	bind := func(value any) string {
		args = append(args, value)
		return fmt.Sprintf("$%d", len(args))
	}
	buildLikeCondition := func(text string) string {
		return ` LIKE ` + bind("%"+likeEscaper.Replace(normalizeForSearch(text))+"%") + ` ESCAPE '!'`
	}

	clause, seqColumn := `edicts e WHERE TRUE`, `e.seq`
	if f.Search != "" || f.Ministry != "" {
		// SQLite preserves the order of a CROSS JOIN, and so reads only the edicts whose text matches.
		clause, seqColumn = `edict_texts t CROSS JOIN edicts e WHERE e.id = t.edict`, `t.seq`
	}
	if f.Search != "" {
		pattern := buildLikeCondition(f.Search)
		clause += ` AND (t.headline` + pattern + ` OR t.folded` + pattern + `)`
	}
	if f.Ministry != "" {
		clause += ` AND t.ministries` + buildLikeCondition(" "+string(f.Ministry)+" ")
	}
	if len(f.States) > 0 {
		var states []string
		for _, state := range f.States {
			states = append(states, bind(state))
		}
		clause += ` AND e.state IN (` + strings.Join(states, ", ") + `)`
	}
	if f.Archived != nil {
		clause += ` AND e.archived = ` + bind(boolToInt(*f.Archived))
	}
	if f.BeforeSeq > 0 {
		clause += ` AND ` + seqColumn + ` < ` + bind(f.BeforeSeq)
	}
	if ordered {
		clause += ` ORDER BY ` + seqColumn + ` DESC`
	}
	if f.Limit > 0 {
		clause += ` LIMIT ` + bind(f.Limit)
	}
	return clause, args
}

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// normalizeForSearch lowercases text and replaces NUL, which PostgreSQL cannot store in text.
func normalizeForSearch(text string) string {
	return strings.ToLower(strings.ReplaceAll(text, "\x00", " "))
}

func formatHeadline(record *edict.Record) string {
	lines := []string{string(record.ID), record.Title, record.Summary}
	for _, step := range record.Steps {
		lines = append(lines, step.Outputs...)
	}
	return normalizeForSearch(strings.Join(lines, "\n"))
}

func formatMinistries(record *edict.Record) string {
	ids := " "
	for _, step := range slices.Concat(record.Steps, record.ProposedSteps) {
		ids += string(step.Ministry) + " "
	}
	return normalizeForSearch(ids)
}

// CountUnfinishedByState returns the number of edicts in each state that is not an end state.
func (s *Store) CountUnfinishedByState(ctx context.Context) (map[edict.State]int, error) {
	from, args := Filter{States: slices.Concat(edict.WorkingStates, edict.WaitingStates)}.buildFromClause(false)
	return s.queryCounts[edict.State](ctx, `SELECT state, COUNT(*) FROM `+from+` GROUP BY state`, args...)
}
