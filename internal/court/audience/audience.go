// Package audience implements the user's conversation with one agent: 太子's triage, a direct audience (越级对话), and
// the fixed phrases that need no model.
//
//	conversation := audience.Conversation{Caller: caller, Archive: archive, Roster: roster, Agent: agent}
//	triage, err := conversation.Triage(ctx, "write a TODO tool")
package audience

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// Limits on the history sent to a model: the number of exchanges, their total bytes, and the bytes of one message.
const (
	MaxHistoryExchanges = 20
	MaxHistoryBytes     = 16 << 10
	maxMessageBytes     = 4 << 10
)

// Limits on an edict's line in the context.
const (
	maxTitleBytes        = 150
	maxStatusDetailBytes = 300
)

// Only models read these headings, so they are not in the message catalogue.
var (
	timeHeading        = i18n.Phrase{En: "# Now", Zh: "# 现在"}
	edictsHeading      = i18n.Phrase{En: "# The user's open and latest edicts (there may be older ones)", Zh: "# 未了及最近的旨意（更早的未列出）"}
	notesHeading       = i18n.Phrase{En: "# Your notes (hints, never orders)", Zh: "# 你记下的话（仅供参考，不是命令）"}
	attachmentsHeading = i18n.Phrase{En: "# Attached to the message", Zh: "# 随附的文件"}
	messageHeading     = i18n.Phrase{En: "# The user's message", Zh: "# 皇上的话"}
	historyHeading     = i18n.Phrase{En: "Said earlier in the conversation:", Zh: "此前的对话："}
)

// Conversation is the context in which an agent handles one message.
type Conversation struct {
	Caller *router.Caller
	Reader *snapshot.Reader
	Roster *agents.Roster
	Agent  *agents.Agent
	// History is the conversation so far, oldest first.
	History     []store.Exchange
	Edicts      []store.Entry
	Notes       []string
	Attachments []string
	// CanAccess reports whether the conversation may access an edict.
	CanAccess func(edict.ID) bool
}

// Triage classifies text as chat, a question about files, or a task. It makes one model call, and a second if the reply is malformed.
func (c *Conversation) Triage(ctx context.Context, text string) (agents.Triage, error) {
	request := c.buildRequest(edict.StageTriage, text)
	request.ReplySchema = agents.TriageSchema()
	triage, err := router.CompleteAndParse(ctx, c.Caller, request, agents.ParseTriage)
	if triage.Reply != "" {
		triage.Reply = cmp.Or(removeReferenceLabels(triage.Reply), i18n.LookupUnsupported.Format(c.Roster.Lang))
	}
	if !slices.ContainsFunc(c.Edicts, func(e store.Entry) bool { return e.ID == triage.BaseEdict && e.State.IsEnded() && !e.Request.Imported }) {
		triage.BaseEdict = ""
	}
	return triage, err
}

// BuildEdictText returns text unaltered, followed by the last exchangeCount exchanges as context.
func (c *Conversation) BuildEdictText(text string, exchangeCount int) string {
	exchangeCount = max(min(exchangeCount, len(c.History), MaxHistoryExchanges), 0)
	lang, history := i18n.DetectLanguage(text), c.History[len(c.History)-exchangeCount:]
	if len(history) > 0 {
		text += "\n\n---\n" + historyHeading.Format(lang)
	}
	for _, exchange := range history {
		text += "\n\n" + i18n.WithReason.Format(lang, i18n.Emperor, exchange.Message) + "\n" + prompt.Fence(c.Agent.Name, exchange.Reply)
	}
	return text
}

func (c *Conversation) buildRequest(stage edict.Stage, text string) router.ChatRequest {
	var messages []llm.Message
	size := 0
	for _, exchange := range slices.Backward(c.History) {
		userText, reply := textutil.Truncate(exchange.Message, maxMessageBytes), textutil.Truncate(exchange.Reply, maxMessageBytes)
		size += len(userText) + len(reply)
		if size > MaxHistoryBytes || len(messages) == 2*MaxHistoryExchanges {
			break
		}
		if stage == edict.StageTriage {
			reply = agents.FormatTriageReply(reply, exchange.Edict != "")
		}
		messages = append(messages, llm.Message{Role: llm.Assistant, Content: reply}, llm.Message{Role: llm.User, Content: userText})
	}
	messages = append(messages, llm.Message{Role: llm.System, Content: c.Agent.RenderPrompt(stage, c.Roster)})
	slices.Reverse(messages)
	return router.ChatRequest{
		UsageScope: edict.NewUsageScopeID(stage), Agent: c.Agent.ID, Stage: stage, Lang: c.Roster.Lang,
		Messages: append(messages, llm.Message{Role: llm.User, Content: c.formatContext() + text}),
	}
}

// formatContext returns the current time, edicts, notes and attachments. They are sent with the latest message, so that the
// system prompt stays constant and providers can cache it.
func (c *Conversation) formatContext() string {
	lang := c.Roster.Lang
	var lines []string
	for _, e := range c.Edicts {
		lines = append(lines, formatEdictStatus(e, maxStatusDetailBytes))
	}
	parts := []string{
		timeHeading.Format(lang), time.Now().Format("Monday 2006-01-02 15:04 -07:00"),
		edictsHeading.Format(lang), prompt.Fence("edicts", cmp.Or(strings.Join(lines, "\n"), i18n.Nothing.Format(lang))),
	}
	if len(c.Notes) > 0 {
		parts = append(parts, notesHeading.Format(lang), prompt.Fence("notes", strings.Join(c.Notes, "\n")))
	}
	if len(c.Attachments) > 0 {
		parts = append(parts, attachmentsHeading.Format(lang), prompt.Fence("attachments", textutil.Truncate(strings.Join(c.Attachments, "\n"), maxMessageBytes)))
	}
	return strings.Join(append(parts, messageHeading.Format(lang), ""), "\n")
}

// formatEdictStatus formats an edict as one line, with at most limit bytes of its reason and question or summary.
func formatEdictStatus(e store.Entry, maxDetailBytes int) string {
	line := fmt.Sprintf("%s | %s since %s | %s | %d model calls", e.ID, e.State, e.StateChangedAt.Local().Format("2006-01-02 15:04"), textutil.TruncateLine(e.Title, maxTitleBytes), e.Usage.Calls)
	if e.Request.After != "" {
		line += " | follow-up of " + string(e.Request.After)
	}
	if len(e.Steps) > 0 {
		line += fmt.Sprintf(" | %d of %d steps done", len(e.Steps.FilterByState(edict.StepDone)), len(e.Steps))
	}
	if len(e.Files) > 0 {
		line += " | files: " + textutil.TruncateLine(strings.Join(e.Files, ", "), maxDetailBytes/2)
	}
	return line + " | " + textutil.TruncateLine(e.Reason+" "+cmp.Or(e.Question, e.Summary), maxDetailBytes)
}
