package trace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func newSource(url, name, text string) Source {
	return Source{url, name, func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }}
}

func findMissTexts(t *testing.T, text string, evidence Evidence) (texts []string) {
	t.Helper()
	misses, err := FindMisses(t.Context(), []Document{{Path: "report.md", Text: text}}, evidence)
	require.NoError(t, err)
	for _, miss := range misses {
		texts = append(texts, miss.Text)
	}
	return texts
}

// assertMisses compares the texts of the misses, joined by "|", with expected.
func assertMisses(t *testing.T, expected, text string, evidence Evidence) {
	t.Helper()
	assert.Equal(t, expected, strings.Join(findMissTexts(t, text, evidence), "|"), text)
}

func TestMaterialFigures(t *testing.T) {
	for text, expected := range map[string]string{
		"It costs $12, or 15元, up 3% to 4.5 on 16 GB for 1,200 users and 450 teams.":         "$12|15元|3%|4.5|16 GB|1,200|450",
		"收入三千五百万元，增长百分之十二，售出2000件，单价１５元。":                                                    "三千五百万元|百分之十二|2000件|１５元",
		"On 2024-03-12 at 10:30, March 5, 2023, in Q3 FY2024, 12/03/2024 and the 1990s.":     "",
		"2024年3月12日，第3季度，表2.1，第120页，电话13812345678，010-12345678。":                             "",
		"Python 3.12, v2.10, 1.2.3, GPT-4, A4, ISO 27001, Section 4.2, #1234, the 101st, 4K": "",
		"Call +1 415 555 0123 or (415) 555-0123. We compared 3 tools, 24/7, in 30 days.":     "",
		"## 2.1 Overview\n\n3.2 Details follow[^1].\n\n`$99` and\n\n```\n42%\n```":           "",
		"万一失败，千万不要一元化，十分重要，三四百人，几十万用户，二〇二四年，一度统一。":                                           "",
		"| No. | Year | Version |\n|-|-|-|\n| 101 | 2024 | 3.5 |":                            "",
		"It is $5. It is still $5.": "$5",
	} {
		assertMisses(t, expected, text, Evidence{})
	}
}

func TestFigureLookup(t *testing.T) {
	for _, test := range []struct {
		figure, source string
		isFound        bool
	}{
		{"$29", "$28.60", true}, {"$29", "28.4", false}, {"$12", "12 users", false}, {"$12", "€12", false}, {"$12", "12 GB", false},
		{"$12", "Price: 12", true}, {"$12", "**$**12/month", true}, {"$15", "$10-15", true}, {"15元", "¥15", true},
		{"12%", "2024-12-01", false}, {"12%", "order 12", false}, {"12%", "id,n\n12,5", false}, {"12%", "0.1203", true},
		{"12%", "name,growth_pct\na,12", true}, {"12%", `{"churn_rate": 12}`, true}, {"12%", "12 percent", true}, {"0.12", "12%", true},
		{"10%", "10 to 15%", true}, {"12.3%", "12.36%", false}, {"-4.2%", "(4.2)%", true}, {"$1,234", "(1,234)", true},
		{"1,200", "1,234", false}, {"about 1,200", "1,234", true}, {"about 1,200", "1,290", false}, {"about 2,000", "in 2024", false},
		{"over 1,200", "1,310", true}, {"超过1,200", "1,199", false}, {"over 1,200", "2,400", false}, {"1200多", "1280", true},
		{"1,234.5", "1.234,5", true}, {"1.234,5", "1234.5", true}, {"1 234", "1234", true}, {"1,234", "1\u202f234", true}, {"1,234", "1.234", false},
		{"１，２３４", "1234", true}, {"450", "a,b\n120,450", true}, {"120,450", "a,b\n120,450", false}, {"120,450", "a,b\nx,\"120,450\"", true},
		{"$1.2M", "1234567", true}, {"1,200,000", "1.2 million", true}, {"1.2亿", "120 million", true}, {"$3bn", "$3 million", false},
		{"12k", "1.2万", true}, {"三千五百万元", "35000000", true}, {"3500万", "三千五百万", true}, {"百分之十二点五", "12.5%", true},
		{"一亿二千万", "1.2亿", true}, {"三万五元", "35000", true}, {"一百零五元", "105", true}, {"$3-5 million", "$3M or $5M", true},
		{"$1.2 million", "(in thousands)\n\n| Item | 2024 |\n|-|-|\n| Sales | 1,234 |", true}, {"1.2亿元", "地区,收入（万元）\n华东,12000", true},
		{"1亿2000万元", "120000000", true}, {"2亿2000万元", "120000000", false}, {"35000", "3万5千人", true}, {"$12", "plan,users\nA,12", false},
		{"2000 employees", "2100 employees", false}, {"2000 employees", "2,000", true},
		{"1.2 million", "1.234567e+06", true}, {"450", "https://a.org/450", false}, {"16 GB", "16 MB", false}, {"5 kg", "5公斤", true},
	} {
		misses := findMissTexts(t, "It was "+test.figure+".", Evidence{Sources: []Source{newSource("", "data.txt", test.source)}})
		assert.Equal(t, test.isFound, len(misses) == 0, "figure %q in source %q: misses %q", test.figure, test.source, misses)
	}
}

func TestCitedSourceRestrictsLookup(t *testing.T) {
	evidence := Evidence{Edict: "Our budget is $500.", Sources: []Source{
		newSource("https://a.org/p", "A", "$12"), newSource("https://b.org/p", "B", "$15"), newSource("", "in/sales.csv", "x\n777"),
	}}
	for _, layout := range []string{
		"[A](https://a.org/p) costs %s.", "It costs %s (http://www.a.org/p/?utm_source=x#top).", "It costs %s, says [A][a].\n\n[a]: https://a.org/p",
		"It costs %s.[1] B differs [2].\n\n[1] https://a.org/p\n[2] https://b.org/p", "It costs %s [1].\n\n[1]: https://a.org/p",
		"It costs %s [2].\n\n## Sources\n1. https://b.org/p\n2. [A](https://a.org/p)", "It costs %s.[^a]\n\n[^a]: A, https://a.org/p",
		"- It costs %s. See <https://a.org/p>\n- https://b.org/p", "| a | b |\n|-|-|\n| %s | https://a.org/p |\n| x | https://b.org/p |",
		"It costs %s. ([A](https://a.org/p))", "It costs %s. Source: https://a.org/p", "价格为%s（https://a.org/p）。", "见https://a.org/p价格为%s。",
		"It costs %s, see `sales.csv` and https://a.org/p.",
	} {
		assertMisses(t, "", fmt.Sprintf(layout, "$12"), evidence)
		assertMisses(t, "", fmt.Sprintf(layout, "$500"), evidence)
		assertMisses(t, "$15", fmt.Sprintf(layout, "$15"), evidence)
	}
	assertMisses(t, "", "See https://a.org/p. The other costs $15.", evidence)
	misses, err := FindMisses(t.Context(), []Document{{Path: "r.md", Text: "Intro. In sales.csv it is 777 at $15. End."}}, evidence)
	require.NoError(t, err)
	assert.Equal(t, []Miss{{edict.FindingUnverifiedFigure, "r.md", "$15", "In sales.csv it is 777 at $15.", "in/sales.csv"}}, misses)
}

func TestQuotations(t *testing.T) {
	evidence := Evidence{Sources: []Source{newSource("https://a.org/", "A",
		"We **don’t** expect the [new plant](https://a.org/x) to open\nbefore the winter, because it lacks staff. 我们将继续加大研发投入，绝不打价格战。")}}
	for _, text := range []string{
		`"we don't expect the new plant to open"`, "“We don't expect … to open before the winter”", "“before the winter, because [the plant] lacks staff”",
		"> We don't expect the new plant\n> to open before the winter.\n> — Jane Roe, chief executive of the company", "「我们将继续加大研发投入……价格战」",
		"> We don't expect the new plant to open ([A](https://a.org/))", `A "best effort" plan, "The Long Road Back to Steady Growth", a 5" by 7" card`,
		"> **Note:** these are the words of the author alone.", "> [!TIP]\n> These are the words of the author alone.", "> 注：以下内容均为作者本人的分析和判断。",
	} {
		assertMisses(t, "", text, evidence)
	}
	for _, quote := range []string{"We do expect the new plant to open", "before the winter … the new plant to open", "我们将继续减少研发投入，绝不打价格战"} {
		for _, layout := range []string{`"%s"`, "“%s”", "『%s』", "> %s"} {
			assertMisses(t, quote, fmt.Sprintf(layout, quote), evidence)
		}
	}
}

func TestFindUnfetchedSources(t *testing.T) {
	evidence := Evidence{
		Sources:  []Source{newSource("https://a.org/p?id=1", "A", "https://b.org/mentioned"), newSource("", "list.csv", "x,https://c.org/listed,5")},
		Commands: []Command{{"search", "https://d.org/result"}},
	}
	text := "http://www.a.org/p/?id=1&utm_medium=x#s https://a.org/p?id=2 [b](https://b.org/mentioned) https://c.org/listed https://d.org/result. " +
		"http://d.org/result/ `https://e.org` http://localhost:80/x https://api.example.com http://192.168.1.1 http://www.w3.org/2000/svg ![i](https://f.org/i.png)"
	var urls []string
	for _, miss := range FindUnfetchedSources([]Document{{Text: text + " $5"}}, evidence) {
		urls = append(urls, miss.Text)
	}
	assert.Equal(t, []string{"https://a.org/p?id=2", "https://b.org/mentioned", "https://d.org/result"}, urls)
	assert.Equal(t, urls, findMissTexts(t, text, evidence))
}

func TestURLsInChineseProse(t *testing.T) {
	evidence := Evidence{Sources: []Source{newSource("https://a.org/wiki/%E8%8C%B6", "", ""), newSource("https://a.org/p", "", "")}}
	assertMisses(t, "https://b.org/q|https://a.org/wiki/酒", "见https://a.org/p和https://b.org/q，https://a.org/wiki/茶、https://a.org/wiki/酒。", evidence)
}

func TestTableHeaderUnits(t *testing.T) {
	evidence := Evidence{Sources: []Source{newSource("", "a.csv", "sales,share,price\n1234000,0.45,29")}}
	assertMisses(t, "", "| Item | Sales (in thousands) | Share (%) | Price ($) |\n|-|-|-|-|\n| A | 1,234 | 45 | 29 |", evidence)
	assertMisses(t, "1,243|54|19", "| Item | Sales ($k) | Share (%) | Price ($) |\n|-|-|-|-|\n| A | 1,243 | 54 | 19 |", evidence)
	assertMisses(t, "12", "| 指标 | 值 |\n|-|-|\n| 增长率（%） | 12 |", evidence)
	assertMisses(t, "", "单位：万元\n\n| 项目 | 收入 |\n|-|-|\n| 甲 | 123.4 |", evidence)
	assertMisses(t, "", "| Item | Sales ($M) |\n|-|-|\n| A | $1.2 |", evidence)
}

func TestUnchangedClaimsAreSkipped(t *testing.T) {
	original := "It costs $12 (https://a.org). “These are the words of nobody at all.” It grew 5%."
	misses, err := FindMisses(t.Context(), []Document{{Text: strings.Replace(original, "5%", "6%", 1), OriginalText: original}}, Evidence{})
	require.NoError(t, err)
	require.Len(t, misses, 1)
	assert.Equal(t, "6%", misses[0].Text)
}

func TestCommandOutputCannotLaunder(t *testing.T) {
	const report = "Sales grew 42%."
	authored := map[string]string{"report.md": report, "bin/fake.py": "print(f'{0.42:.0%}')", "real.py": "print(new / old - 1)"}
	for command, expected := range map[Command]string{
		{"echo 42%", "42%"}: "42%", {`{"command":"true\necho 42%"}`, "42%"}: "42%", {"grep -o '..%' report.md", "42%"}: "42%",
		{"python bin/fake.py", "42%"}: "42%", {"cat *.md", report}: "42%", {"grep -rn grew .", "./report.md:1:" + report}: "42%",
		{"python real.py", "0.4213"}: "", {"python real.py", "growth 42%"}: "", {"wc -l data.csv", "42 data.csv"}: "42%",
	} {
		assert.Equal(t, expected, strings.Join(findMissTexts(t, report, Evidence{Commands: []Command{command}, AuthoredText: authored}), "|"), command.Input)
	}
	assertMisses(t, "91.4%", "Satisfaction is 91.4%.", Evidence{Commands: []Command{{"data: 91.4%", "0.914"}}})
	const quote = "these are the words of nobody at all"
	assertMisses(t, quote, "“"+quote+"”", Evidence{Commands: []Command{{"echo " + quote, quote}}})
	assertMisses(t, "", "“"+quote+"”", Evidence{Commands: []Command{{"pdftotext a.pdf -", quote}}})
	const table = "| Region | Total |\n|-|-|\n| North | 1,234 |\n"
	assertMisses(t, "", table, Evidence{Commands: []Command{{"python totals.py", table}}})
	assertMisses(t, "1,234", table, Evidence{Commands: []Command{{"cat *.md", table}}})
}

func TestClaimsSpanChunks(t *testing.T) {
	for shift := range 45 {
		source := newSource("", "a.txt", strings.Repeat("x", chunkBytes-shift)+" the plant will cost us $1,234.50 before the winter")
		assertMisses(t, "", "“the plant will cost us $1,234.50 before the winter”", Evidence{Sources: []Source{source}})
	}
}

func TestFindMissesErrors(t *testing.T) {
	documents, cause := []Document{{Text: "$5"}}, errors.New("disk failure")
	broken := Source{Name: "a.csv", Open: func() (io.ReadCloser, error) { return io.NopCloser(iotest.ErrReader(cause)), nil }}
	_, err := FindMisses(t.Context(), documents, Evidence{Sources: []Source{broken}})
	assert.ErrorIs(t, err, cause)
	assert.ErrorContains(t, err, "a.csv")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = FindMisses(ctx, documents, Evidence{})
	assert.ErrorIs(t, err, context.Canceled)
	_, err = FindMisses(t.Context(), []Document{{Text: strings.Repeat("x", MaxDocumentBytes+1)}}, Evidence{})
	assert.ErrorIs(t, err, ErrDocumentTooLarge)
}

func FuzzFindMisses(f *testing.F) {
	for _, report := range honestReports {
		f.Add(report.text)
	}
	f.Add("１，２\xff3% “\xff .5 1e+999 1e-999 约零元 [1] > \"")
	f.Fuzz(func(t *testing.T, text string) {
		evidence := Evidence{Sources: []Source{newSource("", "a.csv", text[len(text)/2:])}, Commands: []Command{{text[:len(text)/3], text}}}
		findMissTexts(t, text, evidence)
		misses, err := FindMisses(t.Context(), []Document{{Text: text, OriginalText: text}}, evidence)
		require.NoError(t, err)
		assert.Empty(t, misses)
	})
}

func BenchmarkLargeCSV(b *testing.B) {
	text := "id,date,region,units,revenue\n" + strings.Repeat("10023,2024-03-12,North,17,1234.56\n", 300_000)
	documents := []Document{{Text: "It was $99.10, or 12%. “These are the words of nobody at all.” https://a.org"}}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, err := FindMisses(b.Context(), documents, Evidence{Sources: []Source{newSource("", "a.csv", text)}})
		require.NoError(b, err)
	}
}

func TestPlaceholderHostCanBeACitation(t *testing.T) {
	documents := []Document{{Path: "a.md", Text: "See http://10.0.0.5/prices and https://example.com/study for details."}}
	require.Empty(t, FindUnfetchedSources(documents, Evidence{}))
	require.Len(t, FindUnfetchedSources(documents, Evidence{Edict: "Summarise http://10.0.0.5/prices"}), 1)
	misses, err := FindMisses(t.Context(), documents, Evidence{})
	require.NoError(t, err)
	require.Len(t, misses, 2)
}

func TestLineCopiedFromEarlierOutputIsFound(t *testing.T) {
	documents := []Document{{Path: "a.md", Text: "Total revenue: 78,700.50\n"}}
	evidence := Evidence{Commands: []Command{{Input: "python3 sum.py", Output: "Total revenue: 78,700.50\n"}}}
	for earlyCommandCount, expectedMissCount := range []int{1, 0} {
		evidence.EarlyCommandCount = earlyCommandCount
		misses, err := FindMisses(t.Context(), documents, evidence)
		require.NoError(t, err)
		require.Len(t, misses, expectedMissCount)
	}
}
