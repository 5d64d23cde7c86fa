package demo

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func TestEnvironmentHidesUserSettingsAndRemovesItsHome(t *testing.T) {
	environment, err := Open(func(string) string { return "user value" }, i18n.English, 0)
	require.NoError(t, err)
	home := environment.Env("SANSHENG_HOME")
	require.DirExists(t, home)
	require.Empty(t, environment.Env("OPENAI_API_KEY"))
	require.Empty(t, environment.Env("SANSHENG_DATABASE_URL"))
	require.Equal(t, "user value", environment.Env("PATH"))

	environment.Close()
	require.NoDirExists(t, home)
}

func TestScriptVetoesFirstDraft(t *testing.T) {
	for _, lang := range []i18n.Lang{i18n.English, i18n.Chinese} {
		require.Equal(t, fake.Veto(vetoReason.Format(lang)), newScript(lang, 0)(fake.Call{Stage: edict.StageReview}))
	}
}

func TestPlanHasCheckOnlyWithPython(t *testing.T) {
	const testStepIndex = 2
	require.NotEmpty(t, buildPlan(i18n.English, true, true).Steps[testStepIndex].Checks)
	require.Empty(t, buildPlan(i18n.English, true, false).Steps[testStepIndex].Checks)
}
