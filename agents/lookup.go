package agents

import (
	"errors"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
)

// PromptLookup selects the prompt with which 太子 answers from an edict's files. The call's stage is the audience's.
const PromptLookup edict.Stage = "lookup"

// Reference is a passage that a model cites. It is unverified.
type Reference struct {
	Edict       edict.ID
	Path, Quote string
}

type lookupReply struct {
	Reply      lenientString `json:"reply"`
	References []struct {
		Edict lenientString `json:"edict"`
		File  lenientString `json:"file"`
		Quote lenientString `json:"quote"`
	} `json:"references"`
}

// ParseLookup returns 太子's answer and the passages that it cites. An error is worded for the model.
func ParseLookup(text string) (answer string, references []Reference, err error) {
	reply, err := llm.Extract(text, func(r *lookupReply) error {
		if r.Reply == "" {
			return errors.New(`it has no "reply"`)
		}
		return nil
	})
	for _, reference := range reply.References {
		references = append(references, Reference{edict.ID(reference.Edict), string(reference.File), string(reference.Quote)})
	}
	return string(reply.Reply), references, err
}
