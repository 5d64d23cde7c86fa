package api

import (
	"context"

	"sansheng/internal/court"
	"sansheng/internal/store"
)

type briefingQuery struct {
	After int64 `query:"after" doc:"The first ones with a greater seq. Left out, the latest" minimum:"-1" default:"-1"`
	Limit int   `query:"limit" minimum:"1" maximum:"1000" default:"50"`
}

type briefingPath struct {
	Seq int64 `path:"seq" minimum:"1"`
}

type briefs struct {
	Briefs []court.Briefing `json:"briefs"`
}

type diaryQuery struct {
	After int64 `query:"after" doc:"Only reports with a greater seq"`
}

type diary struct {
	Adjournments []court.Adjournment `json:"adjournments"`
}

func (a *api) registerSessions() {
	a.handleDetached("POST /api/v1/briefs", "make-brief", "Make a morning brief, and keep it", func(ctx context.Context, _ *noInput) (court.Briefing, error) {
		return a.court.Briefings.Create(ctx, getLanguage(ctx))
	})
	a.handle("GET /api/v1/briefs", "list-briefs", "Read past briefs, oldest first", func(ctx context.Context, in *briefingQuery) (briefs, error) {
		query := court.BriefingQuery{Limit: in.Limit}
		if in.After >= 0 {
			query.AfterSeq = &in.After
		}
		all, err := a.court.Briefings.List(ctx, query)
		return briefs{all}, err
	})
	a.handle("GET /api/v1/briefs/{seq}", "get-brief", "Read a past brief", func(ctx context.Context, in *briefingPath) (court.Briefing, error) {
		return a.court.Briefings.Get(ctx, &in.Seq)
	})
	a.handle("GET /api/v1/report", "get-report", "Read each ministry's current and recent work", func(ctx context.Context, _ *noInput) (court.Report, error) {
		return a.court.Officials.BuildReport(ctx, court.ReportQuery{Lang: getLanguage(ctx)})
	})
	a.handle("GET /api/v1/sitting", "get-sitting", "Ask whether the court is sitting", func(ctx context.Context, _ *noInput) (store.Session, error) {
		return a.court.Sessions.GetLatest(ctx)
	})
	a.handle("POST /api/v1/sitting/adjourn", "adjourn", "Park the work, close the sitting and present its report", func(ctx context.Context, _ *noInput) (court.Adjournment, error) {
		return a.court.Sessions.Adjourn(ctx, getLanguage(ctx))
	})
	a.handle("POST /api/v1/sitting/convene", "convene", "Open a sitting, and resume what adjournment parked", func(ctx context.Context, _ *noInput) (court.OpenSessionResult, error) {
		return a.court.Sessions.Open(ctx, getLanguage(ctx))
	})
	a.handle("GET /api/v1/diary", "get-diary", "Read the reports of past adjournments, oldest first", func(ctx context.Context, in *diaryQuery) (diary, error) {
		all, err := a.court.Sessions.ListAdjournments(ctx, in.After)
		return diary{all}, err
	})
}
