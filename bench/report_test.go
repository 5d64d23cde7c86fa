package main

import (
	"encoding/xml"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func newSampleReport() *report {
	return &report{workloads: listWorkloads(false, 1), results: []result{
		{Workload: workloadThroughput, System: sansheng, JobCount: 200, Duration: 10 * time.Second},
		{Workload: workloadThroughput, System: pyFlat, JobCount: 200, Duration: 40 * time.Second},
		{Workload: workloadThroughput, System: pyTasks, JobCount: 200, Duration: 25 * time.Second},
		{Workload: workloadThroughput, System: crewParallel, JobCount: 10, Duration: time.Millisecond, Failure: "it left a file out"},
		{Workload: workloadThroughput, System: jsFlat, JobCount: 200, Duration: 5 * time.Second},
	}}
}

func TestRatiosUseBestSuccessfulPeer(t *testing.T) {
	text := strings.Join(strings.Fields(newSampleReport().renderMarkdown()), " ")
	require.Contains(t, text, "| 20 /s | 8 /s, langgraph/tasks | 2.50 | ≥ 2 | met |")
	require.Contains(t, text, "| 20 /s | 40 /s, langgraphjs/flat | 0.50 | ≥ 1 | **short** |")
	require.Contains(t, text, "| – | 200 ms, the limit | | ≤ 1 | not measured |")
	require.Regexp(t, `crewai/parallel \| \| \*\*failed\*\*[ |]+it left a file out`, text)
}

func TestWriteDocsPreservesSurroundingText(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("docs/reference", 0o755))
	require.NoError(t, os.WriteFile(docsPagePath, []byte("before\n"+startMarker+"\nstale\n"+endMarker+"\nafter\n"), 0o644))
	require.NoError(t, newSampleReport().writeDocs())
	text, err := os.ReadFile(docsPagePath)
	require.NoError(t, err)
	require.Equal(t, "before\n"+startMarker+"\n\n"+newSampleReport().renderMarkdown()+"\n\n"+endMarker+"\nafter\n", string(text))

	svg, err := os.ReadFile(chartPath)
	require.NoError(t, err)
	var parsed struct {
		Texts []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal(svg, &parsed))
	require.Subset(t, parsed.Texts, []string{"1.25× better", "2.00× worse"})
}
