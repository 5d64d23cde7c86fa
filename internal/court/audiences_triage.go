package court

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"sansheng/agents"
	"sansheng/internal/court/audience"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
)

// An agent's prompt lists up to maxOpenEdicts open edicts, maxEndedEdicts ended ones, and any edict whose id is among the
// first maxScannedWords words of the message.
const (
	maxOpenEdicts   = 20
	maxEndedEdicts  = 10
	maxScannedWords = 40
)

// sendToAgent sends m to the agent's model.
func (s *AudienceService) sendToAgent(ctx context.Context, m Message, agent *agents.Agent) (MessageResponse, error) {
	conversation, err := s.loadConversation(ctx, m, agent)
	if err != nil {
		return MessageResponse{}, err
	}
	if m.To != "" {
		var inputRecord edict.Record
		var staging store.Staging
		defer s.inputs.releaseStaged(ctx, &staging) // no record refers to an audience's files
		if _, err := s.inputs.prepareInputs(staging.Track(ctx), &inputRecord, m.EdictRequest, true); err != nil {
			return MessageResponse{}, err
		}
		if err := s.inputs.recordCredentials(staging.Track(ctx), &inputRecord); err != nil {
			return MessageResponse{}, err
		}
		reply, err := conversation.Answer(ctx, m.Text, s.reader.Open(ctx, inputRecord))
		return MessageResponse{Kind: ResponseAudience, Agent: agent.ID, Reply: reply}, err
	}
	triage, err := conversation.Triage(ctx, m.Text)
	if note := textutil.TruncateLine(triage.Note, store.MaxNoteBytes); err == nil && note != "" && m.VisibleEdicts == nil {
		err = s.store.Memory.AddNote(ctx, agent.ID, note, "")
	}
	if err == nil && triage.LookupEdict != "" {
		triage.Reply, err = conversation.AnswerFromFiles(ctx, m.Text, triage.LookupEdict)
	}
	if err != nil || triage.Reply != "" {
		return MessageResponse{Kind: ResponseChat, Agent: agent.ID, Reply: triage.Reply}, err
	}
	m.EdictRequest.Text = conversation.BuildEdictText(m.Text, triage.ExchangeCount)
	m.EdictRequest.After = cmp.Or(m.EdictRequest.After, triage.BaseEdict)
	view, err := s.edicts.Issue(ctx, m.EdictRequest)
	return m.newEdictResponse(view, i18n.SayIssued), err
}

func (s *AudienceService) loadConversation(ctx context.Context, m Message, agent *agents.Agent) (conversation *audience.Conversation, err error) {
	conversation = &audience.Conversation{Caller: s.caller, Reader: s.reader, Agent: agent, CanAccess: m.canAccess}
	if _, conversation.Roster, err = s.agents.LoadRoster(m.Lang); err != nil {
		return nil, err
	}
	if conversation.History, err = s.store.Memory.ListExchanges(ctx, m.conversationKey(), agent.ID); err != nil {
		return nil, err
	}
	if conversation.Edicts, err = s.records.listVisibleEdicts(ctx, m.VisibleEdicts, maxOpenEdicts, maxEndedEdicts); err != nil {
		return nil, err
	}
	words := strings.FieldsFunc(m.Text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	})
	for _, entry := range s.findMentionedEdicts(ctx, m, words[:min(len(words), maxScannedWords)]) {
		if !slices.ContainsFunc(conversation.Edicts, func(e store.Entry) bool { return e.ID == entry.ID }) {
			conversation.Edicts = append(conversation.Edicts, entry)
		}
	}
	for _, path := range m.EdictRequest.Files {
		conversation.Attachments = append(conversation.Attachments, edict.InputsDir+"/"+filepath.Base(path))
	}
	if m.EdictRequest.Repo != "" {
		conversation.Attachments = append(conversation.Attachments, "a git repository")
	}
	if m.VisibleEdicts == nil { // a note may come from an edict that is not visible
		conversation.Notes, err = s.store.Memory.ListPromptNotes(ctx, agent.ID)
	}
	return conversation, err
}

// findMentionedEdicts returns the edicts whose ids are in names and that m may access.
func (s *AudienceService) findMentionedEdicts(ctx context.Context, m Message, names []string) (entries []store.Entry) {
	for _, name := range names {
		if id := edict.ID(name); id.Validate() == nil && m.canAccess(id) {
			if entry, err := s.store.GetEdict(ctx, id); err == nil {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}
