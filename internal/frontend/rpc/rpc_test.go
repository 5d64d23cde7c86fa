package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/creachadair/jrpc2"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"sansheng/agents/org"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// fakeOrgs records its calls, and fails those whose method is a key of errByMethod.
type fakeOrgs struct {
	errByMethod map[org.Method]error
	calls       []string
}

func (f *fakeOrgs) call(_ context.Context, _ edict.OrgID, method org.Method, params json.RawMessage) (registry.Result, error) {
	f.calls = append(f.calls, string(method)+string(params))
	return registry.Result{Org: "studio"}, f.errByMethod[method]
}

func (f *fakeOrgs) sendRequest(httpMethod, body string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	Handler(f.call, zap.NewNop()).ServeHTTP(recorder, httptest.NewRequest(httpMethod, "/rpc", strings.NewReader(body)))
	return recorder
}

func decodeBody[T any](t *testing.T, recorder *httptest.ResponseRecorder) (value T) {
	t.Helper()
	require.Equal(t, http.StatusOK, recorder.Code)
	require.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &value), recorder.Body.String())
	return value
}

func TestCallReturnsResultAndID(t *testing.T) {
	orgs := &fakeOrgs{}
	reply := decodeBody[response](t, orgs.sendRequest(http.MethodPost, `{"jsonrpc":"2.0","id":"a","method":"agent.create","params":{"id":"writer"}}`))
	require.Equal(t, response{Version: "2.0", ID: json.RawMessage(`"a"`), Result: &registry.Result{Org: "studio"}}, reply)
	require.Equal(t, []string{`agent.create{"id":"writer"}`}, orgs.calls)
}

func TestCallErrorCodes(t *testing.T) {
	for _, test := range []struct {
		err          error
		expectedCode jrpc2.Code
	}{
		{i18n.OrgUnknownMethod.Invalid("x", "agent.create"), jrpc2.MethodNotFound},
		{i18n.OrgBadParams.Invalid("agent.create", "no id"), jrpc2.InvalidParams},
		{i18n.OrgAmbiguous.Invalid(2), jrpc2.InvalidParams},
		{i18n.UnknownOrg.Invalid("missing"), CodeNotFound},
		{i18n.OrgAgentExists.Invalid("writer"), CodeRejected},
		{errors.New("disk failure"), jrpc2.InternalError},
	} {
		orgs := &fakeOrgs{errByMethod: map[org.Method]error{"agent.create": test.err}}
		reply := decodeBody[response](t, orgs.sendRequest(http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"agent.create"}`))
		require.Nil(t, reply.Result)
		require.Equal(t, &jrpc2.Error{Code: test.expectedCode, Message: test.err.Error()}, reply.Error)
	}
}

func TestBatchRunsInOrderAndContinuesAfterFailure(t *testing.T) {
	orgs := &fakeOrgs{errByMethod: map[org.Method]error{"failing": errors.New("failure")}}
	replies := decodeBody[[]response](t, orgs.sendRequest(http.MethodPost, `[
		{"jsonrpc":"2.0","id":1,"method":"failing"},
		{"jsonrpc":"2.0","method":"notification"},
		7,
		{"jsonrpc":"2.0","id":2,"method":"last"}]`))

	require.Equal(t, []string{"failing", "notification", "last"}, orgs.calls)
	require.Len(t, replies, 3)
	require.Equal(t, jrpc2.InternalError, replies[0].Error.Code)
	require.Equal(t, jrpc2.InvalidRequest, replies[1].Error.Code)
	require.JSONEq(t, "2", string(replies[2].ID))
	require.Nil(t, replies[2].Error)
}

func TestNotificationHasNoResponse(t *testing.T) {
	orgs := &fakeOrgs{}
	recorder := orgs.sendRequest(http.MethodPost, `{"jsonrpc":"2.0","method":"agent.retire"}`)
	require.Equal(t, http.StatusNoContent, recorder.Code)
	require.Empty(t, recorder.Body.String())
	require.Len(t, orgs.calls, 1)
}

func TestInvalidRequestMakesNoCall(t *testing.T) {
	const call = `{"jsonrpc":"2.0","id":1,"method":"agent.create"}`
	for name, test := range map[string]struct {
		body         string
		expectedCode jrpc2.Code
	}{
		"not JSON":        {"{", jrpc2.ParseError},
		"no method":       {`{"jsonrpc":"2.0","id":1}`, jrpc2.InvalidRequest},
		"empty batch":     {"[]", jrpc2.InvalidRequest},
		"oversized batch": {fmt.Sprintf("[%s%s]", strings.Repeat(call+",", MaxBatchSize), call), jrpc2.InvalidRequest},
		"oversized body":  {call + strings.Repeat(" ", MaxBodyBytes), jrpc2.InvalidRequest},
	} {
		t.Run(name, func(t *testing.T) {
			orgs := &fakeOrgs{}
			require.Equal(t, test.expectedCode, decodeBody[response](t, orgs.sendRequest(http.MethodPost, test.body)).Error.Code)
			require.Empty(t, orgs.calls)
		})
	}
}

func TestOnlyPostIsAllowed(t *testing.T) {
	recorder := new(fakeOrgs).sendRequest(http.MethodGet, "")
	require.Equal(t, http.StatusMethodNotAllowed, recorder.Code)
	require.Equal(t, http.MethodPost, recorder.Header().Get("Allow"))
}
