package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestSavedTemplateIssuesEdict(t *testing.T) {
	home, c := newRunningHome(t, approveAll)
	home.requireOutput("issue Summarise January --id e1")
	require.Contains(t, home.requireOutput("templates save e1 monthly --param month=January"), "--template monthly")
	require.Regexp(t, `monthly .* month\*? +-`, home.requireOutput("templates"))
	require.Contains(t, home.requireOutput("__complete issue --template", ""), "monthly\t")

	home.requireOutput("issue --template monthly --set month=February")
	require.Contains(t, c.Model.Calls(edict.StageDraft)[1].Text(), "Summarise February")
	require.Regexp(t, `(?s)Summarise \{\{month\}\}.*4 calls.*runs: 1`, home.requireOutput("templates show monthly"))
}
