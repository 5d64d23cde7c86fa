package pages

import (
	"html/template"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

type briefingsPage struct {
	// Past is newest first.
	Past     []court.Briefing
	Open     court.Briefing
	Document template.HTML
}

func loadBriefings(req *pageRequest) (briefingsPage, error) {
	past, err := req.court.Briefings.List(req.ctx, court.BriefingQuery{})
	slices.Reverse(past)
	page := briefingsPage{Past: past}
	if seq, requested := req.parseSeqParam(); requested && err == nil {
		page.Open, err = req.court.Briefings.Get(req.ctx, &seq)
	} else if len(past) > 0 {
		page.Open = past[0]
	}
	if err == nil {
		page.Document, err = req.renderDocument(page.Open.Text)
	}
	return page, err
}

// parseSeqParam returns the requested briefing or report number, and whether the parameter is present.
func (req *pageRequest) parseSeqParam() (seq int64, requested bool) {
	seq, _ = strconv.ParseInt(req.getQueryParam("seq"), 10, 64) // an invalid value gives 0, which matches nothing
	return seq, req.getQueryParam("seq") != ""
}

func loadReport(req *pageRequest) (court.Report, error) {
	return req.court.Officials.BuildReport(req.ctx, court.ReportQuery{Lang: req.Lang})
}

type diaryPage struct {
	Session store.Session
	// Past is newest first.
	Past     []court.Adjournment
	Open     court.Adjournment
	Document template.HTML
}

func loadDiary(req *pageRequest) (diaryPage, error) {
	session, err := req.court.Sessions.GetLatest(req.ctx)
	if err != nil {
		return diaryPage{}, err
	}
	req.AutoRefresh = session.State == store.SessionClosing
	past, err := req.court.Sessions.ListAdjournments(req.ctx, 0)
	if err != nil {
		return diaryPage{}, err
	}
	slices.Reverse(past)
	page := diaryPage{Session: session, Past: past}
	seq, requested := req.parseSeqParam()
	if i := slices.IndexFunc(page.Past, func(a court.Adjournment) bool { return !requested || a.Seq == seq }); i >= 0 {
		page.Open = page.Past[i]
	} else if requested {
		return diaryPage{}, i18n.WebNoSuchPage.Err(req.request.URL)
	}
	page.Document, err = req.renderDocument(page.Open.Text)
	return page, err
}

var quotedIDPattern = regexp.MustCompile(`<code>[\w-]{1,64}</code>`)

// renderDocument renders a court document, and turns each edict ID in a code span into a link.
func (req *pageRequest) renderDocument(markdown string) (template.HTML, error) {
	html, err := renderMarkdown(markdown)
	return template.HTML(quotedIDPattern.ReplaceAllStringFunc(string(html), func(quoted string) string {
		id := strings.TrimSuffix(strings.TrimPrefix(quoted, "<code>"), "</code>")
		if _, err := req.court.Records.Get(req.ctx, edict.ID(id)); err != nil {
			return quoted
		}
		return `<a href="/edicts/` + id + `">` + quoted + `</a>`
	})), err
}

func loadHealth(req *pageRequest) ([]court.ChannelView, error) {
	req.AutoRefresh = true
	return req.court.Admin.ListChannels(req.ctx, req.Lang)
}
