package agents

import (
	"encoding/json"
	"errors"
	"strconv"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/support/textutil"
)

// PromptConclusion selects the prompt with which 太子 concludes a debate. The call's stage is still the debate's.
const PromptConclusion edict.Stage = "conclusion"

// Triage is 太子's classification of a message.
type Triage struct {
	// Reply is the answer to chat, and empty for an edict.
	Reply string
	// BaseEdict is the edict that the task builds on, and ExchangeCount is how many past chat exchanges the task refers to.
	BaseEdict     edict.ID
	ExchangeCount int
	// LookupEdict is set instead of Reply for a question that this edict's files can answer.
	LookupEdict edict.ID
	Note        string
}

type triageReply struct {
	Kind          lenientString `json:"kind"`
	Reply         lenientString `json:"reply,omitempty"`
	Title         lenientString `json:"title,omitempty"`
	BaseEdict     lenientString `json:"after,omitempty"`
	ExchangeCount lenientString `json:"earlier,omitempty"`
	LookupEdict   lenientString `json:"edict,omitempty"`
	noteField
}

// ParseTriage returns 太子's classification. An error is worded for the model.
func ParseTriage(text string) (Triage, error) {
	reply, err := llm.Extract(text, func(r *triageReply) error {
		switch kind := r.Kind.toLower(); {
		case kind != "chat" && kind != "edict" && kind != "lookup":
			return errors.New(`"kind" must be "chat" or "edict" or "lookup"`)
		case kind == "lookup" && r.LookupEdict == "":
			return errors.New(`a lookup must have an "edict"`)
		case kind == "chat" && r.Reply == "":
			return errors.New(`chat must have a "reply"`)
		}
		return nil
	})
	triage := Triage{BaseEdict: edict.ID(reply.BaseEdict), Note: string(reply.Remember)}
	triage.ExchangeCount, _ = strconv.Atoi(string(reply.ExchangeCount)) // a malformed hint does not justify a retry
	switch reply.Kind.toLower() {
	case "chat":
		triage.Reply = string(reply.Reply)
	case "lookup":
		triage.LookupEdict = edict.ID(reply.LookupEdict)
	}
	return triage, err
}

// FormatTriageReply encodes a past answer in 太子's reply format, so that the model continues to use that format.
func FormatTriageReply(answer string, issuedEdict bool) string {
	reply := map[string]string{"kind": "chat", "reply": answer}
	if issuedEdict {
		reply = map[string]string{"kind": "edict", "title": answer}
	}
	data, _ := json.Marshal(reply) // encoding strings cannot fail
	return string(data)
}

type conclusionReply struct {
	Conclusion lenientString `json:"conclusion"`
	Agree      lenientList   `json:"agree"`
}

// ParseConclusion returns a debate's conclusion, and the officials who agree with it, as the reply names them.
func ParseConclusion(text string) (conclusion string, agreeingAgents []string, err error) {
	reply, err := llm.Extract(text, func(r *conclusionReply) error {
		if r.Conclusion == "" {
			return errors.New(`it has no "conclusion"`)
		}
		return nil
	})
	return textutil.Truncate(string(reply.Conclusion), maxSummaryBytes), reply.Agree, err
}

// Story is the briefing agent's summary of one or more numbered items.
type Story struct {
	Items   []int
	Summary string
}

type storiesReply struct {
	Stories []struct {
		Items   lenientList   `json:"items"`
		Summary lenientString `json:"summary"`
	} `json:"stories"`
}

// ParseStories returns the briefing agent's summaries.
func ParseStories(text string) (stories []Story, err error) {
	reply, err := llm.Extract(text, func(r *storiesReply) error {
		if len(r.Stories) == 0 {
			return errors.New(`it has no "stories"`)
		}
		return nil
	})
	for _, rawStory := range reply.Stories {
		story := Story{Summary: textutil.Truncate(string(rawStory.Summary), maxReasonBytes)}
		for _, item := range rawStory.Items {
			if number, err := strconv.Atoi(item); err == nil {
				story.Items = append(story.Items, number)
			}
		}
		stories = append(stories, story)
	}
	return stories, err
}
