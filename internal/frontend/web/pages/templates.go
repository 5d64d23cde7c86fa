package pages

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sansheng/agents"
	"sansheng/agents/org"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// localizedTemplates is the templates in one language.
type localizedTemplates struct {
	lang         i18n.Lang
	getTemplates func() (*template.Template, error)
	// roster is the most recently loaded roster, for agents' display names.
	roster atomic.Pointer[agents.Roster]
	// charts holds the most recently loaded chart of each organisation by ID, for its members' display names.
	charts sync.Map
}

func (lt *localizedTemplates) cacheChart(chart *org.Chart) { lt.charts.Store(chart.ID, chart) }

func (lt *localizedTemplates) getAgentName(id edict.AgentID) string {
	orgID, _, isMember := id.SplitMember()
	if chart, cached := lt.charts.Load(orgID); cached && isMember {
		return chart.(*org.Chart).GetAgentName(id, lt.lang)
	}
	if id == edict.Master || id == edict.Emperor {
		return new(org.Chart).GetAgentName(id, lt.lang)
	}
	return lt.roster.Load().DisplayName(id)
}

func newLocalizedTemplates(lang i18n.Lang) *localizedTemplates {
	lt := &localizedTemplates{lang: lang}
	lt.roster.Store(&agents.Roster{Lang: lang})
	lt.getTemplates = sync.OnceValues(func() (*template.Template, error) {
		return template.New("").Funcs(lt.buildFuncMap()).ParseFS(embeddedFiles, "templates/*.html")
	})
	return lt
}

// layoutData is the data of the template "layout".
type layoutData struct {
	*pageRequest
	Content template.HTML
}

// execute renders the template name inside the layout.
func (lt *localizedTemplates) execute(w io.Writer, req *pageRequest, name string, data any) error {
	templates, err := lt.getTemplates()
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if err := templates.ExecuteTemplate(&content, name, data); err != nil {
		return err
	}
	return templates.ExecuteTemplate(w, "layout", layoutData{req, template.HTML(content.String())})
}

func (lt *localizedTemplates) buildFuncMap() template.FuncMap {
	return template.FuncMap{
		"t": func(key string, args ...any) (string, error) {
			phrase, known := i18n.Dashboard[key]
			if !known {
				return "", fmt.Errorf("i18n.Dashboard has no %q", key)
			}
			return phrase.Format(lt.lang, args...), nil
		},
		"localize":       func(phrase i18n.Phrase) string { return phrase.Format(lt.lang) },
		"localizeError":  func(err error) string { return i18n.LocalizeError(err, lt.lang) },
		"agentName":      lt.getAgentName,
		"checklistLabel": func(item string) string { return i18n.DocChecklistLabels[item].Format(lt.lang) },
		"stageLabel": func(s edict.Stage) string {
			return cmp.Or(i18n.Dashboard["column."+string(s)].Format(lt.lang), string(s))
		},
		"currentRound":      getCurrentRound,
		"formatTime":        func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"truncateLine":      textutil.TruncateLine,
		"truncate":          textutil.Truncate,
		"renderDeliverable": renderDeliverable,
		"renderMarkdown":    renderMarkdown,
		"renderQuote":       func(quote string) (template.HTML, error) { return renderMarkdown(documents.EscapeQuote(quote)) },
		"describeOutcome":   func(view court.View) documents.Outcome { return view.DescribeOutcome(lt.lang) },
		"listCheckColumns":  func() []i18n.Phrase { return documents.CheckColumns },
		"buildStages":       buildStages,
		"countDoneSteps":    countDoneSteps,
		"formatCount":       formatCount,
		"formatUsageCost":   func(usage edict.Usage) string { return formatCost(usage.Cost) },
		"formatCost":        formatCost,
		"formatDuration":    formatDuration,
		"formatSize":        formatSize,
		"listIndexes":       listIndexes,
		"secondsToDuration": func(n int) time.Duration { return time.Duration(n) * time.Second },
	}
}

// listIndexes returns 0 to count-1. The template type checker rejects a range over an integer.
func listIndexes(count int) []int {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// getCurrentRound returns the round number, counting a round in progress.
func getCurrentRound(view court.View) int {
	if view.State == edict.Drafting || view.State == edict.Reviewing {
		return view.RoundCount + 1
	}
	return max(view.RoundCount, 1)
}

func countDoneSteps(steps []court.StepView) (n int) {
	for _, step := range steps {
		if step.State == edict.StepDone {
			n++
		}
	}
	return n
}

func formatCount(n int) string {
	switch {
	case n >= 999_950:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1000:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return strconv.Itoa(n)
}

// formatCost omits the currency, which is that of the user's prices. It returns "" if a price is unknown.
func formatCost(amount *float64) string {
	switch {
	case amount == nil:
		return ""
	case *amount < 1:
		return fmt.Sprintf("%.3f", *amount)
	}
	return fmt.Sprintf("%.2f", *amount)
}

func formatDuration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%.1f min", d.Minutes())
	}
	return fmt.Sprintf("%.1f h", d.Hours())
}

func formatSize(bytes int64) string {
	switch {
	case bytes < 1000:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1e6:
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

//go:embed static templates
var embeddedFiles embed.FS

// StaticHandler serves the script, the styles and the icon, which contain nothing private.
func StaticHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, err := embeddedFiles.ReadFile(strings.TrimPrefix(r.URL.Path, "/"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", `"`+string(edict.HashOf(content))+`"`)
		if strings.HasSuffix(r.URL.Path, ".js") {
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8") // the Windows registry may map .js to another type
		}
		http.ServeContent(w, r, r.URL.Path, time.Time{}, bytes.NewReader(content))
	})
}
