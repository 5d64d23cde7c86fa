package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

var (
	greeting  = i18n.NewPhrase("What can you do for me?", "你能替我办什么？")
	chatReply = i18n.NewPhrase("I answer questions, and hand real work to the court as an edict. (I am a scripted model, so I say this whatever you ask.)",
		"臣答闲问；若是差事，便立为旨意交三省六部办理。（臣是脚本模型，无论问什么都这样回答。）")

	debateTopic    = i18n.NewPhrase("Should the orders service move from SQLite to PostgreSQL?", "订单服务该不该从 SQLite 迁到 PostgreSQL？")
	debateSpeeches = map[edict.AgentID]i18n.Phrase{
		"bingbu": i18n.NewPhrase("**Move.** Two writers already queue behind one lock at noon, and we plan a third.", "**该迁。**午间已有两个写入方排队等同一把锁，而我们还要加第三个。"),
		"hubu":   i18n.NewPhrase("**Not yet.** A managed server costs more each month than the delays do. Measure the waits first.", "**暂缓。**托管服务器每月的开销高于延迟的损失。应先测出等待时间。"),
		"gongbu": i18n.NewPhrase("**Move, in two stages.** Write to both for a week, compare, then switch the reads.", "**分两步迁。**先双写一周，核对无误再切换读取。"),
	}
	debateConclusion = i18n.NewPhrase("Move in two stages, and keep the SQLite file until a week of orders has matched. (A scripted model argued all of this.)",
		"分两步迁移；一周的订单核对一致之前，保留 SQLite 文件。（以上均由脚本模型写成。）")
	memoryNote = i18n.NewPhrase("Amounts are in thousands of yuan.", "金额以千元为单位。")
)

// seedActivity runs a conversation that issues the main demo edict, holds a debate, and adds a schedule and a note.
func (e *Environment) seedActivity(ctx context.Context, c *court.Court) error {
	var group errgroup.Group
	group.Go(func() error {
		if _, err := c.Audiences.HandleMessage(ctx, court.Message{Text: greeting.Format(e.lang)}); err != nil {
			return err
		}
		_, err := c.Audiences.HandleMessage(ctx, court.Message{Text: e.EdictText, EdictRequest: court.Request{ID: "demo"}})
		return err
	})
	group.Go(func() error {
		debate, err := c.Debates.Open(ctx, court.DebateRequest{Topic: debateTopic.Format(e.lang), Officials: []edict.AgentID{"bingbu", "hubu", "gongbu"}})
		if err == nil {
			_, err = c.Debates.RunRound(ctx, debate.ID, nil)
		}
		if err == nil {
			_, err = c.Debates.Conclude(ctx, debate.ID)
		}
		return err
	})
	group.Go(func() error {
		scheduleText := i18n.NewPhrase("weekdays 07:30", "工作日 07:30").Format(e.lang)
		_, err := c.Schedules.Add(ctx, court.Schedule{Name: "morning", When: scheduleText, Zone: "Asia/Shanghai", Job: court.Job{Kind: court.BriefingJob, Lang: e.lang}})
		return err
	})
	group.Go(func() error {
		_, err := c.Memory.SaveNote(ctx, court.SaveNoteRequest{Agent: "hubu", Text: memoryNote.Format(e.lang)})
		return err
	})
	return group.Wait()
}

// withConversations handles calls that belong to no edict, and delegates the others to script.
func withConversations(script fake.Script, lang i18n.Lang, replyDelay time.Duration) fake.Script {
	return func(call fake.Call) fake.Reply {
		if call.Stage == "doctor" && len(call.Tools) > 0 {
			return fake.CallTools(fake.Finish("ready"))
		}
		if !call.Edict.IsUsageScope() {
			return script(call)
		}
		waitUnlessCancelled(call, replyDelay)
		switch {
		case call.Stage == edict.StageTriage && strings.HasSuffix(call.LatestText(), edictText.Format(lang)+"\n"):
			return fake.ReplyText(`{"kind": "edict"}`)
		case call.Stage == edict.StageTriage:
			return fake.ReplyText(fmt.Sprintf(`{"kind": "chat", "reply": %q}`, chatReply.Format(lang)))
		case call.Stage == edict.StageDebate && call.Agent == edict.Taizi:
			return fake.ReplyText(fmt.Sprintf(`{"conclusion": %q, "agree": ["bingbu", "gongbu"]}`, debateConclusion.Format(lang)))
		case call.Stage == edict.StageDebate && debateSpeeches[call.Agent].En != "":
			return fake.ReplyText(debateSpeeches[call.Agent].Format(lang))
		}
		return fake.ReplyText(i18n.NewPhrase("A scripted model has no opinion on this.", "脚本模型对此没有意见。").Format(lang))
	}
}
