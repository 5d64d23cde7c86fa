package gateway

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
)

const testOutputCap = 4000

var allAPIs = []llm.API{llm.ChatCompletions, llm.Responses, llm.Anthropic}

// encodeForProvider returns the body that a provider with the request's own format and the given extra would receive.
func encodeForProvider(request *Request, extra llm.Parameters, dialect llm.Dialect) []byte {
	call := request.NewCall(llm.Endpoint{Codec: request.format.codec, Model: "m", Extra: extra}, testOutputCap, nil)
	return request.encode(call, dialect)
}

func parseFields(api llm.API, fields string, options Options) (*Request, error) {
	return ParseRequest(api, nil, []byte(`{"model":"m",`+fields+`}`), options)
}

// rewriteFields returns the rewritten body without the fields that every request gains.
func rewriteFields(t *testing.T, api llm.API, fields string, options Options) string {
	request, err := parseFields(api, fields, options)
	require.NoError(t, err)
	body, err := parseObject(encodeForProvider(request, nil, llm.Dialect{}))
	require.NoError(t, err)
	body.retain(func(name string) bool { return request.format.allowsField(name, true) })
	return string(appendJSON(nil, body))
}

func TestParseRequestRejects(t *testing.T) {
	for _, test := range []struct {
		api              llm.API
		fields, expected string
	}{
		{llm.ChatCompletions, `"model":"other"`, "duplicate"},
		{llm.ChatCompletions, `"tools":[{"type":"function","\u0074ype":"web_search"}]`, "duplicate"},
		{llm.ChatCompletions, `"n":1}{"n":2`, "exactly one object"},
		{llm.ChatCompletions, `"n":2`, `"n" must be 1`},
		{llm.ChatCompletions, `"best_of":"3"`, `"best_of" must be 1`},
		{llm.ChatCompletions, `"stop":[` + strings.Repeat("0,", maxJSONValues) + `0]`, "more than 1048576 values"},
		{llm.ChatCompletions, `"tools":{"type":"web_search"}`, "must be an array"},
		{llm.ChatCompletions, `"messages":[{"content":[{"type":"image_url","image_url":{"url":"https://a.invalid/"}}]}]`, "--allow-net"},
		{llm.ChatCompletions, `"messages":[{"content":[{"imageUrl":"a.invalid"}]}]`, "--allow-net"},
		{llm.ChatCompletions, `"messages":[{"content":[{"video":["https://a.invalid/"]}]}]`, "--allow-net"},
		{llm.ChatCompletions, `"messages":[{"content":[{"file":{"file_data":"https://a.invalid/"}}]}]`, "--allow-net"},
		{llm.Responses, `"background":true`, `"background" is not supported`},
		{llm.Responses, `"previous_response_id":"r"`, `"previous_response_id" is not supported`},
		{llm.Responses, `"conversation":{"id":"c"}`, `"conversation" is not supported`},
		{llm.Responses, `"input":[{"id":"r"}]`, "stored items"},
		{llm.Responses, `"input":[{"type":"item_reference","id":"r"}]`, "stored items"},
		{llm.Responses, `"input":[{"role":"user","content":[{"file_id":"f"}]}]`, `"file_id" is not supported`},
		{llm.Responses, `"input":[{"role":"user","content":[{"file_url":"https://a.invalid/"}]}]`, "--allow-net"},
		{llm.Responses, `"tools":[{"type":"function","Type":"web_search"}]`, `must be spelled "type"`},
		{llm.Responses, `"tools":[{"type":"namespace","toolſ":[]}]`, `must be spelled "tools"`},
		{llm.Responses, `"tool_choice":{"type":"web_search"}`, "--allow-net"},
		{llm.Anthropic, `"tools":[{"type":"web_search_20250305","name":"web_search"}]`, "--allow-net"},
		{llm.Anthropic, `"messages":[{"content":[{"type":"document","source":{"type":"url","url":"https://a.invalid/"}}]}]`, "--allow-net"},
		{llm.Anthropic, `"messages":[{"content":[{"tool":{"type":"tool_definition","definition":{"type":"web_fetch_20250910"}}}]}]`, "--allow-net"},
	} {
		_, err := parseFields(test.api, test.fields, Options{})
		require.ErrorContains(t, err, test.expected, "%.200s", test.fields)
	}
	_, err := ParseRequest(llm.Anthropic, nil, []byte(`{"Model":"m"}`), Options{})
	require.ErrorContains(t, err, `"model" must be a string`)
}

func TestParseRequestRemovesProviderSideFeatures(t *testing.T) {
	for _, test := range []struct {
		api llm.API
		// expectedWithNetwork defaults to expected.
		fields, expected, expectedWithNetwork string
	}{
		{llm.ChatCompletions, `"web_search_options":{},"enable_search":true,"plugins":[{"id":"web"}]`, ``, `"web_search_options":{},"enable_search":true,"plugins":[{"id":"web"}]`},
		{llm.ChatCompletions, `"tools":[{"type":"function","function":{},"web_search":{}},{"google_search":{}},{"type":"web_search"}]`,
			`"tools":[{"type":"function","function":{}}]`, `"tools":[{"type":"function","function":{},"web_search":{}},{"type":"web_search"}]`},
		{llm.Responses, `"tools":[{"type":"custom"},{"type":"mcp"},{"type":"image_generation"},{"type":"file_search"}]`,
			`"tools":[{"type":"custom"}]`, `"tools":[{"type":"custom"},{"type":"mcp"}]`},
		{llm.Responses, `"tools":[{"type":"shell","environment":{"type":"local"}},{"type":"shell"}]`,
			`"tools":[{"type":"shell","environment":{"type":"local"}}]`, `"tools":[{"type":"shell","environment":{"type":"local"}},{"type":"shell"}]`},
		{llm.Responses, `"input":[{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]}]`,
			`"input":[{"type":"additional_tools","tools":[{"type":"namespace","tools":[]}]}]`,
			`"input":[{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]}]`},
		{llm.Anthropic, `"mcp_servers":[],"tools":[{"name":"a"},{"type":"bash_20250124"},{"type":"code_execution_20250825"},{"type":"advisor_20260301"}]`,
			`"tools":[{"name":"a"},{"type":"bash_20250124"}]`, `"mcp_servers":[],"tools":[{"name":"a"},{"type":"bash_20250124"},{"type":"code_execution_20250825"}]`},
		{llm.Anthropic, `"context_management":{"edits":[{"type":"compact_20260112"},{"type":"clear_thinking_20251015"}]},"cache_control":{"type":"ephemeral","ttl":"1h"}`,
			`"context_management":{"edits":[{"type":"clear_thinking_20251015"}]},"cache_control":{"type":"ephemeral"}`, ``},
		{llm.Anthropic, `"thinking":{"type":"enabled","budget_tokens":31999}`, `"thinking":{"type":"enabled","budget_tokens":2000}`, ``},
		{llm.Anthropic, `"thinking":{"type":"enabled","budget_tokens":3999}`, `"thinking":{"type":"enabled","budget_tokens":3999}`, ``},
		{llm.ChatCompletions, `"thinking_budget":-1,"reasoning":{"max_tokens":9000}`, `"thinking_budget":2000,"reasoning":{"max_tokens":2000}`, ``},
	} {
		require.JSONEq(t, "{"+test.expected+"}", rewriteFields(t, test.api, test.fields, Options{}))
		if test.expectedWithNetwork == "" {
			test.expectedWithNetwork = test.expected
		}
		require.JSONEq(t, "{"+test.expectedWithNetwork+"}", rewriteFields(t, test.api, test.fields, Options{AllowNetwork: true}))
	}
}

func TestRewriteKeepsDataAndMemberOrder(t *testing.T) {
	const fields = `"messages":[{"content":[{"type":"tool_use","input":{"url":"https://a.invalid/","Type":1.50,"tools":"x","file_id":"f"}},` +
		`{"source":{"type":"text","data":"https://a.invalid/"}}]}],"tools":[{"name":"a","input_schema":{"z":12345678901234567890,"a":"<&>"}}]`
	require.Equal(t, "{"+fields+"}", rewriteFields(t, llm.Anthropic, fields, Options{}))
	require.JSONEq(t, `{"system":"a\ufffd"}`, rewriteFields(t, llm.Anthropic, `"system":"a\ud83d"`, Options{}))
}

func TestEncodeSetsCapAndRemovesUnknownFields(t *testing.T) {
	const fields = `"stream":true,"n":1,"N":5,"MODEL":"x","models":["x"],"route":"fallback","fallbacks":[],"service_tier":"priority","speed":"fast",` +
		`"store":true,"stream_options":{"include_usage":false},"max_tokens":1e300,"Max_Output_Tokens":9000,"max_completion_tokens":8000,"n_predict":-1`
	for api, expected := range map[llm.API]string{
		llm.ChatCompletions: `{"model":"m","stream":true,"max_tokens":4000,"stream_options":{"include_usage":true}}`,
		llm.Responses:       `{"model":"m","stream":true,"max_output_tokens":4000,"store":false}`,
		llm.Anthropic:       `{"model":"m","stream":true,"max_tokens":4000}`,
	} {
		request, err := parseFields(api, fields, Options{AllowNetwork: true})
		require.NoError(t, err)
		require.Equal(t, 8000, request.OutputCap)
		require.JSONEq(t, expected, string(encodeForProvider(request, nil, llm.Dialect{})))
	}
}

func TestEncodeAppliesDialectAndExtra(t *testing.T) {
	extra := llm.Parameters{"reasoning_effort": []byte(`"low"`), "response_format": []byte(`{"type":"json_object"}`), "top_p": []byte("null")}
	dialect := llm.Dialect{RejectsMaxTokens: true, MaxOutputTokens: 1000, RejectedFields: []string{"temperature"}}
	for api, expected := range map[llm.API]string{
		llm.ChatCompletions: `{"model":"m","stream":false,"max_completion_tokens":1000,"reasoning_effort":"low","thinking":{"type":"disabled"}}`,
		llm.Responses:       `{"model":"m","stream":false,"max_output_tokens":1000,"reasoning":{"effort":"low"},"store":false}`,
		llm.Anthropic:       `{"model":"m","stream":false,"max_tokens":1000}`,
	} {
		thinking := `{"type":"disabled"}`
		if api == llm.Anthropic {
			thinking = `{"type":"enabled","budget_tokens":1024}` // no valid budget is below the cap
		}
		request, err := parseFields(api, `"temperature":0,"top_p":1,"thinking":`+thinking, Options{})
		require.NoError(t, err)
		require.JSONEq(t, expected, string(encodeForProvider(request, extra, dialect)))
	}
}

func TestNewCallPassesOnlyFormatHeaders(t *testing.T) {
	header := http.Header{"Anthropic-Beta": {"a"}, "Anthropic-Workspace-Id": {"w"}, "X-Api-Key": {"token"}, "X-Sansheng-Edict": {"other"}}
	request, err := ParseRequest(llm.Anthropic, header, []byte(`{"model":"m"}`), Options{})
	require.NoError(t, err)
	endpoint := llm.Endpoint{Codec: formats[llm.Responses].codec, Header: http.Header{"Anthropic-Beta": {"b"}}, Extra: llm.Parameters{"seed": []byte("1")}}
	call := request.NewCall(endpoint, testOutputCap, nil)
	require.Equal(t, http.Header{"Anthropic-Beta": {"b,a"}}, call.Header)
	require.Empty(t, call.Endpoint.Extra, "extra is written for the provider's own format")
}

func TestMaskTextSkipsOpaqueData(t *testing.T) {
	const template = `"messages":[{"content":[{"type":"text","text":"a TEXT"},{"type":"thinking","thinking":"TEXT","signature":""},` +
		`{"type":"tool_use","input":{"TEXT":["TEXT"],"signature":"TEXT","data":"TEXT"}},{"source":{"type":"text","data":"TEXT"}},` +
		`{"type":"thinking","thinking":"secret","signature":"secret"},{"type":"redacted_thinking","data":"secret"},{"encrypted_content":"secret"},` +
		`{"source":{"type":"base64","data":"secret"}},{"image_url":{"url":"data:image/png;base64,secret"}}]}],"system":"TEXT"`
	options := Options{MaskText: strings.NewReplacer("secret", "masked").Replace}
	actual := rewriteFields(t, llm.Anthropic, strings.ReplaceAll(template, "TEXT", `s\u0065cret`), options)
	require.JSONEq(t, "{"+strings.ReplaceAll(template, "TEXT", "masked")+"}", actual)
}

func TestInputEstimateCountsImagesAtFixedSize(t *testing.T) {
	image := `{"image_url":{"url":"data:image/png;base64,` + strings.Repeat("A1", 1<<19) + `"}}`
	request, err := parseFields(llm.ChatCompletions, `"messages":[{"content":[{"text":"`+strings.Repeat("word ", 1000)+`"},`+image+`]}]`, Options{})
	require.NoError(t, err)
	require.InDelta(t, 1000+imageTokens, request.Input.GetTotal(), 100)
}

// FuzzRewriteRequest reads the result as a Go provider would, with names that ignore case.
func FuzzRewriteRequest(f *testing.F) {
	f.Add([]byte(`{"model":"m","stream":true,"N":2,"max_tokens":99999,"tools":[{"type":"function","function":{}},{"type":"web_search"}]}`))
	f.Add([]byte(`{"model":"m","thinking":{"budget_tokens":1e9},"tools":[{"type":"custom","TYPE":"mcp"}]}`))
	f.Add([]byte(`{"model":"m","store":true,"input":[{"role":"user","content":"\ud83d"}],"Background":true,"tools":null}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, api := range allAPIs {
			request, err := ParseRequest(api, nil, data, Options{})
			if err != nil {
				continue
			}
			encoded := encodeForProvider(request, nil, llm.Dialect{})
			var body struct {
				Model           string
				MaxTokens       int `json:"max_tokens"`
				MaxOutputTokens int `json:"max_output_tokens"`
				N, Background   any
				Store           bool
				Tools           []struct{ Type string }
			}
			require.NoError(t, json.Unmarshal(encoded, &body))
			require.Equal(t, "m", body.Model)
			require.Equal(t, testOutputCap, body.MaxTokens+body.MaxOutputTokens)
			require.True(t, body.N == nil && body.Background == nil && !body.Store, string(encoded))
			for _, tool := range body.Tools {
				require.True(t, request.format.clientToolTypes.MatchString(tool.Type) || tool.Type == "shell", tool.Type)
			}
			reparsed, err := ParseRequest(api, nil, encoded, Options{})
			require.NoError(t, err)
			require.Equal(t, string(encoded), string(encodeForProvider(reparsed, nil, llm.Dialect{})))
		}
	})
}
