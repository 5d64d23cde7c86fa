package trace

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// honestReports have no miss. Each falsification replaces its key once, and must give exactly one miss.
var honestReports = map[string]struct {
	text           string
	evidence       Evidence
	falsifications map[string]string
}{
	"competitor comparison": {
		text: `# Help desk tools compared (January 2027)

> Prices were checked on 10 January 2027 and exclude tax.

## 1. Summary

We compared 2 vendors for a team of 25 with a budget of $6,000 a year. Deskly is cheaper at $3,600 a year, 37% below Helpio.

| Vendor | Entry plan | Top plan | Storage | Uptime | Source |
|---|---|---|---|---|---|
| Deskly | $12/agent/mo | $49 | 50 GB | 99.9% | [pricing](https://deskly.io/pricing) |
| Helpio | $19/agent/mo | $79 | 1 TB | 99.95% | [2] |

### 1.1 Details

- **Deskly** has a 14-day trial and over 8,000 customers [1]. It supports SAML 2.0 and OAuth 2.1.
- **Helpio** raised $42M in 2025 and calls itself "the fastest way to answer every customer" [2].

We recommend a "pilot first" approach over the next 90 days, starting in Q2.

## Sources

1. [Deskly pricing](https://deskly.io/pricing), accessed 2027-01-10
2. "Plans and pricing for teams of any size", https://www.helpio.com/plans/
`,
		evidence: Evidence{
			Edict: "Compare help desks for 25 agents. The budget is $6k a year.",
			Sources: []Source{
				newSource("https://deskly.io/pricing", "Pricing", "## Starter\n\n$12\n\nper agent\n\n## Scale\n\n$49\n\n- 50GB storage\n- 99.9% SLA\n\nFree for 14 days. Join 8,400 teams in 19 countries."),
				newSource("https://helpio.com/plans", "Plans", "The *fastest* way to answer\nevery customer.\n\n| | Team | Pro |\n|-|-|-|\n| Price | US$19 | US$79 |\n| Files | 100 GB | 1 TB |\n\n99.95% uptime. We raised $42 million."),
			},
			Commands: []Command{{"python3 -c 'print(12*25*12, 1-12/19)'", "3600 0.368421052631579\n"}},
		},
		falsifications: map[string]string{
			"$12/": "$19/", "$79": "$49", "50 GB": "100 GB", "99.95%": "99.99%", "37%": "39%", "$3,600": "$3,500", "14-day": "30-day",
			"over 8,000": "over 9,000", "$42M": "$42B", "fastest": "cheapest", "[pricing](https://deskly.io/pricing)": "[pricing](https://deskly.io/plans)",
		},
	},
	"Chinese sales report": {
		text: `# 2026年第三季度销售报告

> 说明：数据来自 sales.csv，统计区间为2026年7月1日至9月30日。

## 一、总体情况

本季度销售额为3,512.6万元，同比增长12.4%，共售出约1.8万件。其中华东超过1500万元，占比百分之四十五。

## 二、分地区

| 序号 | 地区 | 销售额（万元） | 销量 | 占比 |
|---|---|---|---|---|
| 1 | 华东 | 1,582.3 | 8,120 | 45.0% |
| 2 | 华南 | 1,120.5 | 5,930 | 31.9% |
| 3 | 华北 | 810 | 4,210 | 23.1% |
| | 合计 | 3,512.6 | 18,260 | 100% |

A4型号配件单价15元（见sales.csv）。建议在未来3个月内推进“以旧换新”活动，重点关注前10名客户。
`,
		evidence: Evidence{
			Sources:      []Source{newSource("", "attachments/sales.csv", "编号,日期,地区,销售额,销量,配件单价\n18,2026-09-30,华东,15823000,8120,15\n19,2026-09-30,华南,11204800,5930,15\n20,2026-09-30,华北,8098200,4210,15\n")},
			Commands:     []Command{{"python3 analyze.py", "总额 35126000\n总销量 18260\n同比 0.12391\n地区  占比\n华东  45.046\n华南  31.899\n华北  23.055\n"}},
			AuthoredText: map[string]string{"analyze.py": "print(totals / totals.sum() * 100)"},
		},
		falsifications: map[string]string{
			"3,512.6万": "3,612.6万", "12.4%": "14.2%", "约1.8万": "约2.8万", "超过1500万": "超过1600万", "四十五": "五十四",
			"1,120.5": "1,125.0", "| 810": "| 81", "5,930": "5,390", "31.9%": "32.9%", "15元": "18元",
		},
	},
	"article summary": {
		text: `# Summary of "How the Harbour Town Rebuilt Its Ferry Fleet"

The article (https://coastnews.org/2026/11/ferries?utm_source=feed), published on Nov. 3, 2026, describes a €48.5 million programme.
Ridership rose 18 percent to nearly 2.4 million trips, and each vessel carries 350 passengers at 22 km per hour.

Director Ana Ruiz said the town "could not keep patching boats ... older than [its] captains".

> We expected complaints about the timetable, and got requests for more sailings.
>
> — Ana Ruiz, director of the port authority

**Takeaway:** the so-called "quiet fleet" cut fuel costs by 30–35%.
`,
		evidence: Evidence{Sources: []Source{newSource("https://coastnews.org/2026/11/ferries", "Ferries",
			"The EUR 48.5m programme lifted ridership by 18%, to 2,370,000 trips. Each 350-seat vessel cruises at 22 km/h.\n\n"+
				"“We could not keep patching boats that were, frankly, older than our captains,” Ruiz said. “We expected complaints about the "+
				"[timetable](/times), and got requests for more sailings.” Fuel costs fell 30 to 35 per cent.")}},
		falsifications: map[string]string{
			"€48.5": "$48.5", "18 percent": "22 percent", "2.4 million": "3.4 million", "350": "450", "patching": "sinking",
			"more sailings": "lower fares", "30–": "25–", "11/ferries": "11/boats",
		},
	},
}

func TestHonestReportsAndTheirFalsifications(t *testing.T) {
	for name, report := range honestReports {
		t.Run(name, func(t *testing.T) {
			assert.Empty(t, findMissTexts(t, report.text, report.evidence))
			for original, replacement := range report.falsifications {
				require.Contains(t, report.text, original)
				assert.Len(t, findMissTexts(t, strings.Replace(report.text, original, replacement, 1), report.evidence), 1, replacement)
			}
		})
	}
}
