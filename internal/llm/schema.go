package llm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Limits on inlining $ref, which can otherwise grow a schema exponentially or without end.
const (
	maxSchemaDepth    = 24
	maxInlinedSchemas = 200
)

type schemaObject = map[string]any

// NormalizeToolSchema rewrites another program's argument schema in the subset that all providers accept:
// an object at the root, and no $ref, const, oneOf, allOf or list of types. The result may accept more than
// the original, so the program still validates its arguments.
func NormalizeToolSchema(schema json.RawMessage) json.RawMessage {
	var root schemaObject
	_ = json.Unmarshal(schema, &root) // anything but an object accepts all arguments
	normalizer := schemaNormalizer{root: root}
	normalized := normalizer.normalize(root, nil, 0)
	// Providers reject "anyOf" at the root, so the alternatives' properties become optional root properties.
	alternatives, _ := normalized["anyOf"].([]any)
	delete(normalized, "anyOf")
	for _, alternative := range alternatives {
		mergeSchema(normalized, schemaObject{"properties": alternative.(schemaObject)["properties"]})
	}
	mergeSchema(normalized, schemaObject{"properties": schemaObject{}})
	normalized["type"] = "object"
	delete(normalized, "enum")
	encoded, _ := json.Marshal(normalized) // every value came from the decoder
	return encoded
}

type schemaNormalizer struct {
	root         schemaObject
	inlinedCount int
}

// retainedKeywords are copied unchanged. Other keywords are dropped, since providers reject several of them.
var retainedKeywords = []string{"description", "enum", "default", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern", "required"}

// normalize returns the portable form of node. openRefs lists the references that are being inlined around it.
func (n *schemaNormalizer) normalize(node any, openRefs []string, depth int) schemaObject {
	source, _ := node.(schemaObject)
	result := schemaObject{}
	if depth > maxSchemaDepth {
		return result
	}
	normalizeChild := func(child any) schemaObject { return n.normalize(child, openRefs, depth+1) }
	for _, keyword := range retainedKeywords {
		if value := source[keyword]; value != nil {
			result[keyword] = value
		}
	}
	if value, found := source["const"]; found && value != nil {
		result["enum"] = []any{value}
	}
	if properties, ok := source["properties"].(schemaObject); ok {
		normalized := schemaObject{}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			normalized[name] = normalizeChild(properties[name])
		}
		result["properties"] = normalized
	}
	if ref, ok := source["$ref"].(string); ok && !slices.Contains(openRefs, ref) && n.inlinedCount < maxInlinedSchemas {
		n.inlinedCount++
		mergeSchema(result, n.normalize(n.resolveRef(ref), append(slices.Clip(openRefs), ref), depth+1))
	}
	for _, part := range toList(source["allOf"]) {
		mergeSchema(result, normalizeChild(part))
	}

	var alternatives []any
	for _, typeName := range toList(source["type"]) {
		alternative := schemaObject{"type": typeName}
		if typeName == "array" {
			alternative["items"] = normalizeChild(source["items"])
		}
		alternatives = append(alternatives, alternative)
	}
	if len(alternatives) == 1 {
		mergeSchema(result, alternatives[0].(schemaObject))
		alternatives = nil
	}
	for _, alternative := range slices.Concat(toList(source["anyOf"]), toList(source["oneOf"])) {
		alternatives = append(alternatives, normalizeChild(alternative))
	}
	alternatives = slices.DeleteFunc(alternatives, func(alternative any) bool { return alternative.(schemaObject)["type"] == "null" })
	switch {
	case len(alternatives) == 1:
		mergeSchema(result, alternatives[0].(schemaObject))
	case len(alternatives) > 1:
		result["anyOf"] = alternatives
	}
	normalizeEnum(result)
	return result
}

// normalizeEnum removes null from an enum, and gives the enum the type that Gemini and Kimi require.
func normalizeEnum(schema schemaObject) {
	values := slices.DeleteFunc(slices.Clone(toList(schema["enum"])), func(value any) bool { return value == nil })
	delete(schema, "enum")
	if len(values) == 0 {
		return
	}
	schema["enum"] = values
	switch values[0].(type) {
	case string:
		mergeSchema(schema, schemaObject{"type": "string"})
	case float64:
		mergeSchema(schema, schemaObject{"type": "number"})
	case bool:
		mergeSchema(schema, schemaObject{"type": "boolean"})
	}
}

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

// resolveRef follows a JSON Pointer within the schema. Any other reference resolves to nil.
func (n *schemaNormalizer) resolveRef(ref string) any {
	var node any = n.root
	for _, token := range strings.Split(ref, "/")[1:] {
		object, _ := node.(schemaObject)
		node = object[pointerUnescaper.Replace(token)]
	}
	return node
}

// mergeSchema adds to target the keywords, properties and required names of source that it lacks.
func mergeSchema(target, source schemaObject) {
	for keyword, value := range source {
		existing, isObject := target[keyword].(schemaObject)
		added, _ := value.(schemaObject)
		switch {
		case value == nil:
		case target[keyword] == nil:
			target[keyword] = value
		case keyword == "properties" && isObject:
			for name, property := range added {
				if existing[name] == nil {
					existing[name] = property
				}
			}
		case keyword == "required":
			for _, name := range toList(value) {
				if text, ok := name.(string); ok && !slices.Contains(toList(target[keyword]), any(text)) {
					target[keyword] = append(slices.Clip(toList(target[keyword])), text)
				}
			}
		}
	}
}

func toList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

// MakeSchemaStrict returns a reply schema as OpenAI's strict mode needs it: every property is required,
// and one that was optional accepts null. The order of properties, in which the model writes them, is kept.
func MakeSchemaStrict(schema json.RawMessage) json.RawMessage {
	var root jsonschema.Schema
	if json.Unmarshal(schema, &root) != nil {
		return schema
	}
	var visit func(node *jsonschema.Schema)
	visit = func(node *jsonschema.Schema) {
		if node == nil {
			return
		}
		visit(node.Items)
		for _, name := range slices.Sorted(maps.Keys(node.Properties)) {
			visit(node.Properties[name])
			if !slices.Contains(node.Required, name) {
				node.Properties[name] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{node.Properties[name], {Type: "null"}}}
				node.Required = append(node.Required, name)
			}
		}
		node.PropertyOrder = node.Required
	}
	visit(&root)
	strict, _ := json.Marshal(root) // it has just been decoded
	return strict
}
