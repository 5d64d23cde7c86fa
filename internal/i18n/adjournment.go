package i18n

// Opening and closing a session.
var (
	HelpAdjourn = Phrase{"Close the session: suspend the work, present the report and write the diary (退朝)", "退朝：暂存在办事项，呈上奏报，记入起居注"}

	CourtAdjourned         = Phrase{"the court adjourned", "退朝"}
	CourtConvened          = Phrase{"a new session opened", "重新开朝"}
	PreviousSessionPending = Phrase{"A new session is open. Pending from the previous session:", "开朝。上次遗留："}
	PreviousSessionResumed = Phrase{"resumed", "继续办理"}
	DiaryWritten           = Phrase{"Added to the diary: %s", "已记入起居注：%s"}

	CourtAdjourning    = Code{"court_adjourning", Rejected, Phrase{"the court is adjourning and takes no new edicts; try again in a moment, or if the adjournment was interrupted, finish it with: starter adjourn", "正在退朝，暂不接旨；请稍后再试。若退朝被中断，请运行 starter adjourn 完成"}}
	AdjournmentStalled = Code{"adjournment_stalled", Unavailable, Phrase{"no worker has finished the adjournment; check that one is running, then repeat: starter adjourn", "退朝迟迟未完成；请确认 worker 在运行，再执行 starter adjourn"}}
	DiaryWriteFailed   = Phrase{"the court has adjourned, but the report could not be added to the diary: %v", "已退朝，但奏报未能记入起居注：%v"}
)

// The report. Its headings keep their Chinese names in any language.
var (
	AdjournTitle     = Phrase{"退朝奏报 (Adjournment of session %d)", "退朝奏报（第 %d 次朝会）"}
	AdjournSummary   = Phrase{"一、总结 (Summary)", "一、总结"}
	AdjournDone      = Phrase{"二、已完成事项 (Completed)", "二、已完成事项"}
	AdjournRemaining = Phrase{"三、遗留事项 (Remaining)", "三、遗留事项"}
	AdjournRulings   = Phrase{"四、待皇上裁决 (For your ruling)", "四、待皇上裁决"}
	AdjournOfficials = Phrase{"五、百官状态 (The officials, in closing order)", "五、百官状态"}
	AdjournAdvice    = Phrase{"六、建议 (Advice)", "六、建议"}

	AdjournNothing   = Phrase{"无 (none)", "无"}
	AdjournNoEdicts  = Phrase{"There were no edicts in this session.", "本次朝会未办旨意。"}
	AdjournCounts    = Phrase{"Edicts: %d. Completed %d, in progress %d, blocked %d, pending %d, incomplete or cancelled %d.", "旨意共 %d 道：已完成 %d，进行中 %d，受阻 %d，待定 %d，未完成或已取消 %d。"}
	AdjournParkedAt  = Phrase{"suspended until the next session (%s)", "暂存（%s），下次开朝续办"}
	AdjournFastTrack = Phrase{"Used the fast track, with no review or inspection", "走快速通道，未经审核与验收"}

	ClosureClosed      = Phrase{"closed", "已关闭"}
	ClosureParked      = Phrase{"stopped work on %s", "已停办 %s"}
	ClosureDeclined    = Phrase{"**declined**: a command of %s cannot be safely interrupted, and runs to completion: %s", "**拒绝关闭**：%s 有命令无法安全中断，任其完成：%s"}
	ClosureTimedOut    = Phrase{"**未确认关闭** (unconfirmed): timed out on %s", "**未确认关闭**：%s 逾时未答"}
	ClosureUnreachable = Phrase{"**未确认关闭** (unconfirmed): may_address does not allow the stop request to reach it through %s", "**未确认关闭**：may_address 不允许经%s传达"}

	AdviseRuling      = Phrase{"Rule on the waiting edicts, beginning with `starter show %s`.", "请裁决待决事项，可先看 `starter show %s`。"}
	AdviseBlocked     = Phrase{"Remove what blocks each edict and resume it, as in `starter resume %s`.", "请排除阻碍后逐一恢复，如 `starter resume %s`。"}
	AdvisePaused      = Phrase{"An edict that you paused stays paused until you resume it, as in `starter resume %s`.", "皇上叫停的旨意不会自动续办，需自行恢复，如 `starter resume %s`。"}
	AdviseIncomplete  = Phrase{"An incomplete edict keeps its finished steps when retried, as in `starter retry %s`.", "未完成的旨意可重试，已完成的步骤保留，如 `starter retry %s`。"}
	AdviseUnconfirmed = Phrase{"Unconfirmed work may still be calling models; check with `starter list`.", "未确认关闭的事项可能仍在花费，请用 `starter list` 查看。"}
	AdviseDeclined    = Phrase{"Keep the worker running until the commands in progress have finished.", "请待在途命令结束后再停止 worker。"}
	AdviseParked      = Phrase{"Suspended work resumes at the next `issue`, `say` or start of a worker. First cancel any that is no longer needed.", "暂存事项将在下次 `issue`、`say` 或启动 worker 时续办；不再需要的请先取消。"}
)
