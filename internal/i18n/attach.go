package i18n

// Attachment errors.
var (
	AttachMissing            = Code{"attach_missing", Rejected, Phrase{"there is no file or directory at %s; check the path after --file", "找不到文件或目录 %s；请检查 --file 后的路径"}}
	AttachOpenFailed         = Code{"attach_open_failed", Rejected, Phrase{"cannot attach %s: %s", "无法附上 %s：%s"}}
	AttachSpecialFile        = Code{"attach_special_file", Rejected, Phrase{"%s is a pipe or a device; save its content as a file and attach that", "%s 是管道或设备；请先存为文件再附上"}}
	AttachNoFiles            = Code{"attach_no_files", Rejected, Phrase{"the directory %s has no files to attach", "目录 %s 中没有可附上的文件"}}
	AttachSameName           = Code{"attach_same_name", Rejected, Phrase{"%s and %s would both be %s; rename one, or attach a directory that holds them", "%s 与 %s 都会成为 %s；请给其中一个改名，或附上包含两者的目录"}}
	AttachBadName            = Code{"attach_bad_name", Rejected, Phrase{"%q cannot be a name in the workspace; rename it", "%q 不能用作工作区中的名字；请改名"}}
	AttachTooLarge           = Code{"attach_too_large", Rejected, Phrase{"%s is over the limit of %d MB for one file; split it, or attach an extract", "%s 超过单个文件 %d MB 的上限；请拆分或只附节选"}}
	AttachTotalTooLarge      = Code{"attach_total_too_large", Rejected, Phrase{"the attachments are over the limit of %d MB in all; attach only what the work needs", "附件合计超过 %d MB 的上限；请只附办事所需的文件"}}
	AttachTooManyFiles       = Code{"attach_too_many_files", Rejected, Phrase{"there are more than %d files to attach; attach only what the work needs, or give a repository with --repo", "附件超过 %d 个；请只附办事所需的文件，代码仓库请用 --repo"}}
	AttachDecompressionLimit = Code{"attach_decompression_limit", Rejected, Phrase{"it unpacks to more than %d MB, which is the limit for a file of its size; split it, or save its tables as CSV", "解压后超过 %d MB，已达此大小文件的上限；请拆分，或把表格另存为 CSV"}}
	AttachTextTooLong        = Code{"attach_text_too_long", Rejected, Phrase{"its text is over the limit of %d MB; split it, or attach an extract", "其文字超过 %d MB 的上限；请拆分或只附节选"}}
	AttachTooManySections    = Code{"attach_too_many_sections", Rejected, Phrase{"it has more than %d pages, sheets or slides; split it", "页数、工作表数或幻灯片数超过 %d；请拆分"}}
	AttachTimeout            = Code{"attach_timeout", Rejected, Phrase{"reading it took more than %d minutes; split it, or attach an extract", "读取超过 %d 分钟；请拆分或只附节选"}}
)

// Why an attachment has no text.
var (
	AttachEmpty          = Code{"attach_empty", Rejected, Phrase{"the file is empty", "文件是空的"}}
	AttachNoText         = Code{"attach_no_text", Rejected, Phrase{"there is no text in it", "其中没有文字"}}
	AttachScanned        = Code{"attach_scanned", Rejected, Phrase{"it is scanned or has only pictures, with no text to read; run OCR on it and attach the result", "这是扫描件或只有图片，没有可读的文字；请先做 OCR 再附上"}}
	AttachEncrypted      = Code{"attach_encrypted", Rejected, Phrase{"it is encrypted; attach a copy without the password", "文件已加密；请附上去掉密码的副本"}}
	AttachOldOffice      = Code{"attach_old_office", Rejected, Phrase{"it is in an old Office format; save it as XLSX, DOCX, PPTX or PDF", "这是旧版 Office 格式；请另存为 XLSX、DOCX、PPTX 或 PDF"}}
	AttachCorrupt        = Code{"attach_corrupt", Rejected, Phrase{"it is corrupt or truncated (%s); save or download it again", "文件已损坏或不完整（%s）；请重新保存或下载"}}
	AttachFormatMismatch = Code{"attach_format_mismatch", Rejected, Phrase{"it is corrupt, encrypted or not really a %s file; save or download it again", "文件已损坏、被加密或并非 %s 格式；请重新保存或下载"}}
	AttachUnknownFormat  = Code{"attach_unknown_format", Rejected, Phrase{"its format (%s) cannot be read as text; text, CSV, XLSX, XLS, ODS, DOCX, PPTX, ODT, PDF, EML and HTML can", "无法把这种格式（%s）读成文字；支持文本、CSV、XLSX、XLS、ODS、DOCX、PPTX、ODT、PDF、EML 与 HTML"}}
	AttachBinary         = Code{"attach_binary", Rejected, Phrase{"it has NUL bytes, so it is a binary file, or text in UTF-32 or in UTF-16 without a byte-order mark; if it is text, save it as UTF-8", "文件含有 NUL 字节，应是二进制文件，或是 UTF-32、不带 BOM 的 UTF-16 文本；若是文本，请另存为 UTF-8"}}
	AttachNotRegularFile = Phrase{"it was excluded: it is neither a regular file nor a link to one inside the directory", "未附上：它不是普通文件，或是未指向该目录内文件的链接"}
)

// Warnings about an attachment's text.
var (
	AttachEncodingGuessed = Code{"attach_encoding_guessed", Rejected, Phrase{"it is not UTF-8 and does not name its encoding, so it was read as %s; if the text looks wrong, save it as UTF-8", "文件不是 UTF-8 且未注明编码，已按 %s 读取；若出现乱码，请另存为 UTF-8"}}
	AttachInvalidBytes    = Code{"attach_invalid_bytes", Rejected, Phrase{"some bytes are not valid in its encoding, %s, and show as �, first on line %d; save it as UTF-8", "部分字节不符合其编码 %s，显示为 �，首见于第 %d 行；请另存为 UTF-8"}}
	AttachPartScanned     = Code{"attach_part_scanned", Rejected, Phrase{"these pages are scanned or mostly pictures, which were not read: %s", "以下页面是扫描件或以图片为主，图片内容未读取：%s"}}
	AttachGarbled         = Code{"attach_garbled", Rejected, Phrase{"the fonts on these pages do not say which characters they show, so the text may be garbled: %s", "以下页面的字体未注明对应字符，文字可能是乱码：%s"}}
	AttachBadPages        = Code{"attach_bad_pages", Rejected, Phrase{"these pages are corrupt and were not read: %s", "以下页面已损坏，未能读取：%s"}}
	AttachTrackedChanges  = Code{"attach_tracked_changes", Rejected, Phrase{"it has tracked changes; the text shows them as accepted", "文档含有修订；文字按接受全部修订后呈现"}}
	AttachEmbedded        = Code{"attach_embedded", Rejected, Phrase{"it has charts, diagrams or embedded documents, which were not read", "文档含有图表、图示或嵌入的文件，其内容未读取"}}
	AttachUncomputed      = Code{"attach_uncomputed", Rejected, Phrase{"sheet %q has formulas with no saved result (%d, first in %s), which show as =FORMULA; open and save the workbook to compute them", "工作表 %q 中有未保存结果的公式（%d 个，首见于 %s），显示为 =公式；请打开并保存工作簿以算出结果"}}
	AttachHiddenSheet     = Code{"attach_hidden_sheet", Rejected, Phrase{"sheet %q is hidden in the workbook, and is included", "工作表 %q 在工作簿中是隐藏的，已一并读取"}}
	AttachHiddenCells     = Code{"attach_hidden_cells", Rejected, Phrase{"sheet %q has hidden or filtered rows or columns (%s), which are included", "工作表 %q 有隐藏或被筛选掉的行列（%s），已一并读取"}}
)

// Errors in the repository that an edict is given.
var (
	RepoNeedsGit     = Code{"repo_needs_git", Rejected, Phrase{"--repo needs git, which is not on the PATH; install it, or attach the directory with --file", "--repo 需要 git，但 PATH 中找不到；请先安装，或改用 --file 附上该目录"}}
	RepoNotWorkTree  = Code{"repo_not_work_tree", Rejected, Phrase{"%s is not a git work tree that can be read (%s); give --repo a checkout, or attach the directory with --file", "%s 不是可读取的 git 工作区（%s）；请为 --repo 指定已检出的仓库，或改用 --file 附上该目录"}}
	RepoNotRoot      = Code{"repo_not_root", Rejected, Phrase{"%[1]s is only a part of the repository at %[2]s; use --repo %[2]s and name the directory in the edict, or attach it alone with --file", "%[1]s 只是仓库 %[2]s 的一部分；请改用 --repo %[2]s 并在旨意中指明该目录，或用 --file 单独附上"}}
	RepoGitFailed    = Code{"repo_git_failed", Rejected, Phrase{"git %s failed in %s (%s); check that git status works there", "git %s 在 %s 执行失败（%s）；请确认在该目录下 git status 能正常运行"}}
	RepoUnreadable   = Code{"repo_unreadable", Rejected, Phrase{"cannot take %s into the snapshot (%s); make it readable, or list it in .gitignore", "无法把 %s 纳入快照（%s）；请使其可读，或将其写入 .gitignore"}}
	RepoTooManyFiles = Code{"repo_too_many_files", Rejected, Phrase{"%s has more than %d files that git does not ignore; list dependencies and build products in .gitignore", "%s 中未被 git 忽略的文件超过 %d 个；请把依赖与构建产物写入 .gitignore"}}
	RepoTooLarge     = Code{"repo_too_large", Rejected, Phrase{"%s has %d MiB of files that git does not ignore, and the limit is %d MiB; list data and build products in .gitignore", "%s 中未被 git 忽略的文件共 %d MiB，上限为 %d MiB；请把数据与构建产物写入 .gitignore"}}
	RepoNameReserved = Code{"repo_name_reserved", Rejected, Phrase{"%s has the file %s at a path reserved for attachments and history; rename it in a copy of the repository", "%s 中的文件 %s 占用了存放附件与历史的位置；请在仓库副本中为其改名"}}
)

// Inputs that are withheld from models.
var (
	AttachIgnored        = Phrase{"it was excluded because git ignores it", "未附上：git 忽略了它"}
	AttachCredentialFile = Phrase{"it was excluded because it is a credential file", "未附上：它是凭据文件"}
	AttachAllExcluded    = Code{"attach_all_excluded", Rejected, Phrase{"every file in %s is ignored by git or is a credential file; name each file to attach with its own --file", "%s 中的文件均被 git 忽略或属于凭据文件；请用 --file 逐个指定要附上的文件"}}

	IgnoredFilesExcluded    = Phrase{"Excluded because git ignores them (%d): %s. To include a file, attach it by name.", "因被 git 忽略而未附上（%d 项）：%s。如需附上，请单独指定该文件。"}
	CredentialFilesExcluded = Phrase{"Credential files excluded (%d): %s. To send a file to the model, attach it by name.", "未附上的凭据文件（%d 个）：%s。如需发送给模型，请单独指定该文件。"}
	OtherFilesExcluded      = Phrase{"Excluded because of their type, name or size (%d): %s.", "因类型、名称或大小而未附上（%d 项）：%s。"}
	CredentialsMasked       = Phrase{"Possible credentials are masked for models in these files (%d): %s. Commands and delivered files have the real values.", "以下文件中疑似凭据的内容已对模型遮蔽（%d 个）：%s。命令与交付的文件仍使用真实值。"}
)
