package i18n

// Budgets.
var (
	BudgetLabel                     = Phrase{"a budget", "预算"}
	EdictBudgetExceeded             = Code{"edict_budget_exceeded", Rejected, Phrase{"the next call would exceed this edict's budget of %[2]s (%[1]s); raise it with: starter resume %[3]s --max-%[1]s N", "下一次调用将超出本旨意的预算 %[2]s（%[1]s）；可调高后继续：starter resume %[3]s --max-%[1]s N"}}
	DailyBudgetExceeded             = Code{"daily_budget_exceeded", Rejected, Phrase{"the next call would exceed today's budget of %[2]s (%[1]s); to resume before tomorrow, raise budget.day.%[1]s in config.yaml", "下一次调用将超出今日预算 %[2]s（%[1]s）；若要今日继续，请调高 config.yaml 的 budget.day.%[1]s"}}
	ConversationBudgetExceeded      = Code{"conversation_budget_exceeded", Rejected, Phrase{"the next call would exceed the budget of %[2]s (%[1]s) that one debate, briefing or audience has; raise budget.edict.%[1]s in config.yaml", "下一次调用将超出单次朝议、早朝或召见的预算 %[2]s（%[1]s）；请调高 config.yaml 的 budget.edict.%[1]s"}}
	ConversationDailyBudgetExceeded = Code{"conversation_daily_budget_exceeded", Rejected, Phrase{"the next call would exceed today's budget of %[2]s (%[1]s); try again tomorrow, or raise budget.day.%[1]s in config.yaml", "下一次调用将超出今日预算 %[2]s（%[1]s）；请明日再试，或调高 config.yaml 的 budget.day.%[1]s"}}
	PriceNeeded                     = Code{"price_needed", Rejected, Phrase{"a cost limit needs the price of model %s; add it under prices in config.yaml", "费用上限需要模型 %s 的价格；请在 config.yaml 的 prices 中添加"}}
	ModelSwitch                     = Phrase{"now on %s instead of %s", "改用 %s（原为 %s）"}
	PromptTruncated                 = Code{"prompt_truncated", Rejected, Phrase{"%s counted far fewer tokens than were sent, so it may have truncated the prompt; raise its context length (Ollama: OLLAMA_CONTEXT_LENGTH or num_ctx)", "%s 统计的 tokens 远少于所发内容，提示可能被截断；请调大其上下文长度（Ollama：OLLAMA_CONTEXT_LENGTH 或 num_ctx）"}}
	ContextTooSmall                 = Code{"context_too_small", Rejected, Phrase{"Ollama runs %[1]s with a context of %[2]d tokens and silently drops the rest of a prompt, and this needs %[3]d; restart it with OLLAMA_CONTEXT_LENGTH=65536, or raise num_ctx in the Modelfile", "Ollama 运行 %[1]s 的上下文只有 %[2]d tokens，超出部分会被悄悄丢弃，而此处需要 %[3]d；请用 OLLAMA_CONTEXT_LENGTH=65536 重启，或调高 Modelfile 中的 num_ctx"}}
	ImagesUnsupported               = Phrase{"model %s does not accept images, and cannot see: %s", "模型 %s 不接受图片，看不到：%s"}
	ImagesUnsupportedForAgent       = Phrase{"model %s does not accept images, so %s cannot see %s; choose another model with: starter agents set-model", "模型 %s 不接受图片，因此%s看不到 %s；可用 starter agents set-model 更换模型"}
	Compacted                       = Phrase{"the first %d turns were shortened to fit the model's context", "为适应模型的上下文，前 %d 个回合已压缩"}
)
