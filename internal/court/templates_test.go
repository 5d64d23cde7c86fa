package court_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

func TestSavedTemplateRendersAndHasEstimate(t *testing.T) {
	c, ctx := courttest.New(t, fake.ApproveAll(fake.NewTask("s1", "hubu", "report.md"))), t.Context()
	original := c.Run(court.Request{Text: "Report the sales of March"})
	saved, err := c.Templates.Save(ctx, court.SaveTemplateRequest{Edict: original.ID, Name: "sales", Placeholders: map[string]string{"month": "March"}})
	require.NoError(t, err)
	require.Nil(t, saved.Estimate)

	run := c.Run(court.Request{Template: "sales", Values: map[string]string{"month": "April"}, Text: "Be brief."})

	require.Equal(t, edict.HashOf([]byte("Report the sales of April\n\nBe brief.")), run.Record.Request.Text)
	view, err := c.Templates.Get(ctx, "sales", i18n.English)
	require.NoError(t, err)
	require.Equal(t, 1, view.Estimate.RunCount)
	require.Equal(t, run.Usage.Calls, view.Estimate.Calls)
}

func TestSaveTemplateRejectsOpenEdict(t *testing.T) {
	c := courttest.New(t, courttest.WaitForDisconnect)
	id := c.Issue(court.Request{Text: "Report the sales"}).ID
	_, err := c.Templates.Save(t.Context(), court.SaveTemplateRequest{Edict: id, Name: "sales"})
	requireErrorCode(t, i18n.TemplateEdictNotTerminal, err)
}

func TestListTemplatesIncludesInvalidFile(t *testing.T) {
	c := courttest.New(t, nil)
	c.WriteHomeFile("templates/broken.md", "---\nunknown: 1\n---\nWrite")

	views, err := c.Templates.List(t.Context(), i18n.English)

	require.NoError(t, err)
	invalid := slices.DeleteFunc(views, func(view court.TemplateView) bool { return view.Problem == "" })
	require.Len(t, invalid, 1)
	require.Equal(t, "broken", invalid[0].Name)
}
