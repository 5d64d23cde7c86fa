package terminal

import (
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
)

func TestLiveViewFitsTheWindow(t *testing.T) {
	const width, height = 60, 16
	view := court.View{ID: "e1", Title: strings.Repeat("long ", 30), State: edict.Executing, StateChangedAt: time.Now()}
	for range 20 {
		view.Steps = append(view.Steps, court.StepView{ID: "s", State: edict.StepRunning, StartedAt: time.Now()})
	}
	model := &liveModel{Printer: Printer{AgentName: func(edict.AgentID) string { return "agent" }}}
	model.Update(tea.WindowSizeMsg{Width: width, Height: height})
	model.Update(updateMsg{view: view, latestEvent: "wrote a.md"})
	model.Update(tickMsg{})

	content := ansi.Strip(model.View().Content)
	requireContainsAll(t, content, "⠙ executing", "and 12 more", "wrote a.md")
	lines := strings.Split(content, "\n")
	require.LessOrEqual(t, len(lines), height)
	for _, line := range lines {
		require.Less(t, ansi.StringWidth(line), width)
	}

	view.State = edict.Done
	model.Update(updateMsg{view: view})
	require.Empty(t, model.View().Content)
}
