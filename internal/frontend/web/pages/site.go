// Package pages is the server-rendered dashboard (军机处).
//
// To add a page, write a function that loads its data, a file in templates/ that defines a template of the same name, and a
// line in [pages]; to list it in the navigation, add a line to [sections]. Its text goes in i18n.Dashboard. A page needs no
// script of its own: static/app.js refreshes it on each event, and submits any form with a data-api attribute to the JSON
// API.
package pages

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/web/httputil"
	"sansheng/internal/i18n"
)

// TemporalPath is where Temporal's own web UI is served.
const TemporalPath = "/temporal"

// loadTimeout bounds loading the data of one page.
const loadTimeout = 30 * time.Second

// page is a route with its navigation section, template and data loader.
type page struct {
	route, section, template string
	load                     func(*pageRequest) (any, error)
	// zeroData has the type that load returns, so that a test can type-check the template.
	zeroData any
}

func newPage[T any](route, section, template string, load func(*pageRequest) (T, error)) page {
	return page{route, section, template, func(req *pageRequest) (any, error) { return load(req) }, *new(T)}
}

// failurePage is the data of the template "failure".
type failurePage struct {
	Status int
	Reason string
}

var pages = []page{
	newPage("/{$}", "board", "board", loadBoard),
	newPage("/edicts/{id}", "board", "overview", newTabLoader(loadOverview)),
	newPage("/edicts/{id}/drafts", "board", "drafts", newTabLoader(loadDrafts)),
	newPage("/edicts/{id}/activity", "board", "activity", newTabLoader(loadActivity)),
	newPage("/edicts/{id}/files", "board", "files", newTabLoader(loadFiles)),
	newPage("/edicts/{id}/diff", "board", "diff", newTabLoader(loadDiff)),
	newPage("/edicts/{id}/memorial", "board", "memorial", newTabLoader(loadMemorial)),
	newPage("/memorials", "memorials", "memorials", loadMemorials),
	newPage("/officials", "officials", "officials", loadOfficials),
	newPage("/officials/{id}", "officials", "official", loadOfficial),
	newPage("/skills", "officials", "skills", loadSkills),
	newPage("/skills/{name}", "officials", "skill", loadSkill),
	newPage("/health", "officials", "health-page", loadHealth),
	newPage("/audience", "audience", "audience", loadAudience),
	newPage("/debates", "audience", "debates", loadDebates),
	newPage("/debates/{id}", "audience", "debate", loadDebate),
	newPage("/templates", "templates", "templates", loadTemplates),
	newPage("/templates/{name}", "templates", "template", loadTemplate),
	newPage("/schedules", "templates", "schedules", loadSchedules),
	newPage("/orgs", "orgs", "orgs", loadOrgs),
	newPage("/orgs/{id}", "orgs", "org", loadOrg),
	newPage("/briefs", "day", "briefs", loadBriefings),
	newPage("/report", "day", "ministries", loadReport),
	newPage("/diary", "day", "diary", loadDiary),
	newPage("/", "", "", func(req *pageRequest) (any, error) { return nil, i18n.WebNoSuchPage.Err(req.Path) }),
}

// section is a navigation entry. Its label and subtitle are "nav.<Key>" and "nav.<Key>.gloss" in i18n.Dashboard.
type section struct{ Key, Path string }

var sections = []section{
	{"board", "/"},
	{"audience", "/audience"},
	{"templates", "/templates"},
	{"orgs", "/orgs"},
	{"day", "/briefs"},
	{"memorials", "/memorials"},
	{"officials", "/officials"},
}

// sectionTabs lists the tab keys of each section that has tabs. A tab's path is "/<key>", and its label "part.<key>".
var sectionTabs = map[string][]string{
	"audience":  {"audience", "debates"},
	"templates": {"templates", "schedules"},
	"day":       {"briefs", "report", "diary"},
	"officials": {"officials", "skills", "health"},
}

// Tabs returns the section's tabs, or nil if this page is not a tab.
func (req *pageRequest) Tabs() (tabs []tab) {
	if keys := sectionTabs[req.Section]; slices.Contains(keys, strings.TrimPrefix(req.Path, "/")) {
		for _, key := range keys {
			tabs = append(tabs, tab{key, "/" + key, "/"+key == req.Path})
		}
	}
	return tabs
}

// Site serves the pages.
type Site struct {
	*http.ServeMux
	court           *court.Court
	namespace       string
	log             *zap.Logger
	templatesByLang map[i18n.Lang]*localizedTemplates
	renderGroup     singleflight.Group
}

// New returns the dashboard of c. namespace is the Temporal namespace of its edicts.
func New(c *court.Court, namespace string, log *zap.Logger) *Site {
	s := &Site{ServeMux: http.NewServeMux(), court: c, namespace: namespace, log: log, templatesByLang: map[i18n.Lang]*localizedTemplates{
		i18n.English: newLocalizedTemplates(i18n.English), i18n.Chinese: newLocalizedTemplates(i18n.Chinese),
	}}
	for _, p := range pages {
		s.HandleFunc("GET "+p.route, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, p) })
	}
	return s
}

// pageRequest is one request for a page. The layout reads its exported fields, and a loader may set them.
type pageRequest struct {
	ctx       context.Context
	request   *http.Request
	court     *court.Court
	templates *localizedTemplates

	Lang                 i18n.Lang
	Theme, Path, Section string
	Sections             []section
	Temporal             string
	Title                string
	// Seq is the sequence number of the newest event that the page is guaranteed to include.
	Seq int64
	// Edict, if set, is the only edict whose events refresh the page.
	Edict edict.ID
	// AutoRefresh also refreshes the page every few seconds, for data that changes without an event.
	AutoRefresh bool
}

func (s *Site) newPageRequest(r *http.Request) *pageRequest {
	return &pageRequest{
		request: r, court: s.court, templates: s.templatesByLang[httputil.GetLanguage(r)], Lang: httputil.GetLanguage(r), Theme: httputil.GetPreference(r, "theme", "light", "dark"),
		Path: r.URL.Path, Sections: sections, Temporal: TemporalPath + "/namespaces/" + s.namespace + "/workflows",
	}
}

func (req *pageRequest) getQueryParam(name string) string { return req.request.URL.Query().Get(name) }

// renderedPage is a page's response.
type renderedPage struct {
	status int
	html   []byte
}

func (p renderedPage) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(p.status)
	_, _ = w.Write(p.html)
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request, p page) {
	req := s.newPageRequest(r)
	// Every open page refreshes at once after an event, so requests that name the same event share one render. That render
	// is not stale, because it cannot have started before the event.
	event := r.Header.Get("Sansheng-Event")
	if event == "" {
		s.loadAndRender(req, p).send(w)
		return
	}
	shared, _, _ := s.renderGroup.Do(fmt.Sprintln(event, req.Lang, req.Theme, r.URL), func() (any, error) { return s.loadAndRender(req, p), nil })
	shared.(renderedPage).send(w)
}

func (s *Site) loadAndRender(req *pageRequest, p page) renderedPage {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(req.request.Context()), loadTimeout)
	defer cancel()
	req.ctx, req.Section = ctx, p.section
	if _, roster, err := s.court.Agents.LoadRosterForReading(req.Lang); err == nil { // ignored here: the board page shows a settings error
		req.templates.roster.Store(roster)
	}
	var data any
	seq, err := s.court.Records.GetLatestEventSeq(ctx)
	if err == nil {
		req.Seq = seq
		data, err = p.load(req)
	}
	if err == nil {
		return s.render(req, http.StatusOK, p.template, data)
	}
	status := httputil.StatusForError(err)
	if httputil.NeedsLogging(err) {
		s.log.Error("a page failed", zap.String("path", req.Path), zap.Error(err))
	}
	return s.render(req, status, "failure", failurePage{status, i18n.LocalizeError(err, req.Lang)})
}

func (s *Site) render(req *pageRequest, status int, name string, data any) renderedPage {
	var html bytes.Buffer
	if err := req.templates.execute(&html, req, name, data); err != nil {
		s.log.Error("a template failed", zap.String("template", name), zap.Error(err))
		return renderedPage{http.StatusInternalServerError, []byte(http.StatusText(http.StatusInternalServerError))}
	}
	return renderedPage{status, html.Bytes()}
}

// ServeLoginRequired serves the page for an unauthenticated user.
func (s *Site) ServeLoginRequired(w http.ResponseWriter, r *http.Request) {
	req := s.newPageRequest(r)
	req.Sections = nil
	s.render(req, http.StatusUnauthorized, "login-required", r.URL.Query().Has("token")).send(w)
}
