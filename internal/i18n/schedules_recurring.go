package i18n

// Editing a schedule, its time syntax, and the reasons for redrafting its plan.
var (
	HelpScheduleEdit = Phrase{"Change a schedule's time, text or inputs; its runs stay", "修改定时旨意的时间、内容或输入；执行记录保留"}

	EmptyScheduleEdit     = Code{"empty_schedule_edit", Rejected, Phrase{"the edit of schedule %s has no changes; give a new time, text or option", "未指定对定时旨意 %s 的任何修改；请给出新的时间、内容或选项"}}
	BriefingEditHasEdict  = Code{"briefing_edit_has_edict", Rejected, Phrase{"schedule %s is a briefing; only its time and time zone can be edited", "定时旨意 %s 是早朝简报；只能修改时间与时区"}}
	ScheduleTimeMissing   = Code{"schedule_time_missing", Rejected, Phrase{`%q has no time of day; add one, as in "daily 09:00" or "mon 9am"`, `%q 缺少具体时刻；请补上，如 "每天 09:00"、"每周一 9点"`}}
	AmbiguousScheduleHour = Code{"ambiguous_schedule_hour", Rejected, Phrase{`the hour in %q is ambiguous; use the 24-hour clock, as in "00:00", "12:00" or "21:00"`, `%q 的钟点有歧义；请用 24 小时制，如 "00:00"、"12:00"、"21:00"`}}
	AmbiguousScheduleDay  = Code{"ambiguous_schedule_day", Rejected, Phrase{`%q may mean that day or the next; give the calendar day and the 24-hour time, as in "sat 01:00"`, `%q 可能指当天，也可能指次日；请写明日历日与 24 小时制时间，如 "每周六 01:00"`}}
	AmbiguousScheduleStep = Code{"ambiguous_schedule_step", Rejected, Phrase{`the interval in %q is ambiguous; write it as in "every 2 days" or "every 2 weeks on mon 09:00"`, `%q 的间隔有歧义；请写成 "每2天" 或 "每2周 周一 09:00" 的形式`}}

	PlanRedrafted       = Phrase{"new plan: %s", "重新起草：%s"}
	RedraftNotDone      = Phrase{"run %s did not end done", "%s 未能完成"}
	RedraftEdited       = Phrase{"the schedule or its template has changed", "定时旨意或其模板已修改"}
	RedraftNotReviewed  = Phrase{"the last plan was not approved for reuse", "上一份方案未经批准沿用"}
	RedraftInputKinds   = Phrase{"the types of the input files have changed", "输入文件的类型已改变"}
	RedraftInputMissing = Phrase{"the last plan names %s, which no longer exists", "上一份方案提到的 %s 已不存在"}
	RedraftInputAdded   = Phrase{"the last plan names %s, but not the new file %s", "上一份方案提到 %s，却未涵盖新文件 %s"}
	RedraftRunLiteral   = Phrase{"the last plan contains %q, from the run that it was drafted for", "上一份方案含有起草当期的 %q"}
)
