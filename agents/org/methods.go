package org

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Method is one of the five operations on an organisation. Each is an agent's tool and a JSON-RPC method.
type Method string

// The methods.
const (
	AgentCreate Method = "agent.create"
	AgentUpdate Method = "agent.update"
	AgentRetire Method = "agent.retire"
	PipelineSet Method = "pipeline.set"
	CXOReview   Method = "cxo.review"
)

// EditMethods are the methods that create a version, and Methods is all five.
var (
	EditMethods = []Method{AgentCreate, AgentUpdate, AgentRetire, PipelineSet}
	Methods     = append(slices.Clip(EditMethods), CXOReview)
)

// MaxParamsBytes bounds the parameters of one call.
const MaxParamsBytes = 512 << 10

// Request is the validated parameters of a method.
type Request interface {
	// GetOrgID returns the organisation that the caller has named, if any.
	GetOrgID() edict.OrgID
	check() error
}

// OrgParam is the parameter that every method has.
type OrgParam struct {
	Org edict.OrgID `json:"org,omitempty"`
}

// GetOrgID implements [Request].
func (p OrgParam) GetOrgID() edict.OrgID { return p.Org }

type methodDefinition struct {
	description string
	params      reflect.Type
	schema      func() *jsonschema.Resolved
}

var methodDefinitions = map[Method]methodDefinition{
	AgentCreate: defineMethod[Create]("Create an agent in the layer below yours. It cannot have more tools, skills or budget than you."),
	AgentUpdate: defineMethod[Update]("Change an agent. What you leave out stays as it is; a list replaces the whole list."),
	AgentRetire: defineMethod[Retire]("Remove an agent that no stage of the pipeline uses."),
	PipelineSet: defineMethod[SetPipeline]("Replace the pipeline: the stages that every run goes through."),
	CXOReview:   defineMethod[Review]("Have another executive review a proposal, and get the verdict. It costs a model call."),
}

func defineMethod[P any](description string) methodDefinition {
	return methodDefinition{description, reflect.TypeFor[P](), sync.OnceValue(func() *jsonschema.Resolved {
		schema, err := jsonschema.For[P](nil)
		if err != nil {
			panic(err)
		}
		resolved, err := schema.Resolve(nil)
		if err != nil {
			panic(err)
		}
		return resolved
	})}
}

// Parse validates a call's parameters, before anything is read or changed.
func Parse(method Method, params json.RawMessage) (Request, error) {
	definition, known := methodDefinitions[method]
	if !known {
		return nil, i18n.OrgUnknownMethod.Invalid(TruncateName(method), i18n.JoinList(i18n.English, Methods))
	}
	if len(params) == 0 {
		params = json.RawMessage("{}")
	}
	request := reflect.New(definition.params).Interface().(Request)
	if err := definition.decode(params, request); err != nil {
		return nil, i18n.OrgBadParams.Invalid(method, textutil.TruncateLine(strings.TrimPrefix(err.Error(), "validating root: "), maxParamsErrorBytes))
	}
	return request, nil
}

func (d methodDefinition) decode(params json.RawMessage, request Request) error {
	if err := checkLength("params", string(params), MaxParamsBytes); err != nil {
		return err
	}
	var untyped any
	if err := json.Unmarshal(params, &untyped); err != nil {
		return err
	}
	return cmp.Or(d.schema().Validate(untyped), json.Unmarshal(params, request), request.check())
}

// ToolName returns the method's name as a tool. Providers allow no dot in a tool name.
func (m Method) ToolName() string { return strings.ReplaceAll(string(m), ".", "_") }

// Description returns the method's description for a model.
func (m Method) Description() string { return methodDefinitions[m].description }

// ToolSchema returns the parameter schema for a model. It omits org, because an agent is in one organisation, and
// additionalProperties and type lists, which some providers reject.
func (m Method) ToolSchema() json.RawMessage {
	schema := methodDefinitions[m].schema().Schema().CloneSchemas()
	delete(schema.Properties, "org")
	schema.PropertyOrder = slices.DeleteFunc(slices.Clone(schema.PropertyOrder), func(name string) bool { return name == "org" })
	simplifySchema(schema)
	encoded, _ := json.Marshal(schema) // json.Marshal cannot fail on a derived schema
	return encoded
}

func simplifySchema(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if n := len(schema.Types); n > 0 {
		schema.Type, schema.Types = cmp.Or(schema.Type, schema.Types[n-1]), nil
	}
	schema.AdditionalProperties = nil
	for _, child := range append(slices.Collect(maps.Values(schema.Properties)), schema.Items) {
		simplifySchema(child)
	}
}

// Review is the parameters of cxo.review.
type Review struct {
	OrgParam
	// From is the author of the proposal. It is only a label: it neither authorizes nor authenticates.
	From       string `json:"from" jsonschema:"The executive whose proposal it is: you."`
	To         string `json:"to" jsonschema:"The executive who reviews it, such as cto."`
	Proposal   string `json:"proposal"`
	ReviewType string `json:"reviewType" jsonschema:"What to judge, such as feasibility, cost or risk."`
}

func (p *Review) check() error {
	return cmp.Or(checkRequiredText("proposal", p.Proposal, 4*maxTextBytes), checkRequiredText("reviewType", p.ReviewType, MaxNameBytes))
}

// ReviewRecord is one stored review.
type ReviewRecord struct {
	// Caller is who actually requested the review. It may differ from the label From.
	Caller     edict.AgentID `json:"caller"`
	From       string        `json:"from"`
	To         string        `json:"to"`
	ReviewType string        `json:"reviewType"`
	Proposal   string        `json:"proposal"`
	Time       time.Time     `json:"time"`
	Approved   bool          `json:"approved"`
	Objections []string      `json:"objections"`
}

// PrepareReview returns the record of the review to run, if caller may request it. The user may submit any executive's
// proposal, and an executive only its own.
func (c *Chart) PrepareReview(p *Review, caller edict.AgentID) (ReviewRecord, error) {
	record := ReviewRecord{Caller: caller, From: c.normalizeMemberID(p.From), To: c.normalizeMemberID(p.To), ReviewType: p.ReviewType, Proposal: p.Proposal}
	id, err := c.resolveCaller(caller)
	if err != nil {
		return record, err
	}
	if id != userID && id != record.From {
		return record, i18n.OrgSenderMismatch.Invalid(id, TruncateName(p.From))
	}
	for _, memberID := range []string{record.From, record.To} {
		if member := c.Get(memberID); member == nil || member.Layer() != CXO || record.From == record.To {
			return record, i18n.OrgTwoExecutives.Invalid(TruncateName(p.From), TruncateName(p.To))
		}
	}
	return record, nil
}
