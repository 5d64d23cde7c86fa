package llm_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
)

func TestEstimateInputAccuracy(t *testing.T) {
	// The counts are o200k_base's.
	for text, tokens := range map[string]int{
		"The ministry reads the plan, checks every step against the order, and sends it back with its reasons if anything is missing.":        25,
		"for i, step := range plan.Steps {\n\tif err := step.Check(); err != nil {\n\t\treturn fmt.Errorf(\"step %d: %w\", i, err)\n\t}\n}\n": 40,
		"门下省阅读这份方案，逐条对照原来的要求进行检查，如果发现有遗漏的地方，就写明理由退回重新起草。":                                                                                     33,
	} {
		overheadTokens := llm.EstimateInput([]llm.Message{{}}, nil)
		require.InEpsilon(t, tokens, llm.EstimateInput([]llm.Message{{Content: text}}, nil)-overheadTokens, 0.25, text)
	}
}
