//go:build linux || darwin

package repo

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/workspace/credentials"
	"sansheng/internal/workspace/credentials/credentialstest"
)

func TestSnapshotExcludesOnlyUntrackedCredentialFiles(t *testing.T) {
	value := credentialstest.NewOpaqueValue()
	f := newRepoFixture(t, `put test/id_rsa; commit one; put new.txt; echo SALT=`+value+` > .env; git init -q nested; put nested/.netrc`)

	files, source := f.createSnapshot(f.dir)

	require.Equal(t, []string{".env", "nested/.netrc"}, source.CredentialFiles)
	require.False(t, files.Has(".env") || files.Has("nested/.netrc"))
	require.True(t, files.Has("test/id_rsa") && files.Has("new.txt"))
	diff, err := files.Read(t.Context(), HistoryDir+"/uncommitted.diff")
	require.NoError(t, err)
	require.Contains(t, string(diff), "new.txt")
	require.NotContains(t, string(diff), value)
}

func TestFindHistoricalSecrets(t *testing.T) {
	deleted := credentialstest.NewOpaqueValue()
	stashed := credentialstest.NewOpaqueValue()
	untracked := credentialstest.NewOpaqueValue()
	f := newRepoFixture(t, `mkdir app; echo SALT=`+deleted+` > app/.env; commit one; echo PORT=1 > app/.env; commit two
		echo SALT=`+stashed+` > app/.env; echo SALT=`+untracked+` > .env.local; git stash -qu
		put other; git stash -qu`)
	_, source := f.createSnapshot(f.dir)

	secrets, err := source.FindHistoricalSecrets(t.Context())

	require.NoError(t, err)
	require.ElementsMatch(t, []credentials.Secret{{Value: deleted}, {Value: stashed}, {Value: untracked}}, secrets)
}

func TestFindHistoricalSecretsWithoutHistory(t *testing.T) {
	f := newRepoFixture(t, "put a")
	for _, directory := range []string{f.dir, f.dir + "/absent"} {
		secrets, err := Source{Dir: directory}.FindHistoricalSecrets(t.Context())
		require.NoError(t, err)
		require.Empty(t, secrets)
	}
}
