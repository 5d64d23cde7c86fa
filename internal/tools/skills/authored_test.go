package skills

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

func newTestDraft(name string, orgID edict.OrgID, body string, baseDigest edict.Hash) Draft {
	return Draft{
		Name: name, Author: Author{ID: orgID.AgentID(edict.COO)}, BaseDigest: baseDigest,
		Files: []File{{Path: ManifestFile, Data: []byte("---\ndescription: A skill.\n---\n" + body)}},
	}
}

func TestDraftReplacesOnlyUneditedSkillOfItsOrganisation(t *testing.T) {
	parent := t
	rapid.Check(t, func(t *rapid.T) {
		home := config.Home(parent.TempDir())
		library := Open(home)
		var owner edict.OrgID
		var digests []edict.Hash // of each version so far, the installed one last
		for range rapid.IntRange(1, 5).Draw(t, "changeCount") {
			digests = append([]edict.Hash{""}, digests...)
			installedDigest := digests[len(digests)-1]
			author := rapid.SampledFrom([]edict.OrgID{"studio", "studio", "gazette", "user"}).Draw(t, "author")
			draft := newTestDraft("count", author, rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "body"), rapid.SampledFrom(digests).Draw(t, "base"))
			if author == "user" {
				draft = newTestDraft("count", author, "edited by the user", "")
				require.NoError(t, config.WriteText(home.Path("skills", "count", ManifestFile), draft.Files[0].Data))
				owner, digests = author, append(digests, draft.Digest())
				continue
			}
			isAllowed := (owner == "" || owner == author) && (draft.BaseDigest == installedDigest || draft.Digest() == installedDigest)

			err := library.InstallDrafts([]Draft{draft})

			require.Equal(t, isAllowed, err == nil, err)
			if isAllowed {
				owner, digests = author, append(digests, draft.Digest())
			}
			require.Equal(t, digests[len(digests)-1], library.loadSkill("", home.Path("skills", "count")).Digest)
		}
	})
}

func TestInstallDraftsInstallsNoneIfOneIsRejected(t *testing.T) {
	home := config.Home(t.TempDir())
	err := Open(home).InstallDrafts([]Draft{newTestDraft("first", "studio", "", ""), newTestDraft("second", "studio", "", "removed")})
	require.True(t, i18n.OrgSkillBaseChanged.Is(err), err)
	require.NoDirExists(t, home.Path("skills", "first"))
}

func TestUpdateRejectsAuthoredSkill(t *testing.T) {
	library := Open(config.Home(t.TempDir()))
	require.NoError(t, library.InstallDrafts([]Draft{newTestDraft("count", "studio", "", "")}))
	_, err := library.Update(t.Context(), "", "count")
	require.True(t, i18n.OrgSkillNoSource.Is(err), err)
}
