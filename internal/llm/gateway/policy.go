package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/llm"
)

var (
	// unreservableFields make the provider read stored input or work after the response, at a cost that cannot be reserved.
	// Removing one would silently change the conversation, so the request is rejected.
	unreservableFields = []string{"previous_response_id", "conversation", "prompt", "background"}
	// checkedNames maps the folded form of each nested name that the gateway reads to its only accepted spelling.
	checkedNames = map[string]string{
		"type": "type", "tools": "tools", "environment": "environment", "definition": "definition", "edits": "edits",
		"fileid": "file_id", "budgettokens": "budget_tokens", "maxtokens": "max_tokens", "cachecontrol": "cache_control", "ttl": "ttl",
	}
	// mediaNames are the folded names of the members that hold either base64 data or a URL.
	mediaNames = []string{"data", "filedata", "file", "image", "images", "audio", "video"}
	// freeFormNames are the members whose content the provider treats as data.
	freeFormNames = []string{"parameters", "input_schema", "output_schema", "schema", "input_examples", "arguments", "metadata", "logit_bias"}
	// toolChoiceModes are the types of a tool_choice that name no tool type.
	toolChoiceModes = []string{"auto", "any", "none", "required", "tool", "allowed_tools"}

	separatorRemover = strings.NewReplacer("_", "", "-", "")

	errNetworkTool = errors.New("provider-side tools are not available; those that reach the network need an edict with --allow-net")
)

// foldName returns the form in which a provider may compare names: Go ignores case, and Protocol Buffers accept camel case.
func foldName(name string) string {
	return separatorRemover.Replace(strings.ToLower(strings.ToUpper(name)))
}

func isURLName(foldedName string) bool {
	return slices.ContainsFunc([]string{"url", "urls", "uri"}, func(suffix string) bool { return strings.HasSuffix(foldedName, suffix) })
}

// isFreeForm reports whether the member name of an object with the type parentType holds a schema or a tool's arguments.
func isFreeForm(parentType, name string) bool {
	return slices.Contains(freeFormNames, name) || name == "input" && strings.HasSuffix(parentType, "tool_use")
}

// checkCost rejects a request whose cost the output cap and the size of the body do not bound.
func checkCost(body *object) error {
	for _, name := range unreservableFields {
		if value := body.get(name); value != nil && !isLiteral(value, "false") {
			return fmt.Errorf("%q is not supported: each request must hold the whole conversation and wait for its response", name)
		}
	}
	for _, name := range []string{"n", "best_of"} {
		if value := body.get(name); value != nil && !isLiteral(value, "1") {
			return fmt.Errorf("%q must be 1", name)
		}
	}
	items, _ := body.get("input").([]any)
	for _, value := range items {
		item := asObject(value)
		if itemType := item.getString("type"); itemType == "item_reference" || itemType == "" && item.get("role") == nil {
			return errors.New(`each item of "input" needs a role or a type other than "item_reference": stored items are not supported`)
		}
	}
	return nil
}

// policy removes or rejects the provider-side features of a request.
type policy struct {
	format       *format
	allowNetwork bool
}

// apply modifies body.
func (p policy) apply(body *object) error {
	body.retain(func(name string) bool { return p.format.allowsField(name, p.allowNetwork) })
	requestedTools, _ := body.get("tools").([]any)
	if err := p.applyToObject(body); err != nil {
		return err
	}
	// Without its only tool, the model would invent search results.
	if tools, _ := body.get("tools").([]any); len(tools) == 0 && len(requestedTools) > 0 {
		return errNetworkTool
	}
	choice := body.getObject("tool_choice")
	if choice != nil && !slices.Contains(toolChoiceModes, choice.getString("type")) && !p.format.allowsTool(choice, p.allowNetwork) {
		return errNetworkTool
	}
	// Server-side compaction is another inference, which the output cap does not bound.
	management := body.getObject("context_management")
	if edits, ok := management.get("edits").([]any); ok {
		management.set("edits", slices.DeleteFunc(edits, func(edit any) bool { return !strings.HasPrefix(asObject(edit).getString("type"), "clear_") }))
	}
	return nil
}

func (p policy) applyToObject(parent *object) error {
	parentType := parent.getString("type")
	if parentType == "tool_definition" && !p.format.allowsTool(parent.getObject("definition"), p.allowNetwork) {
		return errNetworkTool
	}
	if parent.get("file_id") != nil {
		return errors.New(`"file_id" is not supported: send the file's content in the request`)
	}
	if cacheControl := parent.getObject("cache_control"); cacheControl != nil { // prices has one rate, that of the default lifetime
		cacheControl.retain(func(name string) bool { return name != "ttl" })
	}
	if isServerListing := p.allowNetwork && strings.HasPrefix(parentType, "mcp_"); !isServerListing {
		if err := p.filterTools(parent); err != nil {
			return err
		}
	}
	for _, m := range parent.members {
		foldedName := foldName(m.name)
		if expected, isChecked := checkedNames[foldedName]; isChecked && m.name != expected {
			return fmt.Errorf("the member %q must be spelled %q", m.name, expected)
		}
		if isFreeForm(parentType, m.name) {
			continue
		}
		if err := p.applyToValue(parentType, foldedName, m.value); err != nil {
			return err
		}
	}
	return nil
}

func (p policy) applyToValue(parentType, foldedName string, value any) error {
	switch value := value.(type) {
	case *object:
		return p.applyToObject(value)
	case []any:
		for _, element := range value {
			if err := p.applyToValue(parentType, foldedName, element); err != nil {
				return err
			}
		}
	case string:
		if !p.allowNetwork && isRemoteReference(parentType, foldedName, value) {
			return fmt.Errorf("%q must hold inline data: the provider may download a URL only for an edict with --allow-net", foldedName)
		}
	}
	return nil
}

func isRemoteReference(parentType, foldedName, value string) bool {
	if value == "" || strings.HasPrefix(value, "data:") {
		return false
	}
	isTextSource := parentType == "text" && foldedName == "data"
	return isURLName(foldedName) || !isTextSource && slices.Contains(mediaNames, foldedName) && strings.Contains(value, ":")
}

// filterTools removes the tools of parent that are not allowed. Namespaces and conversation items can declare tools too.
func (p policy) filterTools(parent *object) error {
	value := parent.get("tools")
	if value == nil {
		return nil
	}
	tools, isArray := value.([]any)
	if !isArray {
		return errors.New(`"tools" must be an array`)
	}
	tools = slices.DeleteFunc(tools, func(tool any) bool { return !p.format.allowsTool(asObject(tool), p.allowNetwork) })
	parent.set("tools", tools)
	if p.format.codec.API() != llm.ChatCompletions || p.allowNetwork {
		return nil
	}
	for _, tool := range tools { // some providers enable a built-in tool by a member, whatever the type is
		asObject(tool).retain(func(name string) bool {
			return slices.Contains([]string{"type", "function", "custom", "cache_control"}, name)
		})
	}
	return nil
}
