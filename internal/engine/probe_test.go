package engine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/repo"
)

func TestGetProgramsListsInstalledPrograms(t *testing.T) {
	f := newFixture(t)
	f.requireSandbox()
	f.programs.Store(nil)

	programs, err := f.getPrograms(t.Context())

	require.NoError(t, err)
	require.Contains(t, programs, "bash")
}

func TestProbeSandboxAcceptsRepositoryWithoutDependencies(t *testing.T) {
	f := newFixture(t)
	f.requireSandbox()
	repoHash, err := f.Store.PutJSON(t.Context(), repo.Source{Dir: t.TempDir()})
	require.NoError(t, err)

	probe, err := f.ProbeSandbox(t.Context(), i18n.English, repoHash)

	require.NoError(t, err)
	require.Zero(t, probe)
}
