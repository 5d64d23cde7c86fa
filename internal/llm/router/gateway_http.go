package router

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/llm/gateway"
)

// maxGatewayRequests limits the requests that one gateway holds in memory. Further requests wait.
const maxGatewayRequests = 16

// gatewayRoute is the wire format and the handler of one method and path.
type gatewayRoute struct {
	api   llm.API
	serve func(g *Gateway, ctx context.Context, r *http.Request, api llm.API, response *gateway.Response)
}

var gatewayRoutes = map[string]gatewayRoute{
	"POST /v1/chat/completions":      {llm.ChatCompletions, (*Gateway).serveModelCall},
	"POST /v1/responses":             {llm.Responses, (*Gateway).serveModelCall},
	"POST /v1/messages":              {llm.Anthropic, (*Gateway).serveModelCall},
	"POST /v1/messages/count_tokens": {llm.Anthropic, (*Gateway).serveTokenCount},
	"GET /v1/models":                 {llm.ChatCompletions, (*Gateway).serveModelList},
}

// ServeHTTP implements [http.Handler].
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, isKnown := gatewayRoutes[r.Method+" "+r.URL.Path]
	response := gateway.NewResponse(w, route.api)
	if !isKnown {
		response.WriteError(http.StatusNotFound, "the gateway does not serve this method and path")
		return
	}
	if !g.hasValidToken(r.Header) || !g.beginRequest() {
		response.WriteError(http.StatusUnauthorized, "the API key is not the token of a running step")
		return
	}
	defer g.openRequests.Done()
	ctx, stop := g.newRequestContext(w, r)
	defer stop()
	select {
	case g.requestSlots <- struct{}{}:
		defer func() { <-g.requestSlots }()
		route.serve(g, ctx, r, route.api, response)
	case <-ctx.Done():
		writeCancellation(response)
	}
}

func (g *Gateway) hasValidToken(header http.Header) bool {
	scheme, bearerToken, _ := strings.Cut(header.Get("Authorization"), " ")
	isToken := func(candidate string) bool {
		return subtle.ConstantTimeCompare([]byte(candidate), []byte(g.token)) == 1
	}
	return strings.EqualFold(scheme, "Bearer") && isToken(bearerToken) || isToken(header.Get("X-Api-Key"))
}

// beginRequest adds a request to openRequests, unless the gateway has ended. The lock orders it with [Gateway.Close].
func (g *Gateway) beginRequest() (isOpen bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.openRequests.Add(1)
	return true
}

// newRequestContext returns a context that ends with the request or the gateway. The end of the gateway also interrupts reads
// and writes, so that a stalled agent cannot block [Gateway.Close]. The handler must call stop before it returns.
func (g *Gateway) newRequestContext(w http.ResponseWriter, r *http.Request) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	interrupted := make(chan struct{})
	stopInterruption := context.AfterFunc(g.ctx, func() {
		defer close(interrupted)
		cancel()
		controller := http.NewResponseController(w)
		_ = controller.SetReadDeadline(time.Now()) // a writer without deadlines has no connection to block on
		_ = controller.SetWriteDeadline(time.Now())
	})
	return ctx, func() {
		cancel()
		if !stopInterruption() {
			<-interrupted
		}
	}
}

func (g *Gateway) serveModelList(_ context.Context, _ *http.Request, _ llm.API, response *gateway.Response) {
	response.WriteModels(g.listModelNames())
}

func (g *Gateway) serveTokenCount(_ context.Context, r *http.Request, api llm.API, response *gateway.Response) {
	if request := g.readRequest(r, api, response); request != nil {
		response.WriteTokenCount(request.Input.GetTotal())
	}
}

// readRequest returns nil after it has written an error to response.
func (g *Gateway) readRequest(r *http.Request, api llm.API, response *gateway.Response) *gateway.Request {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		response.WriteError(http.StatusUnsupportedMediaType, fmt.Sprintf("Content-Encoding %q is not supported", encoding))
		return nil
	}
	var body bytes.Buffer
	var err error
	if r.ContentLength <= gateway.MaxRequestBytes {
		body.Grow(int(r.ContentLength) + bytes.MinRead)
		_, err = body.ReadFrom(io.LimitReader(r.Body, gateway.MaxRequestBytes+1))
	}
	if max(r.ContentLength, int64(body.Len())) > gateway.MaxRequestBytes {
		response.WriteError(http.StatusRequestEntityTooLarge, fmt.Sprintf("the request body exceeds %d MiB", gateway.MaxRequestBytes>>20))
		return nil
	}
	if err != nil {
		response.WriteError(http.StatusBadRequest, "cannot read the request body: "+err.Error())
		return nil
	}
	request, err := gateway.ParseRequest(api, r.Header, body.Bytes(), gateway.Options{AllowNetwork: g.request.AllowNetwork, MaskText: g.request.MaskText})
	if err != nil {
		response.WriteError(http.StatusBadRequest, err.Error())
		return nil
	}
	return request
}

func (g *Gateway) serveModelCall(ctx context.Context, r *http.Request, api llm.API, response *gateway.Response) {
	request := g.readRequest(r, api, response)
	if request == nil {
		return
	}
	modelIndex := slices.IndexFunc(g.modelConfigs, func(modelConfig config.ModelConfig) bool { return modelConfig.Model == request.Model })
	if modelIndex < 0 {
		response.WriteError(http.StatusForbidden, fmt.Sprintf("model %.200q is not configured for this step; use %s", request.Model, strings.Join(g.listModelNames(), " or ")))
		return
	}
	err := g.Err()
	if err == nil {
		response.BeforeWrite, err = g.runBeforeCall()
	}
	if err == nil {
		err = g.relayWithRetry(ctx, &relayJob{request: request, response: response, modelConfigs: g.modelConfigs[modelIndex:]})
	}
	switch {
	case err == nil:
	case errors.Is(err, ctx.Err()) || errors.Is(err, g.ctx.Err()):
		writeCancellation(response)
	default:
		g.recordError(err)
		writeStepError(response, err)
	}
}

func (g *Gateway) runBeforeCall() (wait func(), err error) {
	if g.request.BeforeCall == nil {
		return nil, nil
	}
	wait, err = g.request.BeforeCall(g.ctx)
	if err != nil {
		return nil, err
	}
	return wait, nil
}

// writeCancellation keeps an aborted request from ending as an empty success.
func writeCancellation(response *gateway.Response) {
	response.WriteError(http.StatusFailedDependency, "the request was cancelled")
}

// writeStepError uses statuses that agents do not retry. Only a budget's reason is sent: another may hold the provider's URL.
func writeStepError(response *gateway.Response, err error) {
	if permanentErr, ok := errors.AsType[*PermanentError](err); ok && permanentErr.Cause == edict.CauseBudget {
		response.WriteError(http.StatusPaymentRequired, err.Error())
		return
	}
	response.WriteError(http.StatusFailedDependency, "the model is unavailable and the step is stopping; the edict's log has the cause")
}
