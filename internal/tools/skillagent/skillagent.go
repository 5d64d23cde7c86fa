// Package skillagent parses the tool.yaml that makes a skill an agent: one command, with an input schema and an output
// schema.
//
//	spec, err := skillagent.Parse("runtime", source)
//	err = spec.ValidateInput(arguments)
//	result, err := spec.ValidateOutput(stdout)
package skillagent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"sansheng/internal/i18n"
	"sansheng/internal/support/strictyaml"
	"sansheng/internal/support/textutil"
)

// FileName is the name of the declaration file, which is in the same directory as SKILL.md.
const FileName = "tool.yaml"

// Limits on a declaration.
const (
	maxSourceBytes = 64 << 10
	defaultTimeout = time.Minute
	maxTimeout     = time.Hour
)

// maxQuotedBytes bounds the output and the validation error that a message quotes.
const maxQuotedBytes = 400

// Spec is a valid declaration.
type Spec struct {
	// Command is run by bash. It reads its input as JSON on stdin, and prints its output as JSON.
	Command string          `json:"command"`
	Timeout time.Duration   `json:"timeout"`
	Input   json.RawMessage `json:"input"`
	Output  json.RawMessage `json:"output"`
}

// Providers limit a tool name to 64 of these characters, including the prefix.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,58}$`)

// ToolName returns the name of the tool that calls skill.
func ToolName(skill string) string { return "skill_" + skill }

// Parse reads the declaration of the skill with that name.
func Parse(skill string, source []byte) (*Spec, error) {
	spec, err := parseSpec(skill, source)
	if err != nil {
		return nil, i18n.BadSkillAgent.Invalid(skill, FileName, err)
	}
	return spec, nil
}

func parseSpec(skill string, source []byte) (*Spec, error) {
	var declared struct {
		Command string        `json:"command"`
		Timeout time.Duration `json:"timeout"`
		Input   any           `json:"input"`
		Output  any           `json:"output"`
	}
	if len(source) > maxSourceBytes {
		return nil, i18n.OrgFieldTooLong.Invalid(FileName, len(source), maxSourceBytes)
	}
	switch err := strictyaml.Decode(source, &declared); {
	case err != nil:
		return nil, err
	case !namePattern.MatchString(skill):
		return nil, i18n.SkillAgentName.Invalid()
	case strings.TrimSpace(declared.Command) == "":
		return nil, i18n.OrgFieldEmpty.Invalid("command")
	case declared.Timeout < 0 || declared.Timeout > maxTimeout:
		return nil, i18n.SkillAgentTimeout.Invalid(maxTimeout)
	}
	input, inputErr := encodeObjectSchema("input", declared.Input)
	output, outputErr := encodeObjectSchema("output", declared.Output)
	return &Spec{Command: declared.Command, Timeout: cmp.Or(declared.Timeout, defaultTimeout), Input: input, Output: output}, cmp.Or(inputErr, outputErr)
}

func encodeObjectSchema(field string, declared any) (json.RawMessage, error) {
	encoded, err := json.Marshal(declared)
	var schema *jsonschema.Resolved
	if err == nil {
		schema, err = resolveSchema(encoded)
	}
	if err == nil && schema.Schema().Type != "object" {
		err = errors.New("type: object")
	}
	if err != nil {
		return nil, i18n.SkillAgentSchema.Invalid(field, err)
	}
	return encoded, nil
}

// resolveSchema rejects references: a self-reference would recurse forever, and providers reject most others.
func resolveSchema(source json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if bytes.Contains(source, []byte(`"$ref":`)) || bytes.Contains(source, []byte(`"$dynamicRef":`)) {
		return nil, errors.New("$ref")
	}
	if err := json.Unmarshal(source, &schema); err != nil {
		return nil, err
	}
	return schema.Resolve(nil)
}

// ValidateInput checks arguments against the input schema. The error is meant for a model.
func (s *Spec) ValidateInput(arguments json.RawMessage) error {
	if err := validateJSON(s.Input, arguments); err != nil {
		return fmt.Errorf("bad arguments: %w", err)
	}
	return nil
}

// ValidateOutput returns stdout, trimmed, if it matches the output schema.
func (s *Spec) ValidateOutput(stdout string) (string, error) {
	if err := validateJSON(s.Output, []byte(stdout)); err != nil {
		return "", fmt.Errorf("the skill's output is not as it has declared: %s; it printed: %s", textutil.TruncateLine(err.Error(), maxQuotedBytes), textutil.TruncateLine(stdout, maxQuotedBytes))
	}
	return strings.TrimSpace(stdout), nil
}

func validateJSON(source json.RawMessage, data []byte) error {
	var value any
	schema, err := resolveSchema(source)
	if err := cmp.Or(err, json.Unmarshal(data, &value)); err != nil {
		return err
	}
	return schema.Validate(value)
}
