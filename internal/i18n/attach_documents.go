package i18n

// Reasons why a document or an email, or a part of one, has no text.
var (
	AttachPagesAsImages   = Code{"attach_pages_as_images", Rejected, Phrase{"these pages are scanned or have unreadable fonts, so they were rendered for models that accept images: %s", "以下页面是扫描件或字体无法识别，已转为图片，供接受图片的模型查看：%s"}}
	AttachPageImageLimit  = Code{"attach_page_image_limit", Rejected, Phrase{"at most %d pages of an edict's attachments are rendered as images; run OCR on the others, or attach them to another edict", "一道旨意的附件最多有 %d 页转为图片；其余页面请先做 OCR，或附到另一道旨意"}}
	AttachDrawnMarks      = Code{"attach_drawn_marks", Rejected, Phrase{"these pages appear to have drawn check boxes or strike-through lines, which the text does not show: %s", "以下页面似有绘制的复选框或删除线，提取的文字未能体现：%s"}}
	AttachMarksAsImages   = Code{"attach_marks_as_images", Rejected, Phrase{"these pages appear to have drawn check boxes or strike-through lines, which the text does not show, so they were also rendered for models that accept images: %s", "以下页面似有绘制的复选框或删除线，提取的文字未能体现，已另转为图片，供接受图片的模型查看：%s"}}
	AttachMarksUnchecked  = Code{"attach_marks_unchecked", Rejected, Phrase{"the document has too many objects, so these pages were not checked for drawn check boxes or strike-through lines: %s", "文档中的对象过多，以下页面未检查是否有绘制的复选框或删除线：%s"}}
	AttachRTF             = Code{"attach_rtf", Rejected, Phrase{"it is RTF, which is not read; save it as DOCX, ODT or PDF", "这是 RTF 文件，未读取；请另存为 DOCX、ODT 或 PDF"}}
	AttachEmailPart       = Code{"attach_email_part", Rejected, Phrase{"its part %q: %s", "邮件中的 %q：%s"}}
	AttachEmailLimit      = Code{"attach_email_limit", Rejected, Phrase{"it has more than %d MIME parts or %d levels of nesting", "邮件超过 %d 个 MIME 部分或 %d 层嵌套"}}
	AttachEmailHeaderSize = Code{"attach_email_header_size", Rejected, Phrase{"its headers exceed %d MB", "邮件头超过 %d MB"}}
	AttachEmailCredential = Code{"attach_email_credential", Rejected, Phrase{"it is a credential file; to send it to a model, save it and attach it by name", "这是凭据文件；如需发给模型，请另存后单独指定为附件"}}
	AttachEmailHeader     = Code{"attach_email_header", Rejected, Phrase{"its %s header has an unknown encoding, and may be garbled", "邮件头 %s 的编码未知，可能是乱码"}}
)

// FindingFigureMayBeInImage follows the detail of an unverified figure if the attachments include images.
var FindingFigureMayBeInImage = Phrase{
	"Code cannot read images. If the figure comes from one (%s), keep it and name that image in the step's summary, so that the inspector can waive this finding.",
	"代码无法读取图片。若该数字出自图片（%s），请保留，并在步骤总结中注明是哪张图片，以便验收时豁免此问题。",
}
