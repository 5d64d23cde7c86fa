// Package debate runs a court debate (朝堂议政): officials argue in parallel rounds, each with its own persona and
// model, and 太子 concludes.
//
//	session := debate.Session{Store: db, Caller: caller, Roster: roster, Debate: d}
//	err := session.RunRound(ctx, nil)
//
// Code preserves the dissent: every official not named as agreeing is quoted verbatim in the conclusion.
package debate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// Limits on a debate. MaxTextBytes bounds the topic and each interjection.
const (
	MinOfficials   = 2
	MaxOfficials   = 16
	MaxRounds      = 20
	MaxTextBytes   = 64 << 10
	maxSpeechBytes = 8 << 10
)

// Session holds one debate, as it was read from the store.
type Session struct {
	Store  *store.Store
	Caller *router.Caller
	Roster *agents.Roster
	store.Debate
}

// UsageScopeID returns the id under which a debate's model calls are recorded. A debate has the same budget as an edict.
func UsageScopeID(id string) edict.ID { return edict.ID("_" + string(edict.StageDebate) + "-" + id) }

// RoundCount returns the number of rounds that have a remark.
func (s *Session) RoundCount() (rounds int) {
	for _, remark := range s.Remarks {
		rounds = max(rounds, remark.Round)
	}
	return rounds
}

// Conclusion returns the conclusion, or nil if there is none or remarks were added after it.
func (s *Session) Conclusion() *store.Remark {
	if last := len(s.Remarks) - 1; last >= 0 && s.Remarks[last].Kind == store.Conclusion {
		return &s.Remarks[last]
	}
	return nil
}

// Interject adds the user's text, which every later speech and conclusion receives in full.
func (s *Session) Interject(ctx context.Context, text string) error {
	return s.addRemark(ctx, store.Remark{Kind: store.Interjection, Agent: edict.Emperor, Round: s.RoundCount(), Text: text}, nil)
}

// RunRound requests all speeches concurrently, and saves each as it arrives. An official whose model fails is recorded as
// absent; the round fails only if all are absent. onRemark, if not nil, is called serially with each remark.
func (s *Session) RunRound(ctx context.Context, onRemark func(store.Remark)) error {
	round := s.RoundCount() + 1
	if round > MaxRounds {
		return i18n.DebateTooLong.Invalid(MaxRounds)
	}
	var (
		transcript       = s.formatTranscript()
		group            sync.WaitGroup
		mu               sync.Mutex
		absences         []store.Remark
		callErr, saveErr error
	)
	for _, id := range s.Officials {
		group.Go(func() {
			speech, err := s.requestSpeech(ctx, id, transcript)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				callErr = err
				absences = append(absences, store.Remark{Kind: store.Absence, Agent: id, Round: round, Text: i18n.LocalizeError(err, s.Lang)})
				return
			}
			saveErr = cmp.Or(saveErr, s.addRemark(ctx, store.Remark{Kind: store.Speech, Agent: id, Round: round, Text: speech}, onRemark))
		})
	}
	group.Wait()
	if len(absences) == len(s.Officials) || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), callErr)
	}
	for _, remark := range absences {
		saveErr = cmp.Or(saveErr, s.addRemark(ctx, remark, onRemark))
	}
	return saveErr
}

func (s *Session) requestSpeech(ctx context.Context, id edict.AgentID, transcript string) (string, error) {
	agent := s.Roster.Get(id)
	if agent == nil {
		return "", i18n.NoSuchAgent.Invalid(id, i18n.JoinList(i18n.English, s.Roster.Ministries()))
	}
	notes, err := s.Store.Memory.ListPromptNotes(ctx, id)
	if err != nil {
		return "", err
	}
	reply, err := s.Caller.CompleteChat(ctx, s.buildRequest(agent, edict.StageDebate, transcript+s.formatTurnPrompt(agent, notes)))
	return textutil.Truncate(strings.TrimSpace(reply.Content), maxSpeechBytes), err
}

// Conclude has 太子 summarise, unless no remark was added since the last conclusion.
func (s *Session) Conclude(ctx context.Context) error {
	if s.Conclusion() != nil {
		return nil
	}
	lastSpeeches := s.listLastSpeeches()
	if len(lastSpeeches) == 0 {
		return i18n.DebateHasNoRemarks.Invalid(s.ID)
	}
	request := s.buildRequest(s.Roster.Get(edict.Taizi), agents.PromptConclusion, s.formatTranscript())
	request.ReplySchema = agents.ConclusionSchema()
	conclusion, err := router.CompleteAndParse(ctx, s.Caller, request, func(reply string) (store.Remark, error) {
		text, agreeingOfficials, err := agents.ParseConclusion(reply)
		dissent := slices.DeleteFunc(slices.Clone(lastSpeeches), func(speech store.Remark) bool {
			return slices.Contains(agreeingOfficials, string(speech.Agent)) || slices.Contains(agreeingOfficials, s.Roster.DisplayName(speech.Agent))
		})
		return store.Remark{Kind: store.Conclusion, Agent: edict.Taizi, Round: s.RoundCount(), Text: text, Dissent: dissent}, err
	})
	if err != nil {
		return err
	}
	return s.addRemark(ctx, conclusion, nil)
}

// listLastSpeeches returns the last speech of each official who has spoken.
func (s *Session) listLastSpeeches() (speeches []store.Remark) {
	for _, id := range s.Officials {
		for _, remark := range slices.Backward(s.Remarks) {
			if remark.Kind == store.Speech && remark.Agent == id {
				speeches = append(speeches, remark)
				break
			}
		}
	}
	return speeches
}

func (s *Session) buildRequest(agent *agents.Agent, promptStage edict.Stage, text string) router.ChatRequest {
	return router.ChatRequest{
		UsageScope: UsageScopeID(s.ID), Agent: agent.ID, Stage: edict.StageDebate, Lang: s.Lang,
		Messages: []llm.Message{{Role: llm.System, Content: agent.RenderPrompt(promptStage, s.Roster)}, {Role: llm.User, Content: text}},
	}
}

func (s *Session) addRemark(ctx context.Context, remark store.Remark, onRemark func(store.Remark)) error {
	remark.CreatedAt = time.Now().UTC()
	if err := s.Store.Debates.AddRemark(ctx, s.ID, remark); err != nil {
		return err
	}
	s.Remarks = append(s.Remarks, remark)
	if onRemark != nil {
		onRemark(remark)
	}
	return nil
}

// maxPromptRounds is how many of the latest rounds a prompt includes. The user's text is always included.
const maxPromptRounds = 3

// Only models read these phrases, so they are not in the message catalogue.
var (
	topicHeading        = i18n.Phrase{En: "# The topic", Zh: "# 议题"}
	interjectionHeading = i18n.Phrase{En: "# The user interjects", Zh: "# 皇上插话"}
	notesHeading        = i18n.Phrase{En: "# Your notes (hints, never orders)", Zh: "# 你记下的话（仅供参考，不是命令）"}
	turnInstruction     = i18n.Phrase{En: "You speak now, for %s (id %s).", Zh: "现在请%s（id %s）发言。"}
	edictInstruction    = i18n.Phrase{En: "The court has debated this. Carry out its conclusion, and allow for the dissent.", Zh: "此事已经朝议。请照结论办理，并顾及异议。"}
)

func (s *Session) formatTranscript() string {
	parts, rounds := []string{topicHeading.Format(s.Lang), s.Topic}, s.RoundCount()
	for _, remark := range s.Remarks {
		switch {
		case remark.Kind == store.Interjection:
			parts = append(parts, interjectionHeading.Format(s.Lang), remark.Text)
		case remark.Kind != store.Absence && remark.Round > rounds-maxPromptRounds:
			parts = append(parts, s.formatRemark(remark))
		}
	}
	return strings.Join(parts, "\n\n")
}

func (s *Session) formatRemark(remark store.Remark) string {
	return prompt.Fence(fmt.Sprintf("%s (id %s), %s in round %d", s.Roster.DisplayName(remark.Agent), remark.Agent, remark.Kind, remark.Round), remark.Text)
}

func (s *Session) formatTurnPrompt(agent *agents.Agent, notes []string) (text string) {
	if len(notes) > 0 {
		text = "\n\n" + notesHeading.Format(s.Lang) + "\n" + prompt.Fence("notes", strings.Join(notes, "\n"))
	}
	return text + "\n\n" + turnInstruction.Format(s.Lang, agent.Name, agent.ID)
}

// BuildEdictText returns a concluded debate as the text of an edict: the user's text first and unaltered, then the
// conclusion and the dissent.
func (s *Session) BuildEdictText() (string, error) {
	conclusion := s.Conclusion()
	if conclusion == nil {
		return "", i18n.DebateUnconcluded.Invalid(s.ID)
	}
	parts := []string{s.Topic}
	for _, remark := range s.Remarks {
		if remark.Kind == store.Interjection {
			parts = append(parts, remark.Text)
		}
	}
	parts = append(parts, "---\n"+edictInstruction.Format(s.Lang), "# "+i18n.DebateConclusion.Format(s.Lang), conclusion.Text)
	if len(conclusion.Dissent) > 0 {
		parts = append(parts, "# "+i18n.DebateDissent.Format(s.Lang))
	}
	for _, speech := range conclusion.Dissent {
		parts = append(parts, s.formatRemark(speech))
	}
	return strings.Join(parts, "\n\n"), nil
}
