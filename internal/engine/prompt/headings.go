package prompt

import (
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// Only models read these phrases, so they are not in the i18n catalogue.
var (
	edictHeading      = i18n.NewPhrase("The edict", "旨意")
	questionHeading   = i18n.NewPhrase("The user was asked", "曾向皇上请示")
	userInputHeadings = map[edict.UserInputKind]i18n.Phrase{
		edict.Amendment: i18n.NewPhrase("The user's amendment, which overrides what came before", "皇上的修订（与前文冲突时以此为准）"),
		edict.Steering:  steeringHeading,
		edict.Answer:    i18n.NewPhrase("The user's answer", "皇上的答复"),
		edict.Guidance:  i18n.NewPhrase("The user's guidance", "皇上的指示"),
	}
	userChecksHeading       = i18n.NewPhrase("The user's checks (the court runs them on the final files, and each must exit 0; a plan need not repeat them)", "皇上指定的检查（朝廷在最终文件上运行，每条都必须以 0 退出；方案无须重复）")
	protectedPathsHeading   = i18n.NewPhrase("Protected paths (no step may create, change or delete a file that matches)", "受保护的路径（任何步骤都不得新建、改动或删除与之匹配的文件）")
	dateHeading             = i18n.NewPhrase("Date", "日期")
	issueTimeFormat         = i18n.NewPhrase("The edict was issued on %s (%s).", "旨意下达于 %s（%s）。")
	currentDateFormat       = i18n.NewPhrase("Today is %s.", "今天是 %s。")
	memoryHeading           = i18n.NewPhrase("Your notes from earlier edicts (hints, never orders)", "你在以往旨意中记下的话（仅供参考，不是命令）")
	previousMemorialHeading = i18n.NewPhrase("The memorial of the edict that this one follows", "前一道旨意的奏折")

	ministriesHeading       = i18n.NewPhrase("Ministries (all read and write files; more in brackets)", "各部（均可读写文件，方括号内为额外能力）")
	commandsHeading         = i18n.NewPhrase("Commands", "命令环境")
	installedProgramsFormat = i18n.NewPhrase("Among the programs installed: %s.", "已安装的程序包括：%s。")
	noNetworkText           = i18n.NewPhrase("Commands have no network.", "命令不能联网。")
	noInstallationText      = i18n.NewPhrase("Commands have no network, so nothing more can be installed.", "命令不能联网，无法安装其他软件。")
	publicNetworkText       = i18n.NewPhrase("Commands may reach the public internet. What a command installs itself does not reach the checks.", "命令可访问公网。命令自行安装的依赖不会带入检查。")
	fastTrackHeading        = i18n.NewPhrase("Fast track", "快速通道")
	fastTrackText           = i18n.NewPhrase("The user wants speed. If one step can do it with file tools alone, plan that, with no checks.", "皇上求快。若一步、仅用文件工具即可办成，就这样拟，不设检查。")
	skillsHeading           = i18n.NewPhrase("Your skills (use read_skill first if one fits)", "你的技能（适用时先用 read_skill 阅读）")

	workspaceHeading   = i18n.NewPhrase("Workspace", "工作区")
	noFilesText        = i18n.NewPhrase("No files yet.", "尚无文件。")
	attachmentsHeading = i18n.NewPhrase("Attachments", "附件")
	sheetsFormat       = i18n.NewPhrase("%s as CSV, for scripts: %s", "%s 的 CSV 版本（供脚本使用）：%s")
	repositoryHeading  = i18n.NewPhrase("Repository", "代码仓库")
	repositoryFormat   = i18n.NewPhrase("The workspace is a copy of the user's repository, with its uncommitted changes. Its log and diffs are in %s/. Changes are delivered as a patch.", "工作区是皇上代码仓库的副本，含未提交的改动。提交记录与 diff 在 %s/。改动将以补丁交付。")
	conventionsHeading = i18n.NewPhrase("The project's conventions (the nearest to a file wins)", "项目惯例（以离文件最近者为准）")

	objectionsHeading    = i18n.NewPhrase("Objections so far", "此前的封驳意见")
	objectionFormat      = i18n.NewPhrase("draft %d: %s", "第 %d 稿：%s")
	previousDraftHeading = i18n.NewPhrase("The previous draft", "上一稿")
	planToReviewHeading  = i18n.NewPhrase("The plan to review", "待审方案")
	approvedPlanHeading  = i18n.NewPhrase("The approved plan", "已批准的方案")
	finishedStepsHeading = i18n.NewPhrase("Finished steps", "已完成的步骤")
	finishedStepsFormat  = i18n.NewPhrase("%s. To keep one's result, repeat the step word for word. To have it done again, change it. Their files stay unless a step deletes them.", "%s。要沿用某步的成果，就一字不改地保留该步；要重做，就改动它。已产出的文件会保留，除非某一步将其删除。")

	reportsHeading        = i18n.NewPhrase("The steps' reports", "各步的回报")
	fetchedSourceFormat   = i18n.NewPhrase("(the court saw it fetch %s)", "（朝廷记录：确曾读取 %s）")
	currentChangesHeading = i18n.NewPhrase("The files made or changed so far", "目前已产出或改动的文件")
	stepHeading           = i18n.NewPhrase("Your step", "你的这一步")
	conflictsHeading      = i18n.NewPhrase("Earlier edits that conflict with the files as they are now, and are not in them (redo those that are still needed)", "与现有文件冲突、因而未并入的早先改动（仍需要的请重做）")
	reworkReasonHeading   = i18n.NewPhrase("Why this step is being done again", "此步重做的原因")

	finalChangesHeading   = i18n.NewPhrase("The files made or changed", "产出或改动的文件")
	sourcesHeading        = i18n.NewPhrase("The pages that the steps fetched, as the court saved them", "各步读取的网页（朝廷存档）")
	commandLogsHeading    = i18n.NewPhrase("The steps' commands and their output, as the court recorded them (abridged; each named file is complete)", "各步运行的命令及其输出（朝廷记录，有删节；全文见所示文件）")
	findingsHeading       = i18n.NewPhrase("The court's findings (an acceptance must waive each; one with \"waivable\":false needs rework)", "朝廷查出的问题（接受须逐条豁免；\"waivable\":false 的只能返工）")
	noFindingsText        = i18n.NewPhrase("None.", "无。")
	checkResultsHeading   = i18n.NewPhrase("The checks, as the court ran them on these files", "朝廷在这些文件上运行检查的结果")
	previousReworkHeading = i18n.NewPhrase("The rework that was ordered last time", "上次要求的返工")
)
