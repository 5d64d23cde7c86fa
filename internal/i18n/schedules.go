package i18n

// Schedules.
var (
	HelpSchedule       = Phrase{"List schedules, or add, edit, pause, run or delete one", "列出定时旨意，或添加、修改、暂停、立即执行、删除"}
	HelpScheduleList   = Phrase{"List schedules with their next runs", "列出定时旨意及下次执行时间"}
	HelpScheduleAdd    = Phrase{"Issue an edict, a template or the morning briefing at set times", "定时下旨、套用模板或呈上早朝简报"}
	HelpScheduleShow   = Phrase{"Show a schedule with its next and latest runs", "查看定时旨意的下次与最近执行"}
	HelpSchedulePause  = Phrase{"Pause a schedule", "暂停定时旨意"}
	HelpScheduleResume = Phrase{"Resume a paused schedule", "恢复定时旨意"}
	HelpScheduleRun    = Phrase{"Run a schedule now", "立即执行一次"}
	HelpScheduleDelete = Phrase{"Delete a schedule; its edicts stay", "删除定时旨意；已下的旨意保留"}

	FlagScheduleAt       = Phrase{`when: "daily 09:00", "weekdays 18:30", "mon,thu 9am", "monthly 1 09:00", "every 2h", or cron`, `时间："每天 09:00"、"工作日 18:30"、"每周一 9点"、"每月1日 09:00"、"每2小时"，或 cron 表达式`}
	FlagScheduleZone     = Phrase{"time zone, such as Asia/Shanghai (default: this machine's)", "时区，如 Asia/Shanghai（默认为本机时区）"}
	FlagScheduleBriefing = Phrase{"present the morning briefing instead of issuing an edict", "呈上早朝简报，而非下旨"}
	FlagScheduleOut      = Phrase{"parent directory of each run's results (default ./edicts)", "结果目录，每次执行各占一个子目录（默认 ./edicts）"}

	ColScheduleName = Phrase{"Name", "名称"}
	ColScheduleWhen = Phrase{"When", "时间"}
	ColScheduleNext = Phrase{"Next", "下次"}
	ColScheduleLast = Phrase{"Last", "上次"}
	ColScheduleJob  = Phrase{"Job", "事项"}

	NoSchedules       = Phrase{`No schedules. Add one with: starter schedule add NAME --at "daily 09:00" TEXT`, `尚无定时旨意。添加：starter schedule add 名称 --at "每天 09:00" 旨意内容`}
	ScheduleNoWorker  = Phrase{"Schedules run only while a worker does, and none is running. Start one with: worker", "定时旨意只在 worker 运行时执行，目前没有。请运行 worker"}
	ScheduleDeleted   = Phrase{"Deleted schedule %s.", "已删除定时旨意 %s。"}
	ScheduledBriefing = Phrase{"the morning briefing", "早朝简报"}
	ScheduledTemplate = Phrase{"template %s", "模板 %s"}
	RunSkipped        = Code{"run_skipped", Rejected, Phrase{"skipped, because the previous run has not ended (%s: %s)", "已跳过：上一次尚未结束（%s：%s）"}}

	BadScheduleName      = Code{"bad_schedule_name", Rejected, Phrase{"%q cannot name a schedule; use up to %d ASCII letters, digits, - and _, since it begins each run's id", "%q 不能用作名称；请用不超过 %d 个英文字母、数字、- 或 _（它是每次旨意编号的开头）"}}
	ScheduleExists       = Code{"schedule_exists", Rejected, Phrase{"schedule %s already exists; choose another name, or change it with: starter schedule edit %[1]s", "已有定时旨意 %s；请换个名称，或用 starter schedule edit %[1]s 修改"}}
	UnknownSchedule      = Code{"unknown_schedule", NotFound, Phrase{"there is no schedule %q; see: starter schedule", "没有名为 %q 的定时旨意；可运行 starter schedule 查看"}}
	UnknownJob           = Code{"unknown_job", Rejected, Phrase{"a schedule cannot do %q; its kind is edict, brief, org_run or org_align", "定时事项不能是 %q；应为 edict、brief、org_run 或 org_align"}}
	BriefingTakesNoEdict = Code{"briefing_takes_no_edict", Rejected, Phrase{"--brief takes no text, template or other option of an edict; make two schedules", "--brief 不能与旨意内容、模板或旨意的其他选项同用；请分成两条"}}
	ScheduleInputMissing = Code{"schedule_input_missing", Rejected, Phrase{"each run would fail to read its input: %v", "每次执行都将读不到输入：%v"}}
	UnknownZone          = Code{"unknown_zone", Rejected, Phrase{"the time zone %q is not known; give one such as --zone Asia/Shanghai", "无法识别时区 %q；请指定，如 --zone Asia/Shanghai"}}
	BadScheduleSpec      = Code{"bad_schedule_spec", Rejected, Phrase{`%q is not a schedule; use --at "daily 09:00", "weekdays 18:30", "mon,thu 9am", "monthly 1 09:00", "every 2h", or five fields of cron`, `无法理解时间 %q；请用 --at 指定 "每天 09:00"、"工作日 18:30"、"每周一 9点"、"每月1日 09:00"、"每2小时"，或五段 cron 表达式`}}
	BadCron              = Code{"bad_cron", Rejected, Phrase{"%q is not a valid time: %v", "时间 %q 有误：%v"}}
	NeverDue             = Code{"never_due", Rejected, Phrase{"%q matches no date; check its day and month", "%q 永远不会到来；请检查日期与月份"}}
)
