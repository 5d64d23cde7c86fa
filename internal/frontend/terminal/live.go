package terminal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Progress shows an edict while it is followed.
type Progress interface {
	Update(court.View, []edict.Event)
	Close()
}

// NewLineProgress returns a Progress that prints one plain line for each event.
func (p Printer) NewLineProgress() Progress { return lineProgress{p} }

type lineProgress struct{ Printer }

func (l lineProgress) Update(_ court.View, events []edict.Event) {
	for _, event := range events {
		l.PrintLine(l.FormatEvent(event))
	}
}

func (lineProgress) Close() {}

// NewLiveProgress returns a Progress that redraws a status view below the edict's major events. It reads no input, so Ctrl-C
// still raises a signal.
func (p Printer) NewLiveProgress() Progress {
	l := &liveProgress{Printer: p, done: make(chan struct{})}
	l.program = tea.NewProgram(&liveModel{Printer: p}, tea.WithOutput(p.Output), tea.WithInput(nil), tea.WithoutSignalHandler())
	go func() {
		defer close(l.done)
		_, _ = l.program.Run() // the command works even if the view fails
	}()
	return l
}

type liveProgress struct {
	Printer
	program *tea.Program
	done    chan struct{}
}

func (l *liveProgress) Update(view court.View, events []edict.Event) {
	update := updateMsg{view: view}
	for _, event := range events {
		update.latestEvent = l.FormatEvent(event)
		if event.Kind != edict.EventCall && event.Kind != edict.EventTool && event.To != string(edict.StepRunning) {
			l.program.Send(tea.Println(update.latestEvent)())
			update.latestEvent = ""
		}
	}
	l.program.Send(update)
}

func (l *liveProgress) Close() {
	l.program.Send(updateMsg{})
	l.program.Quit()
	<-l.done
}

type updateMsg struct {
	view        court.View
	latestEvent string
}

type tickMsg struct{}

// liveModel is the Bubble Tea model of the redrawn view.
type liveModel struct {
	Printer
	updateMsg
	frameIndex, width, height int
}

func (m *liveModel) Init() tea.Cmd {
	const frameInterval = 100 * time.Millisecond
	return tea.Tick(frameInterval, func(time.Time) tea.Msg { return tickMsg{} })
}

func (m *liveModel) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case updateMsg:
		m.updateMsg = message
	case tea.WindowSizeMsg:
		m.width, m.height = message.Width, message.Height
	case tickMsg:
		m.frameIndex++
		return m, m.Init()
	}
	return m, nil
}

var (
	pipelineStates = []edict.State{edict.Drafting, edict.Reviewing, edict.Executing, edict.Inspecting}
	spinnerFrames  = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	boldStyle      = ansi.Style{}.Bold()
	faintStyle     = ansi.Style{}.Faint()
)

func (m *liveModel) View() tea.View {
	const reservedRows, minStepRows, minWidth = 8, 6, 40
	view := m.view
	if !view.State.IsWorking() {
		return tea.NewView("")
	}
	stages := make([]string, len(pipelineStates))
	for i, state := range pipelineStates {
		stages[i] = faintStyle.Styled(state.Name().Format(m.Lang))
		if state == view.State {
			stages[i] = boldStyle.Styled(fmt.Sprintf("%c %s %s", spinnerFrames[m.frameIndex%len(spinnerFrames)], state.Name().Format(m.Lang), formatDuration(time.Since(view.StateChangedAt))))
		}
	}
	steps := alignColumns(m.buildStepRows(view))
	if maxRows := max(m.height-reservedRows, minStepRows); len(steps) > maxRows {
		steps = append(steps[:maxRows], i18n.AndMore.Format(m.Lang, len(steps)-maxRows))
	}
	rows := slices.Concat(
		[]string{"", boldStyle.Styled(textutil.TruncateLine(view.Title, 200)) + faintStyle.Styled(" · "+string(view.ID)), strings.Join(stages, faintStyle.Styled(" ─ "))},
		steps, []string{faintStyle.Styled(m.formatUsage(view.Usage)), faintStyle.Styled(m.latestEvent)})
	for i := range rows {
		rows[i] = ansi.Truncate(rows[i], max(m.width-1, minWidth), "…")
	}
	return tea.NewView(strings.Join(rows, "\n"))
}
