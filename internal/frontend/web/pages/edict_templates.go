package pages

import (
	"slices"
	"strings"

	"sansheng/internal/court"
	"sansheng/internal/court/templates"
	"sansheng/internal/i18n"
)

func loadTemplates(req *pageRequest) ([]court.TemplateView, error) {
	return req.court.Templates.List(req.ctx, req.Lang)
}

type templatePage struct {
	court.TemplateView
	Directories []string
	// SharedDirectoryRoot is where a directory must be linked to be selectable.
	SharedDirectoryRoot string
}

// IsSchedulable is false for a template that requires a file, since an upload is valid for only one edict.
func (p templatePage) IsSchedulable() bool {
	return !slices.ContainsFunc(p.Params, func(param templates.Param) bool { return param.Type == templates.File && param.Required() })
}

// Options returns the selectable values of param.
func (p templatePage) Options(param templates.Param) []string {
	switch param.Type {
	case templates.Repo:
		return p.Directories
	case templates.Boolean:
		return []string{i18n.ValueYes.Format(p.Lang), i18n.ValueNo.Format(p.Lang)}
	}
	return param.Options
}

// DefaultOption returns the option that is param's default, or "".
func (p templatePage) DefaultOption(param templates.Param) string {
	if value, _ := param.ParseValue(param.Default, p.Lang); param.Type != templates.Repo { // the default was validated when the template was loaded
		return value
	}
	return ""
}

func loadTemplate(req *pageRequest) (templatePage, error) {
	view, err := req.court.Templates.Get(req.ctx, req.request.PathValue("name"), req.Lang)
	req.Title = view.Title
	return templatePage{view, req.court.Uploads.ListSharedDirectories(), req.court.Uploads.SharedDirectoryRoot()}, err
}

type scheduleCard struct{ court.ScheduleView }

// HasMultilineCheck reports whether a form with one check on each line would split a check.
func (c scheduleCard) HasMultilineCheck() bool {
	return slices.ContainsFunc(c.Job.Edict.Checks, func(check string) bool { return strings.Contains(check, "\n") })
}

func loadSchedules(req *pageRequest) (cards []scheduleCard, err error) {
	req.AutoRefresh = true
	views, err := req.court.Schedules.List(req.ctx)
	for _, view := range views {
		cards = append(cards, scheduleCard{view})
	}
	return cards, err
}
