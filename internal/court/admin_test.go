package court_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
)

const telegramChannelConfig = "channels: {telegram: {token_env: BOT_TOKEN}}"

func TestDeleteEdictsRemovesAllOrNone(t *testing.T) {
	c := courttest.New(t, writeTodoScript)
	id := c.Run(court.Request{Text: "Write a TODO tool"}).ID
	storeEdictInState(t, c, "open", edict.Paused)
	storeEdictInState(t, c, "without-history", edict.Done)

	_, err := c.Admin.DeleteEdicts(t.Context(), id, "open")
	requireErrorCode(t, i18n.DeleteNotTerminal, err)
	c.Temporal.SetRequestError(errTemporalDown)
	_, err = c.Admin.DeleteEdicts(t.Context(), id)
	requireErrorCode(t, i18n.HistoryDeleteFailed, err)
	c.Temporal.SetRequestError(nil)

	deletion, err := c.Admin.DeleteEdicts(t.Context(), id, id, "without-history")
	require.NoError(t, err)
	require.Equal(t, []edict.ID{id, "without-history"}, deletion.Deleted)
	_, err = c.Records.GetRecord(t.Context(), id)
	requireErrorCode(t, i18n.UnknownEdict, err)
	_, err = c.Temporal.DescribeWorkflowExecution(t.Context(), string(id), "")
	require.ErrorContains(t, err, "not found")
}

func TestBackupRestoresIntoAnotherHome(t *testing.T) {
	c := courttest.New(t, nil)
	storeEdictInState(t, c, "todo", edict.Done)
	contents, err := c.Admin.BackupToHome(t.Context())
	require.NoError(t, err)

	env := map[string]string{"SANSHENG_HOME": t.TempDir()}
	settings, err := config.Load(func(name string) string { return env[name] })
	require.NoError(t, err)
	_, err = court.Restore(t.Context(), settings, contents.File)
	require.NoError(t, err)
	restored, err := store.OpenSQLiteRelaxedSync(t.Context(), settings.Home.DataPath("store.db"))
	require.NoError(t, err)
	defer restored.Close()
	record, err := restored.GetRecord(t.Context(), "todo")
	require.NoError(t, err)
	require.Equal(t, edict.Done, record.State)

	settings.Temporal = "external"
	_, err = court.Restore(t.Context(), settings, contents.File)
	requireErrorCode(t, i18n.RestoreToFleet, err)
}

func TestListChannelsReportsRecordedHealth(t *testing.T) {
	c := courttest.New(t, nil, courttest.WithConfig(telegramChannelConfig))
	recordHealth := func(health court.ChannelHealth) court.ChannelView {
		health.ChangedAt = time.Now()
		require.NoError(t, c.Store.Chat.SetState(t.Context(), court.ChannelHealthKey("telegram"), health))
		views, err := c.Admin.ListChannels(t.Context(), i18n.English)
		require.NoError(t, err)
		require.Len(t, views, 1)
		return views[0]
	}
	require.Equal(t, court.ChannelOff, recordHealth(court.ChannelHealth{}).State, "no worker holds the lease")

	_, err := c.Store.Fleet.AcquireLease(t.Context(), court.ChannelLease, "worker", time.Hour)
	require.NoError(t, err)
	require.Equal(t, court.ChannelUp, recordHealth(court.ChannelHealth{}).State)
	failing := recordHealth(court.ChannelHealth{SendError: i18n.WebArchived})
	require.Equal(t, court.ChannelDown, failing.State)
	require.Equal(t, i18n.WebArchived.Format(i18n.English), failing.Problem)
}

func TestDiagnosticsReportEachComponent(t *testing.T) {
	c := courttest.New(t, fake.RepeatReply(fake.ReplyText("OK")), courttest.WithConfig(telegramChannelConfig))
	runDiagnostics := func() map[string]court.Finding {
		findings := map[string]court.Finding{}
		c.Admin.RunDiagnostics(t.Context(), i18n.English, func(finding court.Finding) { findings[finding.Name] = finding })
		return findings
	}
	c.Temporal.SetRequestError(errTemporalDown)
	findings := runDiagnostics()
	require.True(t, findings["settings"].OK)
	require.True(t, findings["store"].OK)
	require.False(t, findings["temporal"].OK)
	require.Contains(t, findings["temporal"].Detail, errTemporalDown.Error())
	require.Equal(t, i18n.ChatIsIdle.Format(i18n.English), findings["telegram"].Detail)
	require.Positive(t, c.Model.RequestCount())

	c.WriteHomeFile(config.FileName, "no_such_setting: 1")
	findings = runDiagnostics()
	require.Len(t, findings, 1)
	require.Contains(t, findings["settings"].Detail, "no_such_setting")
}

func TestCompleteSetupSavesOnlyRespondingModel(t *testing.T) {
	c := courttest.New(t, fake.RepeatReply(fake.ReplyText("OK")), courttest.WithEnv("OPENAI_BASE_URL", ""), courttest.WithEnv("SANSHENG_MODEL", ""))
	completeSetup := func(setup config.Setup) (court.SetupResult, error) {
		return c.Admin.CompleteSetup(t.Context(), setup, i18n.English, func(court.Finding) {})
	}
	emptyServer := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(emptyServer.Close)

	_, err := completeSetup(config.Setup{BaseURL: emptyServer.URL})
	requireErrorCode(t, i18n.ModelListFailed, err)
	_, err = completeSetup(config.Setup{BaseURL: emptyServer.URL, Model: "any"})
	requireErrorCode(t, i18n.SetupNotSaved, err)
	require.NoFileExists(t, c.Settings.Home.Path(config.FileName))

	models, err := c.Admin.ListSetupModels(t.Context(), config.Setup{BaseURL: c.ModelURL})
	require.NoError(t, err)
	require.Equal(t, []string{fake.ModelName}, models)
	_, err = completeSetup(config.Setup{BaseURL: c.ModelURL})
	require.NoError(t, err)
	saved, err := c.Settings.Reload()
	require.NoError(t, err)
	require.Equal(t, c.ModelURL, saved.DefaultBaseURL())
	require.Equal(t, fake.ModelName, saved.Model)
}
