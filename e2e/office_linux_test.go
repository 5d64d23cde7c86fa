package e2e

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/packages/packagestest"
	"sansheng/internal/workspace/attach/attachtest"
	"sansheng/internal/workspace/formats"
)

const (
	// totalsScript skips the workbook's title, empty row and refund, and trims the regions' names.
	totalsScript = `import collections, csv
totals = collections.Counter()
for row in csv.reader(open("inputs/.text/销售.xlsx/订单.csv")):
    if len(row) > 2 and row[2] == "完成":
        totals[row[0].strip()] += float(row[1])
lines = ["区域,收入"] + [f"{region},{total:.0f}" for region, total in totals.items()]
open(".sansheng-build/regions.csv", "w").write("\n".join(lines) + "\n")
print(*lines, "合计", f"{sum(totals.values()):.0f}")
`
	workbookSource = "sheets:\n  - name: 汇总\n    csv: .sansheng-build/regions.csv\n    columns: [区域, {name: 收入, total: sum}]\n"
	chartBlock     = "```chart\ntitle: 各区域收入\ncsv: .sansheng-build/regions.csv\n```\n"
)

func buildDocument(source, content, output string) []llmtest.Call {
	source = ".sansheng-build/" + source
	return []llmtest.Call{fake.WriteFile(source, content), fake.NewToolCall("skill_documents", "source", source, "output", output)}
}

// TestOfficeReport turns a workbook, a PDF and a screenshot into a report, a workbook and slides, with the real libraries from a
// local index. The report first has a wrong total, which verification must find.
func TestOfficeReport(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	wheelDirectory := os.Getenv("SANSHENG_TEST_WHEELS")
	if wheelDirectory == "" {
		testutil.SkipOnError(t, errors.New("SANSHENG_TEST_WHEELS does not name a directory with the wheels of .ci/documents-packages"))
	}
	analysis := edict.Task{ID: "s1", Ministry: "hubu", Task: "汇总收入", Outputs: []string{"汇总.xlsx"}}
	writing := edict.Task{ID: "s2", Ministry: "libu", Task: "撰写报告和幻灯片", Outputs: []string{"报告.docx", "汇报.pptx"}, After: []edict.StepID{"s1"}}
	formatReport := func(total string) string {
		return "---\ntitle: 季度报告\n---\n# 结论\n\n收入合计 " + total + " 元，目标为 4,800 元。\n\n" + chartBlock
	}
	const slides = "---\ntitle: 季度汇报\n---\n# 区域收入\n\n" + chartBlock
	stepScripts := map[edict.StepID]fake.Script{
		"s1": fake.ReplyInSequence(fake.CallTools(slices.Concat(
			[]llmtest.Call{fake.WriteFile(".sansheng-build/totals.py", totalsScript), fake.NewToolCall("run", "command", "python3 .sansheng-build/totals.py")},
			buildDocument("summary.yaml", workbookSource, "汇总.xlsx"), []llmtest.Call{fake.Finish("已汇总")})...)),
		"s2": fake.ReplyInSequence(
			fake.CallTools(slices.Concat(buildDocument("report.md", formatReport("5,917"), "报告.docx"), buildDocument("slides.md", slides, "汇报.pptx"),
				[]llmtest.Call{fake.Finish("已写成")})...),
			fake.CallTools(append(buildDocument("report.md", formatReport("4,385"), "报告.docx"), fake.Finish("已更正"))...),
		),
	}
	c := harness.New(t, fake.ApproveAll(analysis, writing).WithStage(edict.StageExecute, func(call fake.Call) fake.Reply { return stepScripts[call.Step](call) }))
	index := packagestest.NewIndex(t, packagestest.Options{})
	index.AddWheelFiles(wheelDirectory)
	useIndex(c, index)
	c.WriteFile("销售.xlsx", string(attachtest.BuildXLSX(attachtest.Sheet{Name: "订单", Rows: [][]any{
		{"第三季度订单"}, {}, {"区域", "金额", "状态"}, {"华东", 1250, "完成"}, {"华东 ", 1415, "完成"}, {"华西", 1720, "完成"}, {"华西", 1532, "退款"},
	}})))
	c.WriteFile("target.pdf", string(attachtest.BuildPDF("The revenue target is 4,800 yuan.")))
	var screenshot bytes.Buffer
	require.NoError(t, png.Encode(&screenshot, image.NewGray(image.Rect(0, 0, 64, 64))))
	c.WriteFile("screenshot.png", screenshot.String())

	view := c.RunForEdict(exitOK, "issue", "写一份季度报告、汇总表和幻灯片", "--id", "e1", "--file", "销售.xlsx", "--file", "target.pdf", "--file", "screenshot.png")

	require.ElementsMatch(t, []string{"汇总.xlsx", "报告.docx", "汇报.pptx"}, view.Files)
	require.Empty(t, view.Verification.Findings)
	executeCalls := c.Model.Calls(edict.StageExecute)
	require.Len(t, executeCalls, 3)
	require.NotContains(t, executeCalls[1].Tools, "run")
	require.Regexp(t, `unverified_figure.*5,917`, executeCalls[2].LatestText())
	for name, expected := range map[string]string{"汇总.xlsx": "4385", "报告.docx": "4,385", "汇报.pptx": "2665"} {
		text, err := formats.ExtractText(t.Context(), name, []byte(c.ReadFile("edicts/e1/"+name)))
		require.NoError(t, err)
		require.Contains(t, text, expected, name)
	}
}

// useIndex points the court's package managers at index.
func useIndex(c *harness.Court, index *packagestest.Index) {
	for _, pair := range index.ListEnv() {
		name, value, _ := strings.Cut(pair, "=")
		c.Env[name] = value
	}
}
