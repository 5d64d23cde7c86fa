package i18n

// Warnings about attached text files and workbooks.
var (
	AttachEncodingUnknown = Code{"attach_encoding_unknown", Rejected, Phrase{"it is not UTF-8 and its encoding could not be identified, so non-ASCII text is garbled, first on line %d; save it as UTF-8 (in Excel, \"CSV UTF-8\")", "文件不是 UTF-8 且无法识别其编码，非 ASCII 文字为乱码，首见于第 %d 行；请另存为 UTF-8（Excel 中选“CSV UTF-8”）"}}
	AttachNULRemoved      = Code{"attach_nul_removed", Rejected, Phrase{"it has NUL bytes, first on line %d, which were removed from its text; check the values there", "文件含有 NUL 字节，首见于第 %d 行，已从文字中去除；请核对该处的值"}}
	AttachSheetGraphics   = Code{"attach_sheet_graphics", Rejected, Phrase{"sheet %q has pictures, charts or other objects, which were not read; attach a screenshot if they matter", "工作表 %q 含有图片、图表或其他对象，其内容未读取；如有需要，请附上截图"}}

	MoreAttachmentWarnings = Phrase{"More attachments that were not fully read, or may be misread (%d): %s.", "另有附件未能完整读取或可能读错（%d 个）：%s。"}
)
