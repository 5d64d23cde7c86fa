// Package api is the court's JSON API. Its OpenAPI document is generated from these types, and its schema names from their
// Go names.
//
// To add an endpoint, call [api.handle] from a method that [New] calls:
//
//	a.handle("GET /api/v1/edicts/{id}", "get-edict", "Read an edict",
//		func(ctx context.Context, in *EdictPath) (court.View, error) { return a.court.Records.Get(ctx, in.ID) })
//
// A handler only calls the court, and never accepts a local file path from its caller.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/web/httputil"
	"sansheng/internal/i18n"
)

// maxBodyBytes fits the longest edict with every character escaped.
const maxBodyBytes = 8 * edict.MaxTextBytes

type api struct {
	huma        huma.API
	court       *court.Court
	log         *zap.Logger
	streamCount atomic.Int64
	// debateCalls deduplicates concurrent requests for a debate's round or conclusion.
	debateCalls singleflight.Group
}

// New returns the handler for /api/ and /openapi.json. The caller must authenticate requests.
func New(c *court.Court, log *zap.Logger) http.Handler {
	config := huma.DefaultConfig("Sansheng", "1")
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // huma's docs page loads scripts from a CDN
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", getSchemaName)
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}

	mux := http.NewServeMux()
	a := &api{huma: humago.New(mux, config), court: c, log: log}
	a.registerEdicts()
	a.registerOrders()
	a.registerArtifacts()
	a.registerRepositories()
	a.registerEvents()
	a.registerAudiences()
	a.registerDebates()
	a.registerTemplates()
	a.registerSchedules()
	a.registerSessions()
	a.registerMemory()
	a.registerMaintenance()
	a.registerAgents()
	a.registerSkills()
	a.registerOrgs()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Content-Type", "application/json") // curl -d sends a form content type
		mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), langKey{}, httputil.GetLanguage(r))))
	})
}

// publishedSchemaNames maps a name that derives from a Go type to the name that generated clients already use.
var publishedSchemaNames = map[string]string{
	"SkillsSkippedSkill":        "SkillsSkipped",
	"ChangeReason":              "Reasoned",
	"CourtMessageResponse":      "CourtHeard",
	"CourtOpenSessionResult":    "CourtOpening",
	"CourtSkillImportResult":    "CourtImported",
	"DeliveryExportResult":      "DeliveryReceipt",
	"EdictUninterruptedCommand": "EdictDeclined",
	"EngineTurnProgress":        "ActivitiesWork",
	"HaltRequest":               "Halt",
	"ImportRequest":             "OldInstallation",
	"InterjectInputBody":        "InterjectionBody",
	"IssueConclusionInputBody":  "EnactmentBody",
	"OpenDebateRequest":         "Motion",
	"OrgEdictParams":            "OrgTerms",
	"OrgImportRequest":          "OrgFolder",
	"OrgReviewRecord":           "OrgCounsel",
	"ResumeRequest":             "Resumption",
	"RetryRequest":              "Retrial",
	"SharedDirectoryList":       "Folders",
	"SkillsUpdateResult":        "SkillsUpdate",
	"StoreBriefing":             "StoreBrief",
	"StoreSession":              "StoreSitting",
	"StoreSkillStats":           "StoreSkillUse",
	"StoreUsageRow":             "StoreSpending",
	"UploadResponse":            "Uploaded",
}

// getSchemaName prefixes the type name with its package name, since several packages have an Event or a Page type.
func getSchemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	if packageName := path.Base(t.PkgPath()); t.PkgPath() != "" && packageName != "api" && !strings.HasPrefix(packageName, "v2") {
		name = strings.ToUpper(packageName[:1]) + packageName[1:] + name
	}
	return cmp.Or(publishedSchemaNames[name], name)
}

type langKey struct{}

// getLanguage returns the request's language.
func getLanguage(ctx context.Context) i18n.Lang {
	lang, _ := ctx.Value(langKey{}).(i18n.Lang)
	return lang
}

// noInput is the input of an endpoint without parameters.
type noInput = struct{}

// handle adds an endpoint with a JSON response. The type In holds the parameters and the Body field, with huma's tags.
func (a *api) handle[In, Out any](route, id, summary string, handler func(context.Context, *In) (Out, error)) {
	type response struct{ Body Out }
	a.register(newOperation(route, id, summary), func(ctx context.Context, in *In) (*response, error) {
		out, err := handler(ctx, in)
		return &response{out}, err
	})
}

// handleDetached is [api.handle] for work that must continue if the client disconnects, such as paid model calls.
func (a *api) handleDetached[In, Out any](route, id, summary string, handler func(context.Context, *In) (Out, error)) {
	a.handle(route, id, summary, func(ctx context.Context, in *In) (Out, error) { return handler(context.WithoutCancel(ctx), in) })
}

// handleStream adds an endpoint that writes its own response, of type mediaType.
func (a *api) handleStream[In any](route, id, summary, mediaType string, open func(context.Context, *In) (http.HandlerFunc, error)) {
	op := newOperation(route, id, summary)
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{mediaType: {}}}}
	a.register(op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		write, err := open(ctx, in)
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			w.Header().Set("Content-Type", mediaType)
			write(w, r)
		}}, err
	})
}

func newOperation(route, id, summary string) huma.Operation {
	method, urlPath, _ := strings.Cut(route, " ")
	group, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(urlPath, "/api/"), "v1/"), "/")
	return huma.Operation{Method: method, Path: urlPath, OperationID: id, Summary: summary, Tags: []string{group}, MaxBodyBytes: maxBodyBytes}
}

// register adds op, mapping the court's errors to HTTP statuses and localizing them.
func (a *api) register[In, Out any](op huma.Operation, handler func(context.Context, *In) (*Out, error)) {
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handler(ctx, in)
		if err == nil {
			return out, nil
		}
		status := httputil.StatusForError(err)
		if httputil.NeedsLogging(err) {
			a.log.Error("a request failed", zap.String("operation", op.OperationID), zap.Error(err))
		}
		response := huma.NewError(status, i18n.LocalizeError(err, getLanguage(ctx)))
		if unconfirmed, ok := errors.AsType[*court.UnconfirmedError](err); ok {
			return nil, huma.ErrorWithHeaders(response, http.Header{"Location": {"/api/v1/edicts/" + string(unconfirmed.ID)}})
		}
		return nil, response
	})
}

// WriteError writes an error response in the API's format.
func WriteError(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.NewError(status, detail))
}

// valueOrZero dereferences an optional request body.
func valueOrZero[T any](body *T) (value T) {
	if body != nil {
		value = *body
	}
	return value
}
