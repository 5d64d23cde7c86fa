package agents

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"sansheng/internal/edict"
)

// The JSON Schemas of the replies that are the same for every edict.
var (
	NoteSchema       = newFixedSchema[noteField](nil)
	CharterSchema    = newFixedSchema[charterReply](nil)
	StrategySchema   = newFixedSchema[strategyFields](nil)
	ConclusionSchema = newFixedSchema[conclusionReply](nil)

	ReviewSchema = newFixedSchema[reviewReply](func(schema *jsonschema.Schema) {
		checklist := &jsonschema.Schema{
			Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: schema.AdditionalProperties,
			Required: edict.Checklist, PropertyOrder: edict.Checklist,
		}
		for _, point := range edict.Checklist {
			checklist.Properties[point] = &jsonschema.Schema{Type: "boolean"}
		}
		schema.Properties["checklist"] = checklist
		schema.Properties["verdict"].Enum = []any{"approve", "veto"}
	})
	TriageSchema = newFixedSchema[triageReply](func(schema *jsonschema.Schema) {
		schema.Properties["kind"].Enum = []any{"chat", "edict", "lookup"}
		schema.Properties["earlier"].Type = "integer"
	})
	StoriesSchema = newFixedSchema[storiesReply](func(schema *jsonschema.Schema) {
		schema.Properties["stories"].Items.Properties["items"].Items.Type = "integer"
	})
)

// stepIDPattern replaces the enum s1 to s99, which would cost more tokens than the rest of the schema.
var stepIDPattern = regexp.MustCompile(`^s[1-9][0-9]?$`)

// BuildDraftSchema returns the schema of a plan for roster's ministries. existingSteps are those that a redraft may keep.
func BuildDraftSchema(roster *Roster, existingSteps edict.Steps) json.RawMessage {
	return buildSchema[draftReply](func(schema *jsonschema.Schema) {
		step := schema.Properties["steps"].Items
		step.Properties["ministry"].Enum = toEnum(roster.Ministries())
		if !slices.ContainsFunc(existingSteps, func(existing edict.Step) bool { return !stepIDPattern.MatchString(string(existing.ID)) }) {
			step.Properties["id"].Pattern = stepIDPattern.String()
			step.Properties["after"].Items.Pattern = stepIDPattern.String()
		}
		if !roster.CanRunCommands {
			removeProperty(step, "checks")
		}
		schema.Properties["packages"] = buildPackagesSchema(schema.AdditionalProperties)
		if !roster.CanInstallPackages {
			removeProperty(schema, "packages")
		}
	})
}

// buildPackagesSchema lists each package manager, because providers' strict modes reject a map.
func buildPackagesSchema(additionalProperties *jsonschema.Schema) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: additionalProperties}
	for _, ecosystem := range edict.Ecosystems {
		schema.Properties[string(ecosystem)] = &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}}
		schema.PropertyOrder = append(schema.PropertyOrder, string(ecosystem))
	}
	return schema
}

// BuildInspectionSchema returns the schema of a verdict on steps.
func BuildInspectionSchema(steps edict.Steps) json.RawMessage {
	return buildSchema[inspectionReply](func(schema *jsonschema.Schema) {
		var ids []edict.StepID
		for _, step := range steps {
			ids = append(ids, step.ID)
		}
		schema.Properties["rework"].Items.Properties["step"].Enum = toEnum(ids)
		schema.Properties["verdict"].Enum = []any{"accept", "rework", "incomplete"}
	})
}

func newFixedSchema[Reply any](refine func(*jsonschema.Schema)) func() json.RawMessage {
	return sync.OnceValue(func() json.RawMessage { return buildSchema[Reply](refine) })
}

// buildSchema derives the schema of Reply, and applies refine if it is not nil.
func buildSchema[Reply any](refine func(*jsonschema.Schema)) json.RawMessage {
	schema, err := jsonschema.For[Reply](nil)
	if err != nil {
		panic(fmt.Sprintf("derive the schema of %s: %v", reflect.TypeFor[Reply](), err))
	}
	forbidNull(schema)
	if refine != nil {
		refine(schema)
	}
	encoded, _ := json.Marshal(schema) // encoding a derived schema cannot fail
	return encoded
}

// forbidNull removes the null that the library allows for every slice.
func forbidNull(schema *jsonschema.Schema) {
	if schema.Items != nil {
		schema.Type, schema.Types = "array", nil
		forbidNull(schema.Items)
	}
	for _, property := range schema.Properties {
		forbidNull(property)
	}
}

func removeProperty(schema *jsonschema.Schema, name string) {
	isName := func(other string) bool { return other == name }
	delete(schema.Properties, name)
	schema.Required = slices.DeleteFunc(schema.Required, isName)
	schema.PropertyOrder = slices.DeleteFunc(schema.PropertyOrder, isName)
}

func toEnum[S ~string](values []S) (enum []any) {
	for _, value := range values {
		enum = append(enum, string(value))
	}
	return enum
}
