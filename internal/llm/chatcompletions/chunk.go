package chatcompletions

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/llm/internal/rawjson"
)

// chunk is one event of a stream, or a whole reply, in the union of all dialects.
type chunk struct {
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage"`
	Groq    struct {
		Usage *usage `json:"usage"`
	} `json:"x_groq"`
	Timings struct {
		Cached *lenientInt `json:"cache_n"`
	} `json:"timings"`

	Error    json.RawMessage `json:"error"`
	Message  json.RawMessage `json:"message"`
	Msg      json.RawMessage `json:"msg"`
	Detail   json.RawMessage `json:"detail"`
	BaseResp struct {
		Code lenientInt `json:"status_code"`
	} `json:"base_resp"`
}

// isError reports whether the chunk is an error, nested or flat.
func (c *chunk) isError() bool {
	isFlat := c.Choices == nil && c.Usage == nil && (rawjson.IsSet(c.Message) || rawjson.IsSet(c.Msg) || rawjson.IsSet(c.Detail))
	return isFlat || rawjson.IsSet(c.Error) || c.BaseResp.Code != 0 ||
		slices.ContainsFunc(c.Choices, func(choice choice) bool { return rawjson.IsSet(choice.Error) })
}

type choice struct {
	Delta        *delta          `json:"delta"`
	Message      json.RawMessage `json:"message"`
	Error        json.RawMessage `json:"error"`
	FinishReason string          `json:"finish_reason"`
	Usage        *usage          `json:"usage"`
}

type delta struct {
	Content          content                      `json:"content"`
	Refusal          string                       `json:"refusal"`
	ReasoningContent *string                      `json:"reasoning_content"`
	Reasoning        json.RawMessage              `json:"reasoning"` // an object on some relays
	ReasoningDetails []map[string]json.RawMessage `json:"reasoning_details"`
	ExtraContent     json.RawMessage              `json:"extra_content"`
	ToolCalls        []callDelta                  `json:"tool_calls"`
	FunctionCall     *functionDelta               `json:"function_call"`
}

type callDelta struct {
	Index        *lenientInt     `json:"index"`
	ID           stringOrJSON    `json:"id"`
	Function     functionDelta   `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

type functionDelta struct {
	Name      string       `json:"name"`
	Arguments stringOrJSON `json:"arguments"`
}

type usage struct {
	Prompt        lenientInt  `json:"prompt_tokens"`
	Input         lenientInt  `json:"input_tokens"`
	Completion    lenientInt  `json:"completion_tokens"`
	Output        lenientInt  `json:"output_tokens"`
	Total         lenientInt  `json:"total_tokens"`
	Cached        *lenientInt `json:"cached_tokens"`
	CacheHit      *lenientInt `json:"prompt_cache_hit_tokens"`
	CacheRead     *lenientInt `json:"cache_read_input_tokens"`
	CacheCreation *lenientInt `json:"cache_creation_input_tokens"`
	Details       struct {
		Cached     *lenientInt `json:"cached_tokens"`
		CacheWrite *lenientInt `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
}

// stringOrJSON is a string, or the JSON text of any other value.
type stringOrJSON string

func (s *stringOrJSON) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' || raw[0] == 'n' {
		return json.Unmarshal(raw, (*string)(s))
	}
	*s = stringOrJSON(raw)
	return nil
}

// content is a string, or the text among typed parts.
type content string

func (c *content) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '{':
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	case '[':
	default:
		return (*stringOrJSON)(c).UnmarshalJSON(raw)
	}
	var parts []json.RawMessage
	if err := json.Unmarshal(raw, &parts); err != nil {
		return err
	}
	var text strings.Builder
	for _, raw := range parts {
		var part struct {
			Type    string `json:"type"`
			Text    string `json:"text"`
			Thought bool   `json:"thought"`
		}
		if json.Unmarshal(raw, &part.Text) != nil {
			if err := json.Unmarshal(raw, &part); err != nil {
				return err
			}
		}
		switch {
		case part.Type == "" && part.Text == "" && raw[0] == '{' && len(parts) == 1 && !bytes.Contains(raw, []byte(`"text"`)):
			text.Write(raw) // the answer itself, which a server in JSON mode has parsed
		case !part.Thought && (part.Type == "" || part.Type == "text" || part.Type == "output_text"):
			text.WriteString(part.Text)
		}
	}
	*c = content(text.String())
	return nil
}

// lenientInt is a number, quoted or not. Any other value decodes as zero, which means not reported.
type lenientInt int

func (i *lenientInt) UnmarshalJSON(raw []byte) error {
	if n, _ := strconv.ParseFloat(string(bytes.Trim(raw, `"`)), 64); n > 0 && n < math.MaxInt32 {
		*i = lenientInt(n)
	}
	return nil
}
