// Package httputil has the request and error helpers that the API and the dashboard share.
//
//	lang := httputil.GetLanguage(r)
//	status := httputil.StatusForError(err)
package httputil

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// GetPreference returns the preference cookie that the dashboard's script has set, or "" if its value is not in choices.
func GetPreference(r *http.Request, name string, choices ...string) string {
	if cookie, err := r.Cookie("sansheng-" + name); err == nil && slices.Contains(choices, cookie.Value) {
		return cookie.Value
	}
	return ""
}

// GetLanguage returns the language chosen on the dashboard, or else the language in the Accept-Language header.
func GetLanguage(r *http.Request) i18n.Lang {
	if chosen := GetPreference(r, "lang", string(i18n.English), string(i18n.Chinese)); chosen != "" {
		return i18n.Lang(chosen)
	}
	if strings.HasPrefix(r.Header.Get("Accept-Language"), "zh") {
		return i18n.Chinese
	}
	return i18n.English
}

var statusByKind = map[i18n.Kind]int{
	i18n.NotFound:    http.StatusNotFound,
	i18n.TooLarge:    http.StatusRequestEntityTooLarge,
	i18n.Unavailable: http.StatusServiceUnavailable,
}

// StatusForError returns the HTTP status for an error of the court.
func StatusForError(err error) int {
	kind := i18n.GetCode(err).Kind
	switch {
	case statusByKind[kind] != 0:
		return statusByKind[kind]
	case errors.Is(err, context.Canceled), isStorageFailure(err):
		return http.StatusServiceUnavailable
	case i18n.IsInvalid(err):
		return http.StatusBadRequest
	case kind == i18n.Rejected:
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

// NeedsLogging reports whether err is a failure of the server that its operator should see.
func NeedsLogging(err error) bool {
	return StatusForError(err) == http.StatusInternalServerError || isStorageFailure(err)
}

func isStorageFailure(err error) bool {
	return store.IsUnavailable(err) || i18n.GetCode(err).Kind == i18n.StorageFailure
}

// GetImageMediaType returns the media type of a file that browsers show as an image, and "" for any other file.
func GetImageMediaType(name string) string {
	extension := strings.ToLower(path.Ext(name))
	if !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg"}, extension) {
		return ""
	}
	return mime.TypeByExtension(extension)
}
