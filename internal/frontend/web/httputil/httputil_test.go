package httputil

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
)

func TestGetLanguagePrefersCookieToHeader(t *testing.T) {
	for _, test := range []struct {
		cookie, acceptLanguage string
		expected               i18n.Lang
	}{
		{"", "", i18n.English},
		{"", "zh-CN,en;q=0.8", i18n.Chinese},
		{"", "fr", i18n.English},
		{"sansheng-lang=en", "zh-CN", i18n.English},
		{"sansheng-lang=zh", "en", i18n.Chinese},
		{"sansheng-lang=fr", "zh", i18n.Chinese},
	} {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Header = http.Header{"Cookie": {test.cookie}, "Accept-Language": {test.acceptLanguage}}
		require.Equal(t, test.expected, GetLanguage(request), test)
	}
}

func TestStatusForErrorAndNeedsLogging(t *testing.T) {
	for _, test := range []struct {
		err          error
		status       int
		needsLogging bool
	}{
		{fmt.Errorf("get: %w", i18n.UnknownEdict.Err("e1")), http.StatusNotFound, false},
		{i18n.WebUploadTooLarge.Invalid(1), http.StatusRequestEntityTooLarge, false},
		{i18n.WebSourceNotHTTP.Invalid(), http.StatusBadRequest, false},
		{i18n.ChatNotIssuer.Err("e1"), http.StatusConflict, false},
		{context.Canceled, http.StatusServiceUnavailable, false},
		{i18n.StoreUnavailable.Err("connection refused"), http.StatusServiceUnavailable, true},
		{fmt.Errorf("write: %w", syscall.ENOSPC), http.StatusServiceUnavailable, true},
		{errors.New("unexpected"), http.StatusInternalServerError, true},
	} {
		require.Equal(t, test.status, StatusForError(test.err), test.err)
		require.Equal(t, test.needsLogging, NeedsLogging(test.err), test.err)
	}
}

func TestImageType(t *testing.T) {
	for name, expected := range map[string]string{"a.PNG": "image/png", "out/a.svg": "image/svg+xml", "a.html": "", "a.png.html": "", "png": ""} {
		require.Equal(t, expected, GetImageMediaType(name), name)
	}
}
