package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
)

func newBenchmarkCourt(b *testing.B) *harness.Court {
	c := harness.New(b, fake.ApproveAll(fake.NewMinistryTasks()...))
	c.Model.DiscardCalls = true
	c.Run(exitOK, "issue", "Initialize the home")
	return c
}

// BenchmarkSixMinistriesInAnOpenCourt times the whole command, and reports the edict's duration from its record.
func BenchmarkSixMinistriesInAnOpenCourt(b *testing.B) {
	c := newBenchmarkCourt(b)
	c.StartWorker()
	c.Run(exitOK, "issue", "Warm up")
	var edictDuration time.Duration
	for b.Loop() {
		view := c.RunForEdict(exitOK, "issue", "Write six files")
		edictDuration += view.StateChangedAt.Sub(view.IssuedAt)
	}
	b.ReportMetric(edictDuration.Seconds()*1000/float64(b.N), "ms/edict")
}

func BenchmarkSixMinistriesWithNoCourtOpen(b *testing.B) {
	c := newBenchmarkCourt(b)
	for b.Loop() {
		c.Run(exitOK, "issue", "Write six files")
	}
}

func BenchmarkList(b *testing.B) {
	c := newBenchmarkCourt(b)
	for b.Loop() {
		c.Run(exitOK, "list")
	}
}

func BenchmarkIdleWorker(b *testing.B) {
	c := newBenchmarkCourt(b)
	totalMB := 0.0
	for b.Loop() {
		worker := c.StartWorker()
		c.Run(exitOK, "issue", "Write six files")
		time.Sleep(2 * time.Second)
		totalMB += readResidentMB(b, worker, "VmRSS")
		worker.Kill()
	}
	b.ReportMetric(totalMB/float64(b.N), "MB")
}

// BenchmarkLargeAttachment reports how much a 50 MB attachment adds to the peak memory of a starter that hosts the court.
func BenchmarkLargeAttachment(b *testing.B) {
	peakReaders := make(chan func() float64, 1)
	var peakMB float64
	c := harness.New(b, oneStepScript.WithStage(edict.StageExecute, fake.ReplyInSequence(
		fake.CallTools(
			fake.NewToolCall("read_file", "path", "inputs/data.csv", "page", 2),
			fake.NewToolCall("run", "command", "wc -l inputs/data.csv > todo.py"),
		), fake.ReplyText("counted"),
	)).WithStage(edict.StageInspect, func(fake.Call) fake.Reply {
		readPeakMB := <-peakReaders
		peakMB = readPeakMB()
		return fake.Accept("")
	}))
	measurePeakMB := func(rowCount int) float64 {
		c.WriteFile("data.csv", strings.Repeat("2027-01-05,north,green tea,12345.67,paid,invoice-1\n", rowCount))
		issue := c.Start("issue", "Count the rows", "--file", "data.csv")
		peakReaders <- func() float64 { return readResidentMB(b, issue, "VmHWM") }
		issue.RequireExitCode(exitOK)
		return peakMB
	}
	addedMB := 0.0
	for b.Loop() {
		addedMB += measurePeakMB(1_000_000) - measurePeakMB(1000)
	}
	b.ReportMetric(addedMB/float64(b.N), "MB-added")
}

// readResidentMB returns a memory field of the process's /proc status: VmRSS for the current size, VmHWM for the peak.
func readResidentMB(b testing.TB, p *harness.Process, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	testutil.SkipOnError(b, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	var kilobytes float64
	_, err = fmt.Sscan(rest, &kilobytes)
	require.NoError(b, err)
	return kilobytes / 1024
}
