package skillagent

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"sansheng/internal/support/strictyaml"
	"sansheng/internal/support/textutil"
)

// TestSuiteFileName is the file that declares a skill agent's tests. A skill that an agent writes must have one.
const TestSuiteFileName = "tests.yaml"

const maxExamples = 10

// TestSuite is the content of [TestSuiteFileName].
type TestSuite struct {
	// Script is the file that [Spec.Command] runs, relative to the skill's directory.
	Script string `json:"script"`
	// Command runs the tests, and exits with status 0 only if they pass.
	Command  string    `json:"command"`
	Examples []Example `json:"examples"`
}

// Example is one call of a skill agent, with its expected output.
type Example struct {
	Input  map[string]any `json:"input"`
	Output map[string]any `json:"output"`
	// Files has the content of each file in the call's working directory, by path.
	Files map[string]string `json:"files"`
}

// ParseTestSuite returns the tests that source declares for spec. An error is worded for the model.
func ParseTestSuite(source []byte, spec *Spec) (*TestSuite, error) {
	var suite TestSuite
	switch err := strictyaml.Decode(source, &suite); {
	case err != nil:
		return nil, err
	case strings.TrimSpace(suite.Command) == "":
		return nil, errors.New(`the skill has no test: "command" is empty`)
	case suite.Script == "" || !strings.Contains(spec.Command, suite.Script):
		return nil, fmt.Errorf(`"script" is %q, and must be the file that the command in %s runs`, suite.Script, FileName)
	case len(suite.Examples) == 0 || len(suite.Examples) > maxExamples:
		return nil, fmt.Errorf(`"examples" has %d calls, and must have 1 to %d`, len(suite.Examples), maxExamples)
	}
	for i, example := range suite.Examples {
		if err := validateExampleValue(spec.Input, example.Input); err != nil {
			return nil, fmt.Errorf("the input of example %d does not match the input schema: %w", i+1, err)
		}
		if err := validateExampleValue(spec.Output, example.Output); err != nil {
			return nil, fmt.Errorf("the output of example %d does not match the output schema: %w", i+1, err)
		}
	}
	return &suite, nil
}

func validateExampleValue(schema json.RawMessage, value map[string]any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return validateJSON(schema, encoded)
}

// EncodeInput returns the example's input as JSON.
func (e Example) EncodeInput() []byte {
	encoded, _ := json.Marshal(e.Input) // ParseTestSuite has encoded it once
	return encoded
}

// CompareOutput returns an error unless stdout is the JSON of the example's output.
func (e Example) CompareOutput(stdout string) error {
	expectedJSON, _ := json.Marshal(e.Output) // ParseTestSuite has encoded it once
	var expected, actual any
	if err := errors.Join(json.Unmarshal(expectedJSON, &expected), json.Unmarshal([]byte(stdout), &actual)); err != nil {
		return err
	}
	if !reflect.DeepEqual(expected, actual) {
		return fmt.Errorf("expected the output %s, and got %s", textutil.TruncateLine(string(expectedJSON), maxQuotedBytes), textutil.TruncateLine(stdout, maxQuotedBytes))
	}
	return nil
}
