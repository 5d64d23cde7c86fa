package i18n

// Messages, and the ministries' report.
var (
	HelpSay                 = Phrase{"Talk to the Crown Prince, who answers chat and turns a task into an edict", "与太子说话：闲谈即答，差事转为旨意"}
	HelpMinistries          = Phrase{"Show each ministry's current and recent work", "六部汇报：各部在办与近期的差事"}
	FlagSayTo               = Phrase{"a direct audience with this agent, who can only read", "单独召见此官员（只能查阅，不能改动）"}
	FlagConversation        = Phrase{"the name of a conversation other than the default one", "另起一段对话，并以此为名"}
	FlagSayHistory          = Phrase{"show the conversation so far", "显示此前的对话"}
	FlagSayForget           = Phrase{"forget the conversation so far", "忘掉此前的对话"}
	EmptyMessage            = Code{"empty_message", Rejected, Phrase{"the message is empty; write it after the command", "没有内容；请在命令后写上要说的话"}}
	SayIssued               = Phrase{"Issued as edict %s: %s", "遵旨，已立为旨意 %s：%s"}
	SayAdvanced             = Phrase{"Continuing edict %s: %s", "遵旨，接着办理 %s：%s"}
	SayConvened             = Phrase{"The court is in session.", "朝廷已启，百官就位。"}
	SayNoWorker             = Phrase{"The resumed edicts progress only while a court is open; start worker, or: starter watch %s", "续办的旨意须朝廷开着才会推进；请运行 worker，或：starter watch %s"}
	SayForgotten            = Phrase{"The conversation is forgotten.", "已忘掉此前的对话。"}
	SayNoHistory            = Phrase{"Nothing has been said in this conversation.", "这段对话还没有内容。"}
	CourtActionForbidden    = Code{"court_action_forbidden", Rejected, Phrase{"%s acts on the whole court, which this conversation may not do; its owner can, with: starter say", "「%s」事关整个朝廷，此对话无权使用；请朝廷的主人用 starter say 下令"}}
	NothingToAdvance        = Code{"nothing_to_advance", Rejected, Phrase{"this conversation has no paused edict; follow the phrase with a space and the task, or an edict's id", "此对话中没有暂停的旨意；请在口令后空一格，写上要办的事或旨意编号"}}
	AudienceReplyUnreadable = Code{"audience_reply_unreadable", Rejected, Phrase{"the reply of %s could not be read, twice (%s); try again, or choose a stronger model with: starter agents set-model", "%s 的答复两次都无法解析（%s）；请重试，或用 starter agents set-model 换用更强的模型"}}
	AudienceUnanswered      = Code{"audience_unanswered", Rejected, Phrase{"%s was still reading after %d model calls; ask a narrower question, or issue an edict", "%s调用模型 %d 次后仍在查阅；请问得更具体些，或直接下旨"}}
	MinistriesReport        = Phrase{"The ministries' report (六部汇报)", "六部汇报"}
	MinistryIdle            = Phrase{"No current work", "暂无在办差事"}
)

// Debates.
var (
	HelpDebate                = Phrase{"Have officials debate a topic, and record the conclusion and any dissent", "朝堂议政：百官各抒己见，结论保留异议"}
	FlagDebateWith            = Phrase{"the officials, separated by commas (default: zhongshu, menxia and the first three ministries)", "与议的官员，以逗号分隔（默认中书省、门下省和前三部）"}
	FlagDebateRounds          = Phrase{"the number of rounds", "议几轮"}
	FlagDebateResume          = Phrase{"continue this debate; the text, if any, is your interjection", "接着议此事；所附文字即皇上的插话"}
	FlagDebateIssue           = Phrase{"issue the conclusion as an edict", "将结论立为旨意"}
	FlagDebateList            = Phrase{"list the latest debates", "列出近期的朝议"}
	DebateBegins              = Phrase{"Debate %s: %s", "朝议 %s：%s"}
	DebateRemarkHeader        = Phrase{"[%s, round %d]", "【%s · 第 %d 轮】"}
	DebateRemarkFailed        = Phrase{"Could not speak: %s", "未能发言：%s"}
	DebateInterjectPrompt     = Phrase{"Interject (Enter continues): ", "皇上可有示下？（直接回车则继续）"}
	DebateConclusion          = Phrase{"Conclusion", "结论"}
	DebateDissent             = Phrase{"Dissent", "异议"}
	DebateHint                = Phrase{"To continue: starter debate --resume %[1]s \"your comment\"\nTo issue it: starter debate --resume %[1]s --issue", "接着议：starter debate --resume %[1]s \"插话\"\n照此下旨：starter debate --resume %[1]s --issue"}
	NoDebates                 = Phrase{"No debates yet. Open one with: starter debate \"...\"", "尚无朝议。开议：starter debate \"……\""}
	UnknownDebate             = Code{"unknown_debate", NotFound, Phrase{"there is no debate %q; see them with: starter debate --list", "没有编号为 %q 的朝议；可用 starter debate --list 查看"}}
	DebateBadParticipantCount = Code{"debate_bad_participant_count", Rejected, Phrase{"a debate takes from 2 to %d different officials", "与议的官员须有 2 至 %d 位"}}
	DebateTooLong             = Code{"debate_too_long", Rejected, Phrase{"a debate has from 1 to %d rounds in all; conclude it, or open another", "一场朝议共可议 1 至 %d 轮；请作结或另开一场"}}
	DebateHasNoRemarks        = Code{"debate_has_no_remarks", Rejected, Phrase{"nobody has spoken in debate %s; hold a round first", "朝议 %s 尚无人发言；请先议一轮"}}
	DebateUnconcluded         = Code{"debate_unconcluded", Rejected, Phrase{"debate %s has no conclusion yet; conclude it first", "朝议 %s 尚无结论；请先作结"}}
)

// Agents' memory.
var (
	HelpMemory            = Phrase{"Show the notes that agents keep across edicts", "查看官员跨旨意记下的话"}
	HelpMemoryAdd         = Phrase{"Give an agent a note to keep", "让官员记下一句话"}
	HelpMemoryCorrect     = Phrase{"Rewrite a note", "改正一条记忆"}
	HelpMemoryDelete      = Phrase{"Delete notes", "删除记忆"}
	FlagAllNotes          = Phrase{"all of the agent's notes", "该官员的全部记忆"}
	ColNote               = Phrase{"Note", "内容"}
	NoteNotRecalled       = Phrase{"(too old for prompts)", "（较早，已不进入提示词）"}
	NoNotes               = Phrase{"No notes.", "没有记忆。"}
	NoteEmpty             = Code{"note_empty", Rejected, Phrase{"the note is empty; to remove one, use: starter agents memory delete", "内容为空；要删除请用 starter agents memory delete"}}
	UnknownNote           = Code{"unknown_note", NotFound, Phrase{"%[1]s has no note %[2]v; see their ids with: starter agents memory %[1]s", "%[1]s 没有编号为 %[2]v 的记忆；可用 starter agents memory %[1]s 查看"}}
	NoteSelectionRequired = Code{"note_selection_required", Rejected, Phrase{"give either the ids of the notes to delete, or --all", "请给出要删除的记忆编号，或改用 --all，二者择一"}}
)
