package i18n

// The court's chat replies.
var (
	ChatHelp = Phrase{
		`Write what you need, with files if any. Reply to a result to follow it up.

/status [ID]: show the current state
/pause, /resume, /cancel, /retry [ID]
/steer [ID] TEXT: add an instruction to unfinished work
/files [ID]: the memorial and the files
To rule, press a button or reply to the message that asks.

This chat: %s
You: %s`,
		`有事直说，可附文件。回复某份回奏，即在其基础上续办。

/状态 [编号]：查看进展
/暂停、/继续、/取消、/重试 [编号]
/指示 [编号] 内容：向未结束的旨意追加指示
/文件 [编号]：取奏折与成果
裁决时，请按按钮或回复那条请示。

本会话：%s
您：%s`,
	}
	ChatFilesReceived   = Phrase{"Received. What should be done with it?", "收到。请示下如何处置。"}
	ChatFilesUnused     = Phrase{"Files go only with a new edict, so this one was not used.", "文件只能随新旨意提交，此文件未被采用。"}
	ChatFileTooLarge    = Code{"chat_file_too_large", Rejected, Phrase{"it is over the limit of %d MB; send a smaller file, or use starter issue --file", "超过 %d MB 上限；请发小一些的文件，或改用 starter issue --file"}}
	ChatFileFetchFailed = Code{"chat_file_fetch_failed", Rejected, Phrase{"%s could not be fetched, so nothing was issued: %s", "未能取得 %s，因此没有下旨：%s"}}
	ChatFilesOmitted    = Phrase{"%d more files are too many or too large to send here. To get them all: starter export %s", "另有 %d 个文件因过多或过大未发送。全部取回：starter export %s"}
	ChatFileNotSent     = Phrase{"%s could not be sent: %s", "%s 未能发送：%s"}
	ChatFileList        = Phrase{"Files: %s", "文件：%s"}
	ChatNoEdicts        = Phrase{"There is no edict in this chat to which that applies.", "本会话中没有适用的旨意。"}
	ChatAmbiguousEdict  = Phrase{"Which one? Add its id, or reply to its message.\n%s", "是哪一道？请加上编号，或回复它的消息。\n%s"}
	ChatNotIssuer       = Code{"chat_not_issuer", Rejected, Phrase{"Only the user who issued %s may control it.", "只有下旨之人才能处置 %s。"}}
	ChatRuleByReply     = Phrase{"A ruling must answer what you were shown. Please reply to this message, or press one of its buttons.", "裁决须针对您看到的请示。请回复本条消息，或按其按钮。"}
	ChatReplyWith       = Phrase{"Reply to this message with:", "请回复本条消息："}
	ChatHintResume      = Phrase{"To resume: /resume %s", "继续办理：/继续 %s"}
	ChatHintRetry       = Phrase{"To try again, keeping what is finished: /retry %s", "沿用已完成部分重试：/重试 %s"}
	ChatHintFiles       = Phrase{"To get the files: /files %s", "取回文件：/文件 %s"}
	ChatFailed          = Phrase{"The request failed: %s", "未能办理：%s"}
)

// The commands of a chat, which are also the labels of its buttons.
var (
	ChatVerbHelp    = Phrase{"help", "帮助"}
	ChatVerbStatus  = Phrase{"status", "状态"}
	ChatVerbFiles   = Phrase{"files", "文件"}
	ChatVerbPause   = Phrase{"pause", "暂停"}
	ChatVerbResume  = Phrase{"resume", "继续"}
	ChatVerbCancel  = Phrase{"cancel", "取消"}
	ChatVerbRetry   = Phrase{"retry", "重试"}
	ChatVerbApprove = Phrase{"approve", "准奏"}
	ChatVerbRedraft = Phrase{"redraft", "重拟"}
	ChatVerbAnswer  = Phrase{"answer", "答复"}
	ChatVerbAbandon = Phrase{"abandon", "作罢"}
)

// Channel setup and health.
var (
	ChatSecretNotSet     = Code{"chat_secret_not_set", Rejected, Phrase{"%s is not set where the court runs; set it and start the worker again", "朝廷运行处未设置 %s；请设置后重启 worker"}}
	ChatNoChannel        = Code{"chat_no_channel", Rejected, Phrase{"via is %s, but channels has no %[1]s; add it there", "via 为 %s，但 channels 中没有 %[1]s；请先添加"}}
	ChatBadNumber        = Code{"chat_bad_number", Rejected, Phrase{`write the number in quotes and with its plus, as "+%s"`, `号码须带加号并加引号，如 "+%s"`}}
	ChatBadWebhookURL    = Code{"chat_bad_webhook_url", Rejected, Phrase{"%s must hold the webhook's whole http:// or https:// address", "%s 的值须为 webhook 完整的 http:// 或 https:// 地址"}}
	ChatSenderNotAllowed = Code{"chat_sender_not_allowed", Rejected, Phrase{`%[2]s wrote in chat %[3]s and was ignored. To accept their messages, add "%[2]s" to channels.%[1]s.allow in config.yaml`, `%[2]s 在会话 %[3]s 中发言，未予受理。如需受理，请把 "%[2]s" 加入 config.yaml 的 channels.%[1]s.allow`}}
	ChatAllowlistEmpty   = Phrase{"channels.%s.allow is empty, so every message is ignored. Write to the bot, and the worker's log shows the id to add", "channels.%s.allow 为空，不受理任何人。给机器人发一条消息，worker 的日志会给出要添加的编号"}
	ChatAPIError         = Code{"chat_api_error", Rejected, Phrase{"the platform answered %d: %s", "平台答复 %d：%s"}}
	ChatBadSecret        = Code{"chat_bad_secret", Rejected, Phrase{"%s; check the token or secret", "%s；请检查 token 或密钥"}}
	ChatConnectionClosed = Code{"chat_connection_closed", Rejected, Phrase{"the connection was closed", "连接已断开"}}
	ChatIsUp             = Phrase{"up; %d waiting to be sent", "正常；待发 %d 条"}
	ChatIsIdle           = Phrase{"no worker is running it; start worker", "没有 worker 在运行它；请启动 worker"}
	ChatMessageDropped   = Code{"chat_message_dropped", Rejected, Phrase{"a message was dropped: %s", "有一条消息已放弃发送：%s"}}
)

// The court as an MCP server.
var (
	HelpServeMCP   = Phrase{"Serve the court to a coding agent over MCP, on standard input and output", "通过标准输入输出，以 MCP 向编程智能体提供朝廷的服务"}
	NotDeliverable = Code{"not_deliverable", Rejected, Phrase{"edict %s has no file %q; it has: %s", "旨意 %s 没有文件 %q；现有：%s"}}
)

// ChannelCheckFailed takes a cause that is already localized and redacted.
var ChannelCheckFailed = Code{"channel_check_failed", Rejected, Phrase{"%s", "%s"}}
