package i18n

// FormatInvalid takes a file's name, its declared format and one of the causes below.
var FormatInvalid = Code{"format_invalid", Rejected, Phrase{"%s does not open as %s: %s", "%s 无法按 %s 格式打开：%s"}}

// Why a file does not open as its declared format.
var (
	FormatOtherContent    = Code{"format_other_content", Rejected, Phrase{"its content is %s; generate the file with a library for the format", "其内容实为 %s；请用该格式的库生成文件"}}
	FormatTruncated       = Code{"format_truncated", Rejected, Phrase{"the file is truncated", "文件不完整"}}
	FormatNoContent       = Code{"format_no_content", Rejected, Phrase{"it has no content", "其中没有任何内容"}}
	FormatSyntaxError     = Code{"format_syntax_error", Rejected, Phrase{"line %d: %s", "第 %d 行：%s"}}
	FormatUnclosedQuote   = Code{"format_unclosed_quote", Rejected, Phrase{"the quote that opens on line %d is not closed", "第 %d 行开始的引号没有闭合"}}
	FormatRootElement     = Code{"format_root_element", Rejected, Phrase{"it must have exactly one root element, and no text outside that element", "必须有且只有一个根元素，且根元素之外不能有文字"}}
	FormatUnexpectedRoot  = Code{"format_unexpected_root", Rejected, Phrase{"the root element is %s; expected %s", "根元素是 %s，应为 %s"}}
	FormatMissingField    = Code{"format_missing_field", Rejected, Phrase{"the field %q is missing or has the wrong type", "字段 %q 缺失或类型有误"}}
	FormatMissingPart     = Code{"format_missing_part", Rejected, Phrase{"the required part %s is missing", "缺少必需的部件 %s"}}
	FormatMissingRelation = Code{"format_missing_relation", Rejected, Phrase{"%s lacks the required %s relationship", "%s 缺少必需的 %s 关系"}}
	FormatPartContentType = Code{"format_part_content_type", Rejected, Phrase{"[Content_Types].xml declares %s as %q; expected %q", "[Content_Types].xml 把 %s 声明为 %q，应为 %q"}}
)

// AttachXMLLimit is an exceeded limit on the XML of an Office file.
var AttachXMLLimit = Code{"attach_xml_limit", Rejected, Phrase{"its XML exceeds a limit (%d MB for one token, %d attributes for one element, %d elements for a part that is held in memory); split it", "其 XML 超过上限（单个词元 %d MB，单个元素 %d 个属性，载入内存的部件 %d 个元素）；请拆分"}}
