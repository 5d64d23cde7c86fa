package i18n

// Templates.
var (
	HelpTemplates           = Phrase{"List the templates (旨库), or show one", "列出旨库中的模板，或查看其一"}
	HelpTemplateShow        = Phrase{"Show a template's parameters and text", "查看模板的参数与正文"}
	HelpTemplateSave        = Phrase{"Save a finished edict as a template", "把已结束的旨意存为模板"}
	FlagTemplate            = Phrase{"start from this template; see: starter templates", "套用此模板；见 starter templates"}
	FlagTemplateSet         = Phrase{"give a template's parameter, as NAME=VALUE (repeatable)", "填写模板参数，形如 名称=值（可重复）"}
	FlagTemplatePlaceholder = Phrase{"replace part of the edict's text with a parameter, as NAME=TEXT (repeatable)", "把旨意中的某段文字变为参数，形如 名称=原文（可重复）"}

	ColTemplate       = Phrase{"Template", "模板"}
	ColParameters     = Phrase{"Parameters (* required)", "参数（* 为必填）"}
	ColParameterLabel = Phrase{"Meaning", "含义"}
	ColParameterType  = Phrase{"Type", "取值"}
	ColDefault        = Phrase{"Default", "默认"}
	ColEstimate       = Phrase{"Typical usage", "通常用量"}
	TemplateEstimate  = Phrase{"%s, %d calls, %d tokens%s (runs: %d)", "%s，%d 次调用，%d tokens%s（据 %d 次）"}
	EstimatedCost     = Phrase{", cost %.4f", "，费用 %.4f"}
	TemplateHint      = Phrase{"Issue one with: starter issue --template %s", "下旨：starter issue --template %s"}
	TemplateSaved     = Phrase{"Saved as %s", "已存为 %s"}
	ValueYes          = Phrase{"yes", "是"}
	ValueNo           = Phrase{"no", "否"}
	YesOrNo           = Phrase{"yes or no", "“是”或“否”"}
	NumberTypeLabel   = Phrase{"a number", "数字"}

	UnknownTemplate          = Code{"unknown_template", NotFound, Phrase{"there is no template %q; there are: %s", "没有名为 %q 的模板；现有：%s"}}
	BadTemplateName          = Code{"bad_template_name", Rejected, Phrase{"%q cannot name a template or a parameter; use letters, digits, - and _", "%q 不能用作模板名或参数名；请只用文字、数字、- 和 _"}}
	TemplateExists           = Code{"template_exists", Rejected, Phrase{"template %s already exists; choose another name", "已有模板 %s；请换个名称"}}
	TemplateEdictNotTerminal = Code{"template_edict_not_terminal", Rejected, Phrase{"edict %s has not ended (%s); save it as a template when it has", "旨意 %s 尚未结束（%s）；结束后才能存为模板"}}
	TemplateYAML             = Code{"template_yaml", Rejected, Phrase{"in its front matter: %s", "文件头有误：%s"}}
	ValuesWithoutTemplate    = Code{"values_without_template", Rejected, Phrase{"--set gives a template's parameters; name the template with --template", "--set 用于填写模板参数；请用 --template 指定模板"}}
	NotAPair                 = Code{"not_a_pair", Rejected, Phrase{"%s takes NAME=VALUE, and %q has no =", "%s 应为 名称=值，而 %q 中没有 ="}}
	ParameterDuplicate       = Code{"parameter_duplicate", Rejected, Phrase{"parameter %s is given twice", "参数 %s 重复"}}
	ParameterUnknown         = Code{"parameter_unknown", Rejected, Phrase{"template %s has no parameter %q; it has: %s", "模板 %s 没有参数 %q；它的参数是：%s"}}
	ParameterMissing         = Code{"parameter_missing", Rejected, Phrase{"template %s needs a value for: %s; give each with --set NAME=VALUE", "模板 %s 缺少参数：%s；请用 --set 名称=值 填写"}}
	ParameterWrong           = Code{"parameter_wrong", Rejected, Phrase{"parameter %s cannot be %q; it takes %s", "参数 %s 不能是 %q；应为 %s"}}
	ParameterType            = Code{"parameter_type", Rejected, Phrase{"parameter %s has the unknown type %q; the types are %s", "参数 %s 的类型 %q 无效；可选：%s"}}
	ParameterOptions         = Code{"parameter_options", Rejected, Phrase{"parameter %s must have options if its type is choice, and only then", "参数 %s：类型为 choice 时必须有 options，其他类型不能有"}}
	ParameterUnused          = Code{"parameter_unused", Rejected, Phrase{"parameter %q is declared, but the text has no {{%[1]s}}", "声明了参数 %q，但正文中没有 {{%[1]s}}"}}
	PlaceholderUndeclared    = Code{"placeholder_undeclared", Rejected, Phrase{"the text has {{%s}}, which is not among the params; declare it, or write {{{{ for {{ itself", "正文中的 {{%s}} 不在 params 中；请声明它，或用 {{{{ 表示 {{ 本身"}}
	PlaceholderNotInEdict    = Code{"placeholder_not_in_edict", Rejected, Phrase{"parameter %s is to replace %q, which is not in the edict's text", "参数 %s 要替换 %q，但旨意中没有这段文字"}}
)
