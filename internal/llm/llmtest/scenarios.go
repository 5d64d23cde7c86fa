package llmtest

import (
	"strings"

	"sansheng/internal/llm"
)

// Plain is a healthy, strict provider.
var Plain = Scenario{Name: "00 plain", respond: respondNormally}

var (
	schemaField = mustParseFields(`{"response_format":{"type":"json_schema","json_schema":{"name":"answer","schema":{"type":"object"}}}}`)
	chatOnly    = []llm.API{llm.ChatCompletions}
)

// Scenarios need an output cap above 1,024 tokens. Failure numbers 14 to 16 and 19 have no entry, since validateHistory
// always checks them. Numbers 3, 21 and 22 are model mistakes: send those as an Intent through Plain.
var Scenarios = []Scenario{
	Plain,
	{Name: "01 think block", respond: wrapText("<think>perhaps {\"ok\":false}</think>\n%s")},
	{Name: "01 empty think block", respond: wrapText("\n<think>\n\n</think>\n\n%s")},
	{Name: "01 closing tag only", respond: wrapText(`pondering {"ok":false}</think>%s`)},
	{Name: "01 unclosed think block", FinalFailure: llm.Empty, respond: respondWithText(`<think>{"ok":true}`, "stop")},
	{Name: "02 fence and prose", JSONOnly: true, respond: wrapText("Here it is:\n```json\n%s\n```\nNote: see {x}")},
	{Name: "04 no json_schema", respond: rejectRequestIf(func(r Request) bool { return r.ReplySchema != nil },
		formatError("invalid_request_error", "This response_format type is unavailable now"), respondNormally)},
	{Name: "04 schema rejected with no reason", respond: rejectRequestIf(func(r Request) bool { return r.ReplySchema != nil },
		formatError("", "Bad request"), respondNormally)},
	{Name: "04 configured schema rejected", APIs: chatOnly, Extra: schemaField, respond: rejectRequestIf(hasField("response_format", "json_schema"),
		formatError("invalid_request_error", "This response_format type is unavailable now"), respondNormally)},
	{Name: "04 no format at all", APIs: chatOnly, Extra: schemaField, respond: rejectRequestIf(hasField("response_format", ""), `{"error":"'response_format.type' must be 'text'"}`, respondNormally)},
	{Name: "05 format with tools", Extra: schemaField, respond: func(x *exchange) {
		if len(x.Tools) > 0 && (x.ReplySchema != nil || x.Fields["response_format"] != nil) {
			respondWithText(`{"invented":true}`, "stop")(x)
		} else {
			respondNormally(x)
		}
	}},
	{Name: "06 forced tool choice", Extra: mustParseFields(`{"tool_choice":"required"}`), respond: rejectRequestIf(hasField("tool_choice", ""),
		formatError("invalid_parameter_error", "tool_choice cannot be forced when thinking"), respondNormally)},
	{Name: "07 new cap name", APIs: chatOnly, FirstFailure: llm.Adjusted, respond: rejectRequestIf(func(r Request) bool {
		return hasField("max_tokens", "")(r) || !hasField("max_completion_tokens", "")(r)
	},
		`{"error":{"message":"send max_completion_tokens","param":"max_tokens","code":"unsupported_parameter"}}`, respondNormally)},
	{Name: "07 cap too high", FirstFailure: llm.Adjusted, respond: rejectRequestIf(func(r Request) bool { return r.OutputCap > 1024 },
		formatError("invalid_request_error", "Invalid max_tokens value, the valid range of max_tokens is [1, 1024]"), respondNormally)},
	{Name: "07 both caps rejected", APIs: chatOnly, FinalFailure: llm.Rejected, FirstFailure: llm.Adjusted, respond: respondWithBody(400, formatError("", "unsupported: max_tokens, max_completion_tokens"))},
	{Name: "08 fixed temperature", FirstFailure: llm.Adjusted, Extra: mustParseFields(`{"temperature":0}`), respond: rejectRequestIf(hasField("temperature", ""),
		`{"error":{"message":"invalid temperature: only 1 is allowed for this model"}}`, respondNormally)},
	{Name: "09 streams only", respond: rejectRequestIf(func(r Request) bool { return !hasField("stream", "true")(r) },
		formatError("invalid_parameter_error", "turn enable_thinking off or stream"), respondNormally)},
	{Name: "10 tools without reasoning", APIs: chatOnly, respond: rejectRequestIf(func(r Request) bool { return hasField("tools", "")(r) && !hasField("reasoning_effort", "none")(r) },
		`{"error":{"message":"tools need /v1/responses or effort none","param":"reasoning_effort","code":null}}`, respondNormally)},
	{Name: "10 tools only through Responses", APIs: chatOnly, FinalFailure: llm.BadURL, FirstFailure: llm.Adjusted, respond: func(x *exchange) {
		message := "function tools with reasoning_effort need /v1/responses"
		if hasField("reasoning_effort", "none")(x.Request) {
			message = "unsupported value: reasoning_effort does not support none with this model"
		}
		rejectRequestIf(hasField("tools", ""), formatError("", message), respondNormally)(x)
	}},
	{Name: "11 reasoning replayed", APIs: chatOnly, respond: rejectRequestIf(hasAssistantTurn(func(m Message) bool { return lacksReasoning(m, m.ReasoningContent) }),
		formatError("", "an earlier turn is incomplete"), sendDeltasFirst(object{"reasoning_content": ReasoningText[:4]}, object{"reasoning_content": ReasoningText[4:]}))},
	{Name: "11 reasoning required", APIs: chatOnly, respond: rejectRequestIf(hasAssistantTurn(func(m Message) bool { return m.ReasoningContent == nil }),
		formatError("invalid_request_error", "assistant turn 2 lacks reasoning_content"), respondNormally)},
	{Name: "11 reasoning rejected", APIs: chatOnly, respond: rejectRequestIf(hasAssistantTurn(func(m Message) bool { return m.Reasoning != nil }),
		formatError("", "'messages.2' : property 'reasoning' is unsupported"), sendDeltasFirst(object{"reasoning": ReasoningText}))},
	{Name: "12 signed reasoning replayed", respond: rejectRequestIf(hasAssistantTurn(func(m Message) bool {
		return lacksReasoning(m, m.Reasoning) || m.Reasoning != nil && m.Signature != ReasoningSignature
	}), formatError("", "an earlier turn is incomplete"), respondWithReasoning)},
	{Name: "12 signature no longer valid", APIs: []llm.API{llm.Responses, llm.Anthropic}, respond: rejectRequestIf(
		hasAssistantTurn(func(m Message) bool { return m.Signature != "" }),
		formatError("invalid_encrypted_content", "messages.1.content.0: invalid signature in thinking block"), respondWithReasoning)},
	{Name: "13 thought signature", APIs: chatOnly, respond: rejectRequestIf(hasAssistantTurn(func(m Message) bool {
		return len(m.Calls) > 0 && !strings.Contains(string(m.Calls[0].ExtraContent), "c2ln")
	}), `[{"error":{"code":400,"message":"thought_signature absent","status":"INVALID_ARGUMENT"}}]`, respondWithThoughtSignatures)},
	{Name: "17 no index", APIs: chatOnly, respond: editCallDeltas(func(delta object) { delete(delta, "index") })},
	{Name: "17 reused index", APIs: chatOnly, respond: editCallDeltas(func(delta object) { delta["index"] = 0 })},
	{Name: "17 empty ids", APIs: chatOnly, respond: editCallDeltas(func(delta object) { delta["id"], delta["type"] = "", "" })},
	{Name: "17 one id for all", APIs: chatOnly, respond: editCallDeltas(func(delta object) { delta["id"] = "call_0" })},
	{Name: "17 neither id nor index", APIs: chatOnly, respond: editCallDeltas(func(delta object) { delta["id"], delta["index"] = nil, nil })},
	{Name: "18 calls end with stop", APIs: chatOnly, respond: endWithEvents(formatFinish("stop"), doneEvent)},
	{Name: "20 markup once", FirstFailure: llm.TextToolCall, respond: failOnce(respondWithText(`I will look. <tool_call>{"name":"read"}</tool_call>`, "stop"))},
	{Name: "20 markup always", FinalFailure: llm.TextToolCall, respond: respondWithText("<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"read\">", "stop")},
	{Name: "23 empty choices", APIs: chatOnly, respond: useFraming("data: {\"choices\":[],\"prompt_filter_results\":[]}\n\n", "data: %s\n\n")},
	{Name: "23 late filter data", APIs: chatOnly, respond: endWithEvents(formatFinish("stop"), `{"choices":[{"finish_reason":null,"content_filter_results":{}}]}`)},
	{Name: "23 empty once", APIs: chatOnly, FirstFailure: llm.Empty, respond: failOnce(respondWithBody(200, `{"choices":null}`))},
	{Name: "23 empty always", FinalFailure: llm.Empty, respond: respondWithText("\n", "stop")},
	{Name: "24 error body", FirstFailure: llm.Temporary, respond: failOnce(respondWithBody(200, `{"error":{"code":502,"message":"upstream gone"}}`))},
	{Name: "24 error event", FirstFailure: llm.Temporary, respond: failOnce(interruptWith(sendErrorEvent("server_error", "upstream gone")))},
	{Name: "24 error event about credit", FinalFailure: llm.NoCredit, respond: interruptWith(sendErrorEvent("billing_error", "top up"))},
	{Name: "24 error from a relay", FinalFailure: llm.NoCredit, respond: interruptWith(respondWithEvents(`{"error":{"code":402,"message":"top up"}}`))},
	{Name: "24 failing finish", APIs: chatOnly, FirstFailure: llm.Temporary, respond: failOnce(interruptWith(respondWithEvents(formatFinish("network_error"), formatFinish("stop"), doneEvent)))},
	{Name: "24 error on the choice", APIs: chatOnly, FinalFailure: llm.NoCredit, respond: respondWithEvents(`{"choices":[{"error":{"code":402,"message":"top up"}}]}`)},
	{Name: "24 base_resp", APIs: chatOnly, FinalFailure: llm.BadKey, respond: respondWithBody(200, `{"choices":null,"base_resp":{"status_code":1004,"status_msg":"login fail"}}`)},
	{Name: "24 web page", FinalFailure: llm.BadURL, respond: respondWithBody(200, "<!doctype html>\n<title>Relay</title>")},
	{Name: "24 wrong path", FinalFailure: llm.BadURL, respond: respondWithBody(404, "404 page not found")},
	{Name: "24 wrong key", FinalFailure: llm.BadKey, respond: respondWithBody(401, formatError("invalid_api_key", "Incorrect API key provided: $KEY."))},
	{Name: "24 wrong model", FinalFailure: llm.NoModel, respond: respondWithBody(400, formatError("invalid_request_error", "Model Not Exist"))},
	{Name: "25 keep-alives", respond: useFraming(strings.Repeat(": keep-alive\n\n", 500), "id: 1\ndata:%s\r\n\r\n")},
	{Name: "25 empty data", APIs: chatOnly, respond: useFraming("", "data:\n\nevent: message\ndata:%s\n\n")},
	{Name: "25 byte order mark and CRLF", APIs: chatOnly, respond: useFraming("\ufeff", "data: %s\r\n\r\n")},
	{Name: "25 CR alone", APIs: chatOnly, respond: useFraming("", "data: %s\r\r")},
	{Name: "25 JSON lines", APIs: chatOnly, respond: useFraming("", "%s\n")},
	{Name: "25 not a stream", APIs: chatOnly, respond: func(x *exchange) { x.write("\n\n\n" + x.wireFormat.(*chatFormat).formatCompletion(false)) }},
	{Name: "25 parts and objects over many lines", APIs: chatOnly, respond: func(x *exchange) {
		x.sendData(strings.ReplaceAll(x.wireFormat.(*chatFormat).formatCompletion(true), "\n", "\ndata: "), doneEvent)
	}},
	{Name: "25 held open", respond: func(x *exchange) {
		respondNormally(x)
		<-x.Disconnected
	}},
	{Name: "25 endless", FinalFailure: llm.TooLarge, respond: respondEndlessly},
	{Name: "26 no finish reason", APIs: chatOnly, respond: endWithEvents(doneEvent)},
	{Name: "26 interrupted once", FirstFailure: llm.Temporary, respond: failOnce(interruptWith(endConnection))},
	{Name: "26 reset once", FirstFailure: llm.Temporary, respond: failOnce(interruptWith(resetConnection))},
	{Name: "26 interrupted always", FinalFailure: llm.Temporary, respond: interruptWith(endConnection)},
	{Name: "27 cap spent on reasoning", FinalFailure: llm.Truncated, respond: func(x *exchange) {
		x.sendReasoning()
		x.sendFinish("length")
	}},
	{Name: "27 cap spent in a call", FinalFailure: llm.Truncated, respond: func(x *exchange) {
		x.outputTokens = x.OutputCap
		x.sendFinish(x.sendIntent(Intent{Calls: []Call{{"read", `{"path":"a`}}}))
	}},
	{Name: "28 usage on the choice", APIs: chatOnly, respond: endWithEvents(`{"choices":[{"delta":{},"finish_reason":"stop","usage":{"prompt_tokens":9000,"completion_tokens":4}}]}`, doneEvent)},
	{Name: "28 no stream_options", APIs: chatOnly, FirstFailure: llm.Adjusted, respond: rejectRequestIf(hasField("stream_options", ""),
		`{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`, endWithEvents(formatFinish("stop"), doneEvent))},
	{Name: "29 throttled", FirstFailure: llm.Temporary, respond: failOnce(respondWithBody(429, `{"error":{"message":"too fast"}}`, "retry-after-ms", "50"))},
	{Name: "30 DashScope throttle", FirstFailure: llm.Temporary, respond: failOnce(respondWithBody(429, formatError("insufficient_quota", "Allocated quota exceeded")))},
	{Name: "30 quota", FinalFailure: llm.MaybeNoCredit, respond: respondWithBody(429, formatError("insufficient_quota", "You exceeded your current quota"))},
	{Name: "30 GLM balance", FinalFailure: llm.NoCredit, respond: respondWithBody(429, `{"error":{"code":"1113","message":"请先充值"}}`)},
	{Name: "31 payment", FinalFailure: llm.NoCredit, respond: respondWithBody(402, `{"error":{"message":"lower max_tokens: you can only afford 900"}}`)},
	{Name: "31 budget in flight", FirstFailure: llm.Temporary, respond: failOnce(respondWithBody(402, `{"error":{"message":"wait"}}`, "Retry-After", "0.05"))},
	{Name: "32 no channel", FinalFailure: llm.NoRoute, respond: respondWithBody(503, `{"error":{"message":"该模型无可用渠道","type":"one_api_error"}}`)},
	{Name: "32 gateway page", FirstFailure: llm.Temporary, respond: failOnce(respondWithBody(502, "<html><title>502 Bad Gateway</title></html>"))},
	{Name: "33 cap overflows", FirstFailure: llm.Adjusted, respond: limitContextWindow},
	{Name: "33 prompt overflows", FinalFailure: llm.Overflow, respond: respondWithBody(400, formatError("", "prompt is too long: 210000 tokens > 200000 maximum"))},
	{Name: "34 prompt truncated", APIs: chatOnly, respond: endWithEvents(formatFinish("stop"), `{"usage":{"prompt_tokens":1024,"completion_tokens":20}}`, doneEvent)},
	{Name: "35 input filtered", FinalFailure: llm.Filtered, respond: respondWithBody(400, formatError("invalid_request_error", "Content Exists Risk"))},
	{Name: "35 output filtered", FinalFailure: llm.Filtered, respond: respondWithText("It was", "content_filter")},
	{Name: "35 output filtered by GLM", APIs: chatOnly, FinalFailure: llm.Filtered, respond: respondWithText("It was", "sensitive")},
	{Name: "35 message withheld", APIs: chatOnly, FinalFailure: llm.Filtered, respond: respondWithBody(200, `{"choices":[{"index":0,"message":null}]}`)},
}
