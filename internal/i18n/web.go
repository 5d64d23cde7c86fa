package i18n

// Messages of the HTTP server and its operations.
var (
	WebLoginNeeded          = Phrase{"open the link that the worker printed, or send the token that `starter env` prints as: Authorization: Bearer TOKEN", "请打开 worker 启动时给出的链接，或把 `starter env` 给出的 token 放入请求头：Authorization: Bearer TOKEN"}
	WebHostNotAllowed       = Phrase{"this court listens on loopback and answers only to localhost or a loopback address, not to %q", "本朝廷只监听本机，仅应答 localhost 或回环地址，不应答 %q"}
	WebOriginNotAllowed     = Phrase{"a page from %q may not call this court", "来自 %q 的页面不得调用本朝廷"}
	WebTooManyStreams       = Phrase{"%d event streams are open, which is the limit; close some pages", "事件流已达 %d 个的上限；请关闭部分页面"}
	WebNoSuchFile           = Code{"web_no_such_file", NotFound, Phrase{"edict %s has no file %q", "旨意 %s 没有文件 %q"}}
	WebNoSuchPage           = Code{"web_no_such_page", NotFound, Phrase{"there is no page at %s", "%s 处没有页面"}}
	WebSourceNotHTTP        = Code{"web_source_not_http", Rejected, Phrase{"give an http:// or https:// address; to add a skill from a directory or over SSH, use: starter skills", "请填写 http:// 或 https:// 地址；若要从本地目录或经 SSH 添加技能，请用：starter skills"}}
	WebUploadName           = Code{"web_upload_name", Rejected, Phrase{"%q cannot be an attachment's name: give a plain file name, and each only once", "%q 不能用作附件名：须是不含目录的文件名，且不得重复"}}
	WebUploadUnknown        = Code{"web_upload_unknown", Rejected, Phrase{"%q has not been uploaded; send it to /api/v1/uploads first", "%q 尚未上传；请先发送到 /api/v1/uploads"}}
	WebUploadTooLarge       = Code{"web_upload_too_large", TooLarge, Phrase{"an attachment may have up to %d MiB", "单个附件不得超过 %d MiB"}}
	WebUploadsTooLarge      = Code{"web_uploads_too_large", Rejected, Phrase{"the attachments may have up to %d MiB in all", "附件合计不得超过 %d MiB"}}
	WebUploadParam          = Code{"web_upload_param", Rejected, Phrase{"%q cannot fill %q: name a file parameter of the template, and each only once", "%q 不能填入 %q：须是模板的文件参数，且每个只能填一次"}}
	WebParamNotUploaded     = Code{"web_param_not_uploaded", Rejected, Phrase{"%[1]s takes a file, and a path on the server cannot be given here; attach an upload with \"param\": %[1]q, or use starter", "%[1]s 须是文件，而此处不能填写服务器上的路径；请附上带 \"param\": %[1]q 的上传文件，或改用 starter"}}
	WebDirectoryNotShared   = Code{"web_directory_not_shared", Rejected, Phrase{"no directory named %q is shared; link it into %s on the server, and give the link's name", "没有名为 %q 的可用目录；请在服务器上把它链接到 %s 之下，再填写链接的名称"}}
	WebBadReferenceRequest  = Code{"web_bad_reference_request", Rejected, Phrase{"give the file's text, or remove, and not both", "请给出文件的 text，或者 remove，二者择一"}}
	WebBadImportRequest     = Code{"web_bad_import_request", Rejected, Phrase{"give either folder or tasks", "请给出 folder 或 tasks，二者择一"}}
	WebBriefingTakesNoEdict = Code{"web_briefing_takes_no_edict", Rejected, Phrase{"a scheduled briefing takes no text, template or other option of an edict; make two schedules", "定时简报不能带旨意内容、模板或旨意的其他选项；请分成两项"}}
	WebPersonaUnusable      = Code{"web_persona_unusable", Rejected, Phrase{"the persona is empty; say who the agent is and how it works", "人设为空；请写明该官员的身份与行事方式"}}
	WebArchiveNotTerminal   = Code{"web_archive_not_terminal", Rejected, Phrase{"edict %s is %s; it can be archived once it has ended", "旨意 %s 当前为「%s」；须待其结束才能归档"}}
	WebArchived             = Phrase{"archived", "已归档"}
	WebUnarchived           = Phrase{"unarchived", "已取消归档"}

	WebLoginLink = Phrase{"Dashboard: %s", "军机处：%s"}
	FlagDemoOpen = Phrase{"stay open on a populated dashboard, until Ctrl-C", "保持开启并展示有内容的看板，按 Ctrl-C 结束"}
)
