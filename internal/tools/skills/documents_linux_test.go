package skills_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/formats"
)

// findDocumentsPython returns the first python3 on PATH that has the libraries of the documents skill and of its tests.
func findDocumentsPython(t testing.TB) string {
	t.Helper()
	const script = `import importlib.util as u
raise SystemExit(not all(map(u.find_spec, "docx pptx xlsxwriter typst matplotlib markdown_it pypdfium2 yaml pytest openpyxl".split())))`
	for _, directory := range filepath.SplitList(os.Getenv("PATH")) {
		python := filepath.Join(directory, "python3")
		if exec.CommandContext(t.Context(), python, "-c", script).Run() == nil {
			return python
		}
	}
	testutil.SkipOnError(t, errors.New("no python3 on PATH has the libraries of the documents skill; see .ci/web-tools"))
	return ""
}

func getDocumentsDirectory(t testing.TB) string {
	t.Helper()
	directory, err := filepath.Abs("builtin/documents")
	require.NoError(t, err)
	return directory
}

func TestDocumentsPytestSuite(t *testing.T) {
	command := exec.CommandContext(t.Context(), findDocumentsPython(t), "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "builtin/documents_tests")
	command.Env = append(os.Environ(), "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestDocumentsExamplesBuildInSandboxAndPassValidation(t *testing.T) {
	python, skillDirectory, workDirectory := findDocumentsPython(t), getDocumentsDirectory(t), t.TempDir()
	box := sandbox.New(sandbox.Options{ToolchainDirs: []string{filepath.Dir(filepath.Dir(python))}})
	testutil.SkipOnError(t, box.CheckReady(t.Context()))

	manifest, err := os.ReadFile(filepath.Join(skillDirectory, "SKILL.md"))
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)````markdown\n(.*?)````|```yaml\n(.*?)```").FindAllStringSubmatch(string(manifest), -1)
	require.Len(t, examples, 4)
	definition, err := os.ReadFile(filepath.Join(skillDirectory, "tool.yaml"))
	require.NoError(t, err)
	var tool struct{ Command string }
	require.NoError(t, yaml.Unmarshal(definition, &tool))

	require.NoError(t, os.Mkdir(filepath.Join(workDirectory, ".sansheng-build"), 0o700))
	for name, content := range map[string]string{
		"report.md": examples[0][1], "slides.md": examples[1][1], "book.yaml": examples[2][2], "chart.yaml": examples[3][2],
		"regions.csv": "Region,Revenue,Growth\nEast,1250,0.124\nWest,900,-0.03\n",
		"orders.csv":  "Order,Region,Units,Price\n00123,East,10,125\n00124,West,3,300\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(workDirectory, ".sansheng-build", name), []byte(content), 0o600))
	}
	_, err = exec.LookPath("/usr/bin/soffice") // the command's PATH omits the other directories of the test's PATH
	hasLibreOffice := err == nil
	cacheDirectory := t.TempDir()

	for _, example := range []struct{ source, output, expectedText string }{
		{"report.md", "report.docx", "12.4%"},
		{"report.md", "report.pdf", "12.4%"},
		{"slides.md", "slides.pptx", "华西需要复核价格"},
		{"book.yaml", "book.xlsx", "2150"},
		{"chart.yaml", "chart.png", ""},
	} {
		t.Run(example.output, func(t *testing.T) {
			// LibreOffice takes seconds to start, so only the DOCX is rendered with it.
			script, isRendered := tool.Command, example.output != "report.docx" || hasLibreOffice
			if example.output == "slides.pptx" || example.output == "book.xlsx" {
				script, isRendered = script+" --no-render", false
			}
			var stdout bytes.Buffer
			result, err := box.Run(t.Context(), sandbox.Command{
				Script: script, Dir: workDirectory, CacheDir: cacheDirectory, Stdout: &stdout,
				Stdin:  strings.NewReader(fmt.Sprintf(`{"source": ".sansheng-build/%s", "output": %q}`, example.source, example.output)),
				Mounts: []sandbox.Mount{{Host: skillDirectory, Target: ".skills/documents"}},
				Env:    []string{"SKILL=.skills/documents", "PATH=" + filepath.Dir(python) + ":/usr/bin:/bin"},
			})
			require.NoError(t, err)
			require.Zero(t, result.ExitCode, result.Output)
			var reply struct {
				PageImages []string `json:"page_images"`
			}
			require.NoError(t, json.Unmarshal(stdout.Bytes(), &reply))
			if isRendered {
				require.Len(t, reply.PageImages, 1, stdout.String())
				require.FileExists(t, filepath.Join(workDirectory, reply.PageImages[0]))
			}

			content, err := os.ReadFile(filepath.Join(workDirectory, example.output))
			require.NoError(t, err)
			require.NoError(t, formats.Validate(t.Context(), example.output, content))
			if isRendered && formats.IsDocument(example.output) {
				tree := workspace.Tree{example.output: {Hash: edict.HashOf(content)}, reply.PageImages[0]: {}}
				require.Equal(t, reply.PageImages, tree.ListPageImages(example.output))
			}
			if example.expectedText != "" {
				text, err := formats.ExtractText(t.Context(), example.output, content)
				require.NoError(t, err)
				require.Contains(t, text, example.expectedText)
			}
		})
	}
}

// BenchmarkDocuments writes a 20-page report and a 100,000-row workbook. The target for each is 10 s and 500 MB.
func BenchmarkDocuments(b *testing.B) {
	python, skillDirectory, workDirectory := findDocumentsPython(b), getDocumentsDirectory(b), b.TempDir()
	page := "# Section\n\n" + strings.Repeat("Revenue grew in each region, and costs were flat. ", 12) +
		"\n\n```chart\ntitle: Revenue\ndata: [[Month, East, West], [Jul, 400, 310], [Aug, 420, 300], [Sep, 430, 290]]\n```\n\n" +
		"| Region | Units | Revenue | Growth |\n|---|---|---|---|\n" + strings.Repeat("| East | 120 | 1,250 | 12.4% |\n", 10) +
		"\n<!-- pagebreak -->\n\n"
	orders := []byte("Order,Date,Region,Product,Units,Price\n")
	for row := range 100_000 {
		orders = fmt.Appendf(orders, "%07d,2026-09-%02d,Region %d,产品 %d,%d,%d.50\n", row, row%30+1, row%8, row%500, row%20+1, row%900)
	}
	for name, content := range map[string]string{
		"report.md":  strings.Repeat(page, 20),
		"orders.csv": string(orders),
		"book.yaml": `sheets: [{name: Orders, csv: orders.csv, columns: [Order, Date, Region, Product, Units, Price,
  {name: Amount, formula: "[Units] * [Price]", total: sum}]}]`,
	} {
		require.NoError(b, os.WriteFile(filepath.Join(workDirectory, name), []byte(content), 0o600))
	}
	// The child's ru_maxrss includes the memory of the test process, and VmHWM does not.
	const script = `import sys, court_documents
court_documents.build_document(*sys.argv[1:], render=False)
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])`
	for _, paths := range [][2]string{{"report.md", "report.docx"}, {"report.md", "report.pdf"}, {"book.yaml", "book.xlsx"}} {
		b.Run(paths[1], func(b *testing.B) {
			for b.Loop() {
				command := exec.CommandContext(b.Context(), python, "-B", "-c", script, paths[0], paths[1])
				command.Dir = workDirectory
				command.Env = append(os.Environ(), "PYTHONPATH="+skillDirectory)
				command.Stderr = os.Stderr
				output, err := command.Output()
				require.NoError(b, err)
				state := command.ProcessState
				b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "cpu-s")
				var peakKiB float64
				_, err = fmt.Sscan(string(output), &peakKiB)
				require.NoError(b, err, "%s", output)
				b.ReportMetric(peakKiB/1024, "peak-MiB")
			}
		})
	}
}
