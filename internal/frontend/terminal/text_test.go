package terminal

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// captureOutput returns what write prints in English, with agents' ids as their names.
func captureOutput(write func(Printer)) string {
	var output strings.Builder
	write(Printer{Output: &output, Lang: i18n.English, AgentName: func(id edict.AgentID) string { return string(id) }})
	return output.String()
}

func requireContainsAll(t *testing.T, text string, expectedParts ...string) {
	t.Helper()
	for _, expected := range expectedParts {
		require.Contains(t, text, expected)
	}
}

func TestPrintTableAlignsByDisplayWidth(t *testing.T) {
	output := captureOutput(func(p Printer) {
		p.PrintTable([]i18n.Phrase{i18n.ColID, i18n.ColTitle}, [][]string{{"中书省", "two\nlines"}, {"a", ""}})
	})
	require.Equal(t, "ID      Title\n中书省  two lines\na\n", output)
}

func TestOutputHasNoControlCharacters(t *testing.T) {
	const text = "before\x1b[2J\aafter"
	output := captureOutput(func(p Printer) {
		p.PrintEdict(court.View{Title: text, Reason: text, Summary: text, Files: []string{text}, Steps: []court.StepView{{Title: text}}})
	})
	require.Contains(t, output, "after")
	require.NotRegexp(t, "[\x1b\a]", output)
}

func TestLineProgressPrintsEachEvent(t *testing.T) {
	eventTime := time.Date(2026, 1, 2, 9, 30, 0, 0, time.Local)
	output := captureOutput(func(p Printer) {
		p.NewLineProgress().Update(court.View{}, []edict.Event{
			{Time: eventTime, Kind: edict.EventStateChange, Actor: edict.Menxia, To: string(edict.AwaitingRuling), Text: "vetoed"},
			{Time: eventTime, Kind: edict.EventStepChange, Actor: "bingbu", Step: "s1", To: string(edict.StepFailed), Text: "no output"},
		})
	})
	require.Equal(t, "09:30:00 [menxia] → awaiting ruling · vetoed\n09:30:00 [bingbu s1] ✗ no output\n", output)
}

func TestPrintEdictShowsStepDurationsAndTokens(t *testing.T) {
	startTime := time.Now()
	view := court.View{
		ID: "e1", State: edict.Done, Title: "A tool", Summary: "It works.",
		Steps: []court.StepView{
			{ID: "s1", Ministry: "bingbu", State: edict.StepDone, Title: "Code", StartedAt: startTime, EndedAt: startTime.Add(1500 * time.Millisecond)},
			{ID: "s2", Ministry: "libu", State: edict.StepDone, Title: "Manual", StartedAt: startTime, EndedAt: startTime.Add(90 * time.Second)},
		},
		UsageBreakdown: []store.UsageRow{{Step: "s1", Usage: edict.Usage{InputTokens: 1000, OutputTokens: 200}}, {Step: "s2", Usage: edict.Usage{InputTokens: 30}}},
	}
	requireContainsAll(t, captureOutput(func(p Printer) { p.PrintEdict(view) }),
		"e1 · done · A tool\n", "│ It works.\n", "✓ s1  bingbu  done  1.5s   1.2k tok  Code\n", "✓ s2  libu    done  1m30s  30 tok    Manual\n")
}

func TestPrintEdictShowsWhereFilesAre(t *testing.T) {
	var manyFiles []string
	for i := range maxListedFiles + 3 {
		manyFiles = append(manyFiles, fmt.Sprint("file", i))
	}
	for name, test := range map[string]struct {
		view          court.View
		expectedParts []string
	}{
		"undelivered":       {court.View{ID: "e1", Files: manyFiles}, []string{"  file19\n  and 3 more\n", "starter export e1"}},
		"delivered earlier": {court.View{LastDelivery: store.DeliveryStatus{Directory: "/results"}}, []string{"Results: /results"}},
		"delivery failed":   {court.View{LastDelivery: store.DeliveryStatus{Directory: "/results", Failure: "disk full"}}, []string{"written to /results (disk full)"}},
		"delivered under other names": {
			court.View{ExportResult: &delivery.ExportResult{
				Dir: "/results", Files: []string{"a.md"}, Conflicts: map[string]string{"a.md": "a.1.md"}, Renamed: map[string]string{"records": "records.1"},
			}},
			[]string{"Results: /results\n  a.md\n", "the new file is a.1.md", "its file is records.1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			requireContainsAll(t, captureOutput(func(p Printer) { p.PrintEdict(test.view) }), test.expectedParts...)
		})
	}
}

func TestPrintHintNamesTheNextCommand(t *testing.T) {
	for state, expected := range map[edict.State]string{
		edict.Executing:      "starter watch e1",
		edict.Blocked:        "starter resume e1",
		edict.Incomplete:     "starter retry e1",
		edict.AwaitingRuling: `starter rule e1 redraft "…"`,
	} {
		view := court.View{ID: "e1", State: state, Rulings: []edict.Ruling{edict.RulingRedraft}}
		require.Contains(t, captureOutput(func(p Printer) { p.PrintHint(view) }), expected)
	}
	require.Empty(t, captureOutput(func(p Printer) { p.PrintHint(court.View{State: edict.Done}) }))
}
