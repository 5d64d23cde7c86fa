package registry

import (
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/agents/org"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/skills"
)

var userCaller = Caller{ID: edict.Emperor}

// forEachDatabase runs test on each database, with an organisation that has only its Master.
func forEachDatabase(t *testing.T, test func(t *testing.T, r Registry)) {
	for name, open := range map[string]func(*testing.T) (*store.Store, error){
		"SQLite": func(t *testing.T) (*store.Store, error) {
			return store.OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
		},
		"PostgreSQL": func(t *testing.T) (*store.Store, error) {
			return store.OpenPostgres(t.Context(), testutil.CreatePostgresDatabase(t))
		},
	} {
		t.Run(name, func(t *testing.T) {
			db, err := open(t)
			require.NoError(t, err)
			defer db.Close()
			r := Registry{Store: db, Skills: skills.Open(config.Home(t.TempDir()))}
			_, err = r.Commit(t.Context(), userCaller, Amendment{Org: "studio", AllowCreate: true, Edit: func(c *org.Chart) error {
				c.State = org.Founding
				c.Lang = i18n.English
				c.Master = org.NewFullGrant(edict.Budget{})
				return nil
			}})
			require.NoError(t, err)
			test(t, r)
		})
	}
}

func newCreateParams(id, extraFields string) []byte {
	return fmt.Appendf(nil, `{"id": %q, "name": "N", "duty": "D", "reason": "R"%s}`, id, extraFields)
}

func TestCommitCompletesInterruptedSkillInstallationOnce(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, r Registry) {
		drafts := []skills.Draft{{
			Name: "count", Author: skills.Author{ID: "studio.coo"}, Files: []skills.File{{Path: skills.ManifestFile, Data: []byte("---\ndescription: Counts.\n---\n")}},
		}}
		caller, amendment := Caller{ID: edict.Emperor, IdempotencyKey: "enact"}, Amendment{Org: "studio", Skills: drafts}
		amendment.Edit = func(c *org.Chart) error { c.Lang = "fr"; return nil }
		_, err := r.Commit(t.Context(), caller, amendment)
		require.True(t, i18n.OrgBadLang.Is(err), err)
		installed, err := r.Skills.List()
		require.NoError(t, err)
		require.Empty(t, installed, "a rejected edit installs nothing")

		require.NoError(t, r.Skills.InstallDrafts(drafts)) // the state after a crash before the version was stored
		amendment.Edit = func(*org.Chart) error { return nil }
		for range 2 {
			version, err := r.Commit(t.Context(), caller, amendment)
			require.NoError(t, err)
			require.Equal(t, 2, version.Number)
			require.Equal(t, drafts[0].Digest(), version.Change.InstalledSkills["count"])
		}
	})
}

func TestConcurrentCallsAreIdempotent(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, r Registry) {
		var wg sync.WaitGroup
		numbers := make([]int, 2*org.MaxCXOs)
		for i := range numbers {
			wg.Go(func() {
				id := fmt.Sprint("x", i/2) // each call is made twice, as after a crash
				result, err := r.Call(t.Context(), Caller{ID: edict.Master, IdempotencyKey: id}, "studio", org.AgentCreate, newCreateParams(id, ""))
				if assert.NoError(t, err) {
					numbers[i] = result.Version.Number
				}
			})
		}
		wg.Wait()
		for i := 0; i < len(numbers); i += 2 {
			require.Equal(t, numbers[i], numbers[i+1])
		}
		chart, err := r.GetChart(t.Context(), "studio", 0)
		require.NoError(t, err)
		require.Equal(t, []int{1 + org.MaxCXOs, org.MaxCXOs}, []int{chart.Version, len(chart.Members)})
		_, err = r.Call(t.Context(), userCaller, "", org.AgentCreate, newCreateParams("coo", ""))
		require.True(t, i18n.OrgTooManyAgents.Is(err), err)
	})
}

func TestCallRejectsOtherOrgAndUnknownSkill(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, r Registry) {
		_, err := r.Call(t.Context(), Caller{ID: edict.Master}, "other", org.AgentCreate, newCreateParams("ceo", `, "org": "studio"`))
		require.True(t, i18n.OrgMismatch.Is(err), err)
		_, err = r.Call(t.Context(), userCaller, "", org.AgentCreate, newCreateParams("ceo", `, "skills": ["absent"]`))
		require.True(t, i18n.OrgUnknownSkill.Is(err), err)
	})
}

func TestStoreOrgNotesReviewsAndSkillCalls(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, r Registry) {
		ctx, db := t.Context(), r.Store
		for _, agent := range []edict.AgentID{"a_b.writer", "axb.writer", "a_bc.writer"} {
			require.NoError(t, db.Memory.AddNote(ctx, agent, "by "+string(agent), ""))
		}
		notes, err := db.Orgs.ListNotes(ctx, "a_b")
		require.NoError(t, err)
		require.Len(t, notes, 1)

		for _, idempotencyKey := range []string{"", "", "once", "once"} {
			require.NoError(t, db.Orgs.AddReview(ctx, "studio", idempotencyKey, org.ReviewRecord{To: "cto"}))
		}
		reviews, err := db.Orgs.ListReviews[org.ReviewRecord](ctx, "studio", 10)
		require.NoError(t, err)
		require.Len(t, reviews, 3)

		for _, failure := range []string{"exit status 1", ""} {
			require.NoError(t, db.Orgs.RecordSkillCall(ctx, "runtime", "v1", "studio.writer", time.Hour, failure))
		}
		stats, err := db.Orgs.ListSkillStats(ctx)
		require.NoError(t, err)
		require.Equal(t, []store.SkillStats{{
			Skill: "runtime", Version: "v1", Agent: "studio.writer", CallCount: 2, FailureCount: 1, Seconds: 7200, LastCalledAt: stats[0].LastCalledAt, LastError: "exit status 1",
		}}, stats)
	})
}

func TestGetChartRejectsUnknownOrgAndVersion(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, r Registry) {
		for _, id := range []edict.OrgID{"other", "../studio"} {
			_, err := r.GetChart(t.Context(), id, 0)
			require.True(t, i18n.UnknownOrg.Is(err), err)
		}
		for _, version := range []int{-1, 2} {
			_, err := r.GetChart(t.Context(), "studio", version)
			require.True(t, i18n.OrgUnknownVersion.Is(err), err)
		}
	})
}

func TestRepeatedReviewCallsModelOnce(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, r Registry) {
		model := &fake.Model{Script: fake.RepeatReply(fake.Veto("too expensive"))}
		provider := httptest.NewServer(model)
		defer provider.Close()
		env := map[string]string{"SANSHENG_HOME": t.TempDir(), "OPENAI_BASE_URL": provider.URL + "/v1", "SANSHENG_MODEL": fake.ModelName}
		settings, err := config.Load(func(name string) string { return env[name] })
		require.NoError(t, err)
		r.ModelCaller = router.New(settings, r.Store, "home")
		for _, id := range org.Executives {
			_, err := r.Call(t.Context(), userCaller, "", org.AgentCreate, newCreateParams(id, ""))
			require.NoError(t, err)
		}

		params := []byte(`{"from": "ceo", "to": "cto", "proposal": "Hire ten writers", "reviewType": "cost"}`)
		for range 2 {
			result, err := r.Call(t.Context(), Caller{ID: "studio.ceo", IdempotencyKey: "call-1"}, "studio", org.CXOReview, params)
			require.NoError(t, err)
			require.False(t, result.Review.Approved)
			require.Contains(t, result.Review.Objections, "too expensive")
		}

		require.Len(t, model.Calls(), 1)
		require.Equal(t, edict.AgentID("studio.cto"), model.Calls()[0].Agent)
		require.Contains(t, model.Calls()[0].Text(), "Hire ten writers")
	})
}
