package agents

import (
	"encoding/json"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func TestSchemasConstrainReplies(t *testing.T) {
	draftSchema := BuildDraftSchema(&Roster{Agents: []Agent{{ID: "hubu", Ministry: true}}}, nil)
	newDraft := func(stepFields string) string {
		return `{"title": "", "background": "", "goal": "", "constraints": [], "criteria": [],
			"steps": [{"task": "", "after": [], "outputs": [], ` + stepFields + `}]}`
	}
	validDraft := newDraft(`"id": "s1", "ministry": "hubu"`)
	for name, test := range map[string]struct {
		schema         json.RawMessage
		valid, invalid string
	}{
		"unknown ministry":        {draftSchema, validDraft, newDraft(`"id": "s1", "ministry": "libu"`)},
		"malformed step id":       {draftSchema, validDraft, newDraft(`"id": "first", "ministry": "hubu"`)},
		"checks without commands": {draftSchema, validDraft, newDraft(`"id": "s1", "ministry": "hubu", "checks": []`)},
		"incomplete checklist":    {ReviewSchema(), fake.Veto("no").Text, `{"checklist": {}, "objections": [], "verdict": "approve"}`},
		"unknown step":            {BuildInspectionSchema(edict.Steps{{ID: "s1"}}), fake.RequestRework("s1", "typo").Text, fake.RequestRework("s2", "typo").Text},
		"unknown triage kind":     {TriageSchema(), `{"kind": "edict", "earlier": 1}`, `{"kind": "task"}`},
		"null list":               {StoriesSchema(), `{"stories": [{"items": [1], "summary": ""}]}`, `{"stories": null}`},
	} {
		t.Run(name, func(t *testing.T) {
			var schema jsonschema.Schema
			require.NoError(t, json.Unmarshal(test.schema, &schema))
			resolved, err := schema.Resolve(nil)
			require.NoError(t, err)
			validate := func(reply string) error {
				var value any
				require.NoError(t, json.Unmarshal([]byte(reply), &value))
				return resolved.Validate(value)
			}
			require.NoError(t, validate(test.valid))
			require.Error(t, validate(test.invalid))
		})
	}
}
