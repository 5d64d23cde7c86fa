package court

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"sansheng/internal/config"
	"sansheng/internal/court/templates"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// TemplateService lists, saves and renders templates.
type TemplateService struct {
	store    *store.Store
	reader   *snapshot.Reader
	settings *config.Settings
}

// estimateRunCount is how many of a template's latest runs an estimate covers.
const estimateRunCount = 20

// TemplateView is a template with its estimated cost.
type TemplateView struct {
	templates.Template
	// Estimate is nil until an edict issued from the template is done.
	Estimate *Estimate `json:"estimate,omitempty"`
	// Problem says why a file in the list cannot be used.
	Problem string `json:"problem,omitempty"`
}

// Estimate holds the medians of the runs that are done.
type Estimate struct {
	RunCount int `json:"runs"`
	Seconds  int `json:"seconds"`
	Calls    int `json:"calls"`
	Tokens   int `json:"tokens"`
	// Cost is nil if no run's cost is known.
	Cost *float64 `json:"cost,omitempty"`
}

// SaveTemplateRequest saves an ended edict as a template.
type SaveTemplateRequest struct {
	Edict edict.ID `json:"edict"`
	Name  string   `json:"name"`
	// Placeholders maps each parameter name to the substring of the edict that it replaces.
	Placeholders map[string]string `json:"blanks,omitempty"`
}

func (s *TemplateService) library() templates.Library { return templates.NewLibrary(s.settings.Home) }

func formatTemplateSource(name string) string { return "template:" + name }

// List returns the template library (旨库), including invalid files.
func (s *TemplateService) List(ctx context.Context, lang i18n.Lang) ([]TemplateView, error) {
	names, err := s.library().ListNames()
	views := make([]TemplateView, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		views[i], err = s.Get(ctx, names[i], lang)
		if i18n.IsInvalid(err) {
			views[i].Name = names[i]
			views[i].Problem = i18n.LocalizeError(err, lang)
			err = nil
		}
	}
	return views, err
}

// Get returns one template.
func (s *TemplateService) Get(ctx context.Context, name string, lang i18n.Lang) (view TemplateView, err error) {
	if view.Template, err = s.library().Get(name, lang); err != nil {
		return view, err
	}
	runs, err := s.store.Schedules.ListEdictsBySource(ctx, formatTemplateSource(name), estimateRunCount)
	view.Estimate = computeEstimate(runs)
	return view, err
}

func computeEstimate(runs []store.Entry) *Estimate {
	var seconds, calls, tokens []int
	var costs []float64
	for _, run := range runs {
		if run.State != edict.Done {
			continue
		}
		seconds = append(seconds, int(run.StateChangedAt.Sub(run.IssuedAt).Seconds()))
		calls = append(calls, run.Usage.Calls)
		tokens = append(tokens, run.Usage.Tokens())
		if run.Usage.Cost != nil {
			costs = append(costs, *run.Usage.Cost)
		}
	}
	if calls == nil {
		return nil
	}
	estimate := &Estimate{RunCount: len(calls), Seconds: computeMedian(seconds), Calls: computeMedian(calls), Tokens: computeMedian(tokens)}
	if costs != nil {
		estimate.Cost = new(computeMedian(costs))
	}
	return estimate
}

func computeMedian[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[len(values)/2]
}

// Save saves an ended edict's text, with its user inputs, checks and protected globs, as a template.
func (s *TemplateService) Save(ctx context.Context, request SaveTemplateRequest) (TemplateView, error) {
	record, err := s.store.GetRecord(ctx, request.Edict)
	if err != nil {
		return TemplateView{}, err
	}
	if !record.State.IsEnded() {
		return TemplateView{}, i18n.TemplateEdictNotTerminal.Invalid(record.ID, record.State.Name())
	}
	snap := s.reader.Open(ctx, record)
	text := snap.LoadText(record.Request.Text)
	for _, input := range record.UserInputs {
		text += "\n\n" + strings.TrimSpace(input.Question+"\n"+snap.LoadText(input.Text))
	}
	if err := snap.Err(); err != nil {
		return TemplateView{}, err
	}
	content := templates.Content{Text: text, Checks: record.Request.Checks, ProtectedGlobs: record.Request.ProtectedGlobs}
	if count := record.Request.CandidateCount; count > 1 {
		content.CandidateCount = &count
	}
	template, err := s.library().Save(request.Name, record.Title, content, request.Placeholders)
	return TemplateView{Template: template}, err
}

// applyTemplate replaces request.Template with the rendered text, and adds the template's files, checks and protected globs.
func (s *TemplateService) applyTemplate(request *Request) error {
	if request.Template == "" {
		if len(request.Values) > 0 && request.Source == "" {
			return i18n.ValuesWithoutTemplate.Invalid()
		}
		return nil
	}
	userText := request.Text + " " + strings.Join(slices.Sorted(maps.Values(request.Values)), " ")
	request.Lang = cmp.Or(request.Lang, i18n.DetectLanguage(userText))
	template, err := s.library().Get(request.Template, request.Lang)
	if err != nil {
		return err
	}
	// request.Repo is the default value of the template's repo parameter.
	values := map[string]string{}
	for _, param := range template.Params {
		if param.Type == templates.Repo && request.Repo != "" {
			values[param.Name] = request.Repo
		}
	}
	maps.Copy(values, request.Values)
	rendered, err := template.Render(values)
	if err != nil {
		return err
	}
	request.Text = strings.TrimSpace(rendered.Text + "\n\n" + request.Text)
	request.Files = slices.Concat(request.Files, rendered.Files)
	request.Checks = slices.Concat(rendered.Checks, request.Checks)
	request.ProtectedGlobs = slices.Concat(rendered.ProtectedGlobs, request.ProtectedGlobs)
	request.CandidateCount = cmp.Or(request.CandidateCount, rendered.CandidateCount)
	request.Repo = cmp.Or(rendered.Repo, request.Repo)
	request.Template = ""
	request.Values = rendered.Values
	request.Source = cmp.Or(request.Source, formatTemplateSource(template.Name))
	return nil
}
