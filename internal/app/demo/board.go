package demo

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

// pricesYAML has fictitious prices, so that the dashboard has a cost to show.
const pricesYAML = "prices:\n  " + fake.ModelName + ": {input: 3, output: 15}\n"

// slowChunkInterval is the delay between the chunks of a slow reply, which then takes a few minutes.
const slowChunkInterval = 5 * time.Second

// sampleEdict is an edict that shows one state on the board.
type sampleEdict struct {
	id    edict.ID
	title i18n.Phrase
	steps []sampleStep
	// vetoReason, if set, makes the reviewer veto every draft. question, if set, is asked before the first draft.
	vetoReason, question i18n.Phrase
	// slowStage is the stage in which the model replies slowly. In execution, the first step is still fast.
	slowStage edict.Stage
	budget    edict.Budget
}

type sampleStep struct {
	ministry     edict.AgentID
	description  i18n.Phrase
	outputPath   string
	dependencies []edict.StepID
}

var (
	salesTotalsStep = sampleStep{"hubu", i18n.NewPhrase("Total the sales by region and month.", "按地区、月份汇总销售额。"), "sales.csv", nil}
	reportStep      = sampleStep{"libu", i18n.NewPhrase("Write it up for a reader in a hurry.", "写成一页读得完的报告。"), "report.md", []edict.StepID{"s1"}}

	sampleEdicts = []sampleEdict{
		{id: "sales", title: i18n.NewPhrase("Third-quarter sales report", "第三季度销售报告"), steps: []sampleStep{salesTotalsStep, reportStep}},
		{
			id: "migrate", title: i18n.NewPhrase("Move the orders table to PostgreSQL", "把订单表迁移到 PostgreSQL"),
			vetoReason: i18n.NewPhrase("The plan drops the old table before the copy is verified, and has no way back.", "方案在校验副本之前就删除旧表，且没有回滚办法。"),
			steps:      []sampleStep{{"gongbu", i18n.NewPhrase("Write the migration and its runbook.", "编写迁移脚本与操作手册。"), "runbook.md", nil}},
		},
		{
			id: "launch", title: i18n.NewPhrase("Announce version 2 to our customers", "向客户发布 2.0 版公告"),
			question: i18n.NewPhrase("Is this for existing customers only, or also for the press?", "公告只发给现有客户，还是也面向媒体？"),
			steps:    []sampleStep{{"libu", i18n.NewPhrase("Write the announcement.", "撰写公告。"), "announcement.md", nil}},
		},
		{id: "costs", title: i18n.NewPhrase("Find savings in the cloud bill", "从云账单里找出可省的开支"), steps: []sampleStep{salesTotalsStep, reportStep}, budget: edict.Budget{Calls: 3}},
		{id: "queues", title: i18n.NewPhrase("Compare three message queues", "比较三种消息队列"), slowStage: edict.StageExecute, steps: []sampleStep{
			{"hubu", i18n.NewPhrase("Gather our traffic figures.", "整理现有流量数据。"), "traffic.csv", nil},
			{"bingbu", i18n.NewPhrase("Compare delivery guarantees and limits.", "比较投递保证与各项上限。"), "design.md", []edict.StepID{"s1"}},
			{"gongbu", i18n.NewPhrase("Estimate the work of running each.", "评估各自的运维成本。"), "operations.md", []edict.StepID{"s1"}},
			{"libu", i18n.NewPhrase("Recommend one, with reasons.", "给出推荐及理由。"), "advice.md", []edict.StepID{"s2", "s3"}},
		}},
		{id: "audit", title: i18n.NewPhrase("Security review of the login service", "登录服务安全审查"), slowStage: edict.StageReview, steps: []sampleStep{
			{"xingbu", i18n.NewPhrase("Review sessions and password resets.", "审查会话与密码重置流程。"), "findings.md", nil},
		}},
		{id: "weekly", title: i18n.NewPhrase("This week's engineering report", "本周研发周报"), slowStage: edict.StageInspect, steps: []sampleStep{salesTotalsStep, reportStep}},
		{id: "onboard", title: i18n.NewPhrase("A first-week guide for new engineers", "新工程师入职首周指南"), slowStage: edict.StageDraft, steps: []sampleStep{
			{"libu", i18n.NewPhrase("Write the guide.", "撰写指南。"), "guide.md", nil},
		}},
	}

	slowReplyText  = i18n.NewPhrase("Reading what the earlier steps handed in before I write anything. A scripted model is saying this, slowly, so that you can watch it arrive. ", "先通读前序步骤交来的材料，再动笔。这一段是脚本模型写的，故意放慢，好让你看到文字逐步出现。")
	sampleCSV      = i18n.NewPhrase("region,July,August,September\nNorth,412,438,501\nSouth,388,371,402\nWest,254,290,347\n", "地区,七月,八月,九月\n华北,412,438,501\n华南,388,371,402\n西部,254,290,347\n")
	sampleMarkdown = i18n.NewPhrase("# %s\n\n**In short:** a scripted model wrote this page, to show how a file reads here.\n\n| Region | Change |\n|---|---:|\n| North | +22%% |\n| West | +37%% |\n",
		"# %s\n\n**结论：**此页由脚本模型写成，用来展示文件的阅读效果。\n\n| 地区 | 变化 |\n|---|---:|\n| 华北 | +22%% |\n| 西部 | +37%% |\n")
	acceptanceSummary = i18n.NewPhrase("Every file that the plan named is there and meets its criteria. (A scripted model wrote this.)", "方案所列文件俱已齐备，符合验收标准。（以上由脚本模型写成。）")
)

// Populate issues the main demo edict and sample edicts that fill every column of the board. It also adds data for the other
// pages.
func (e *Environment) Populate(ctx context.Context, c *court.Court) error {
	if err := config.WriteText(c.Settings.Home.Path("config.yaml"), []byte(pricesYAML)); err != nil {
		return err
	}
	for _, sample := range sampleEdicts {
		if _, err := c.Edicts.Issue(ctx, court.Request{ID: sample.id, Text: sample.title.Format(e.lang), Budget: sample.budget}); err != nil {
			return err
		}
	}
	return e.seedActivity(ctx, c)
}

// withSampleEdicts handles calls for the sample edicts, and delegates the others to script.
func withSampleEdicts(script fake.Script, lang i18n.Lang, replyDelay time.Duration) fake.Script {
	return func(call fake.Call) fake.Reply {
		i := slices.IndexFunc(sampleEdicts, func(sample sampleEdict) bool { return sample.id == call.Edict })
		if i < 0 {
			return script(call)
		}
		waitUnlessCancelled(call, replyDelay)
		reply := sampleEdicts[i].buildReply(call, lang)
		if call.Stage == sampleEdicts[i].slowStage && call.Step != "s1" {
			reply.Text, reply.Unfragmented, reply.FragmentDelay = strings.Repeat(slowReplyText.Format(lang), 6)+"\n"+reply.Text, false, slowChunkInterval
		}
		return reply
	}
}

func (s sampleEdict) buildReply(call fake.Call, lang i18n.Lang) fake.Reply {
	plan := edict.Plan{Title: s.title.Format(lang), Goal: s.title.Format(lang), Criteria: []string{stepReport.Format(lang)}}
	for i, step := range s.steps {
		plan.Steps = append(plan.Steps, edict.Task{
			ID: edict.StepID(fmt.Sprint("s", i+1)), Ministry: step.ministry, Task: step.description.Format(lang), Outputs: []string{step.outputPath}, After: step.dependencies,
		})
	}
	switch {
	case call.Stage == edict.StageDraft && !strings.Contains(call.Text(), s.question.Format(lang)):
		return fake.AskQuestion(s.question.Format(lang))
	case call.Stage == edict.StageDraft:
		return fake.DraftPlan(plan)
	case call.Stage == edict.StageReview && s.vetoReason.En != "":
		return fake.Veto(s.vetoReason.Format(lang))
	case call.Stage == edict.StageReview:
		return fake.Approve()
	case call.Stage == edict.StageExecute:
		task, err := plan.FindTask(call.Step)
		if err != nil {
			return fake.CallTools(fake.Finish(stepReport.Format(lang)))
		}
		output, content := task.Outputs[0], sampleMarkdown.Format(lang, plan.Title)
		if path.Ext(output) == ".csv" {
			content = sampleCSV.Format(lang)
		}
		if output == reportStep.outputPath {
			chart := fake.WriteFile("sales.svg", drawSalesChart(sampleCSV.Format(lang)))
			return fake.CallTools(chart, fake.WriteFile(output, content+"\n![sales.svg](sales.svg)\n"), fake.Finish(stepReport.Format(lang)))
		}
		return fake.CallTools(fake.WriteFile(output, content), fake.Finish(stepReport.Format(lang)))
	}
	return fake.Accept(acceptanceSummary.Format(lang))
}
