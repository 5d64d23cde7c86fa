package chatcompletions

import (
	"cmp"
	"slices"
	"strings"

	"sansheng/internal/llm"
	"sansheng/internal/llm/internal/rawjson"
)

// streamedCall is a tool call with what is needed to match later fragments to it.
type streamedCall struct {
	*llm.PartialCall
	index *lenientInt
	// scanner reports in constant time whether the arguments are complete.
	scanner rawjson.Scanner
}

func (d *streamDecoder) addCallDelta(fragment callDelta) {
	name, arguments := fragment.Function.Name, string(fragment.Function.Arguments)
	call := d.findExtendedCall(fragment)
	if call == nil {
		call = &streamedCall{PartialCall: d.reply.AddCall("", ""), index: fragment.Index}
		d.calls = append(d.calls, call)
	}
	call.ID = cmp.Or(call.ID, string(fragment.ID))
	if call.Name == "" || d.extendsName(call, name) {
		call.Name += name
	}
	if rawjson.IsSet(fragment.ExtraContent) {
		call.Extra = fragment.ExtraContent
	}
	// Relays begin with {} as a placeholder, or end by repeating all the arguments.
	if call.scanner.IsClosed() && strings.HasPrefix(arguments, "{") && (string(call.Arguments) == "{}" || string(call.Arguments) == arguments) {
		call.Arguments, call.scanner = nil, rawjson.Scanner{}
	}
	call.Arguments = append(call.Arguments, arguments...)
	call.scanner.Scan(arguments)
}

// findExtendedCall returns the call that fragment extends, or nil if it starts one. Neither id nor index is
// reliable alone: each may be absent, reused by another call, or new in every fragment.
func (d *streamDecoder) findExtendedCall(fragment callDelta) *streamedCall {
	id, name := string(fragment.ID), fragment.Function.Name
	var latest *streamedCall
	for _, call := range slices.Backward(d.calls) {
		hasSameIndex := fragment.Index == nil || call.index == nil || *call.index == *fragment.Index
		if id != "" && call.ID == id && (hasSameIndex || name == "" && !call.scanner.IsClosed() && !d.hasIndex(*fragment.Index)) {
			latest = call
			break
		}
		if hasSameIndex && latest == nil {
			latest = call
		}
	}
	switch {
	case latest == nil:
		return nil
	case id != "" && latest.ID != "" && id != latest.ID:
		if name != "" || latest.scanner.IsClosed() && fragment.Function.Arguments != "" {
			return nil
		}
	case name == "" || latest.Name == "" || d.extendsName(latest, name):
	case name != latest.Name, latest.scanner.IsClosed() && (id == "" || latest.ID == ""):
		return nil
	}
	return latest
}

func (d *streamDecoder) hasIndex(index lenientInt) bool {
	return slices.ContainsFunc(d.calls, func(call *streamedCall) bool { return call.index != nil && *call.index == index })
}

// extendsName reports whether fragment continues a tool name that is streamed in pieces.
func (d *streamDecoder) extendsName(call *streamedCall, fragment string) bool {
	return len(call.Arguments) == 0 && slices.ContainsFunc(d.tools, func(tool llm.Tool) bool {
		return strings.HasPrefix(tool.Name, call.Name+fragment)
	})
}

// removeEmptyCalls removes the calls that relays leave behind: no arguments, and either no
// name or only a repetition of the previous call's.
func (d *streamDecoder) removeEmptyCalls() {
	isEmpty := map[*llm.PartialCall]bool{}
	for i, call := range d.calls {
		isRepetition := i > 0 && call.ID == "" && call.Name == d.calls[i-1].Name
		isEmpty[call.PartialCall] = len(call.Arguments) == 0 && (call.Name == "" || isRepetition)
	}
	d.reply.Calls = slices.DeleteFunc(d.reply.Calls, func(call *llm.PartialCall) bool { return isEmpty[call] })
}
