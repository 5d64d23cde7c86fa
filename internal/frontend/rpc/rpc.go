// Package rpc serves an organisation's five methods as JSON-RPC 2.0 over HTTP. The caller is already authenticated as the
// user.
//
//	mux.Handle("/rpc", rpc.Handler(c.Orgs.Call, log))
//
// jrpc2 parses the requests. Its HTTP bridge is not used, because it returns HTTP 500 for a parse error, and runs a batch
// unordered, whereas a pipeline must be set after the roles that it names.
package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/creachadair/jrpc2"
	"go.uber.org/zap"

	"sansheng/agents/org"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/web/httputil"
	"sansheng/internal/i18n"
)

// Limits on one HTTP request.
const (
	MaxBodyBytes = 4 << 20
	MaxBatchSize = 1000
)

// The court's error codes, from the range that the specification reserves for servers.
const (
	// CodeRejected is the code for a well-formed call that the organisation's rules do not allow.
	CodeRejected jrpc2.Code = -32000
	// CodeNotFound is the code for a call on an organisation that does not exist.
	CodeNotFound jrpc2.Code = -32001
)

// CallFunc executes one method.
type CallFunc func(ctx context.Context, id edict.OrgID, method org.Method, params json.RawMessage) (registry.Result, error)

type response struct {
	Version string           `json:"jsonrpc"`
	ID      json.RawMessage  `json:"id"`
	Result  *registry.Result `json:"result,omitempty"`
	Error   *jrpc2.Error     `json:"error,omitempty"`
}

func newErrorResponse(id string, rpcErr *jrpc2.Error) response {
	return response{Version: "2.0", ID: json.RawMessage(cmp.Or(id, "null")), Error: rpcErr}
}

// Handler returns the endpoint. The calls of a batch run in order, and each succeeds or fails independently.
func Handler(call CallFunc, log *zap.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, i18n.RPCPostOnly.Format(httputil.GetLanguage(r)), http.StatusMethodNotAllowed)
			return
		}
		reply := dispatcher{call, log, httputil.GetLanguage(r)}.handleBody(r.Context(), http.MaxBytesReader(w, r.Body, MaxBodyBytes))
		if reply == nil {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // the client may have disconnected
	})
}

type dispatcher struct {
	call CallFunc
	log  *zap.Logger
	lang i18n.Lang
}

// handleBody returns a response, a slice of responses, or nil if body has only notifications.
func (d dispatcher) handleBody(ctx context.Context, body io.Reader) any {
	limitErrorResponse := newErrorResponse("", &jrpc2.Error{Code: jrpc2.InvalidRequest, Message: i18n.RPCLimits.Format(d.lang, MaxBatchSize, MaxBodyBytes>>20)})
	message, err := io.ReadAll(body)
	if err != nil {
		return limitErrorResponse
	}
	requests, err := jrpc2.ParseRequests(message)
	switch {
	case err != nil:
		return newErrorResponse("", &jrpc2.Error{Code: jrpc2.ParseError, Message: i18n.RPCNotJSON.Format(d.lang)})
	case len(requests) == 0 || len(requests) > MaxBatchSize:
		return limitErrorResponse
	}
	var responses []response
	for _, request := range requests {
		if request.Error != nil || request.Method == "" {
			// The message was valid JSON, so any error in one element is an invalid request, not a parse error.
			reason := cmp.Or(request.Error, &jrpc2.Error{Message: "no method"}).Message
			responses = append(responses, newErrorResponse(request.ID, &jrpc2.Error{Code: jrpc2.InvalidRequest, Message: reason}))
		} else if reply := d.handleRequest(ctx, request); request.ID != "" {
			responses = append(responses, reply)
		}
	}
	switch {
	case responses == nil:
		return nil
	case requests[0].Batch:
		return responses
	}
	return responses[0]
}

func (d dispatcher) handleRequest(ctx context.Context, request *jrpc2.ParsedRequest) response {
	result, err := d.call(ctx, "", org.Method(request.Method), request.Params)
	code := jrpc2.InternalError
	switch {
	case err == nil:
		return response{Version: "2.0", ID: json.RawMessage(request.ID), Result: &result}
	case i18n.OrgUnknownMethod.Is(err):
		code = jrpc2.MethodNotFound
	case i18n.OrgBadParams.Is(err), i18n.OrgAmbiguous.Is(err):
		code = jrpc2.InvalidParams
	case i18n.UnknownOrg.Is(err):
		code = CodeNotFound
	case i18n.IsInvalid(err):
		code = CodeRejected
	default:
		d.log.Warn("a JSON-RPC call failed", zap.String("method", request.Method), zap.Error(err))
	}
	return newErrorResponse(request.ID, &jrpc2.Error{Code: code, Message: i18n.LocalizeError(err, d.lang)})
}
