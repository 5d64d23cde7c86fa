package i18n

// The briefing.
var (
	HelpBriefing     = Phrase{"Give the morning briefing: what is new in your feeds and in the court", "早朝：订阅源与朝中的新消息"}
	HelpBriefingList = Phrase{"List past briefings", "列出以往的简报"}
	HelpBriefingShow = Phrase{"Show a past briefing, by default the latest", "查看以往的简报，默认最近一份"}
	BriefingCounts   = Phrase{"%d items, %d edicts, %d failed feeds", "消息 %d 条，旨意 %d 道，失效订阅源 %d 个"}
	NoBriefings      = Phrase{"No briefings yet. Make one with: starter brief", "尚无简报。上早朝：starter brief"}
	UnknownBriefing  = Code{"unknown_briefing", NotFound, Phrase{"there is no such briefing; see them with: starter brief list", "没有这份简报；可用 starter brief list 查看"}}

	BriefingTitle         = Phrase{"# Morning briefing (早朝), %s", "# 早朝简报 %s"}
	BriefingNothingNew    = Phrase{"Nothing new.", "今日无新事。"}
	BriefingWaiting       = Phrase{"Waiting for you", "待皇上示下"}
	BriefingBlocked       = Phrase{"Blocked", "受阻"}
	BriefingEnded         = Phrase{"Finished", "已办结"}
	BriefingStillWaiting  = Phrase{"Edicts still waiting for you from earlier briefings: %d.", "此前呈报过、仍待皇上处置的旨意：%d 道。"}
	BriefingSpent         = Phrase{"Usage since the last briefing: %s", "上次早朝以来的用量：%s"}
	BriefingItemsDeferred = Phrase{"Items deferred to the next briefing: %d.", "另有 %d 条留待下次呈报。"}
	BriefingSummaryFailed = Phrase{"These are headlines only, because the summary failed: %s", "摘要未能写成，以上仅列标题：%s"}
	BriefingFailedFeeds   = Phrase{"Feeds that could not be read", "未能读取的订阅源"}
	BriefingNoFeeds       = Phrase{"No feeds are set. Add them under `brief:` in config.yaml, such as `brief: {Tech: {feeds: [\"https://go.dev/blog/feed.atom\"]}}`.", "尚未订阅任何来源。请写在 config.yaml 的 `brief:` 之下，例如 `brief: {科技: {feeds: [\"https://go.dev/blog/feed.atom\"]}}`。"}

	BadFeed      = Code{"bad_feed", Rejected, Phrase{"feed %d of %q must be an http:// or https:// address", "%[2]q 的第 %[1]d 个订阅源须为 http:// 或 https:// 地址"}}
	TooManyFeeds = Code{"too_many_feeds", Rejected, Phrase{"a briefing reads at most %d feeds", "订阅源最多 %d 个"}}
	FeedTimeout  = Code{"feed_timeout", Rejected, Phrase{"no answer within %s", "%s 内没有应答"}}
	FeedTooLarge = Code{"feed_too_large", Rejected, Phrase{"it is larger than %d MB", "超过 %d MB"}}
	NotAFeed     = Code{"not_a_feed", Rejected, Phrase{"it is not an RSS or Atom feed that can be read (%s)", "不是可解析的 RSS 或 Atom（%s）"}}
)
