package i18n

// Choosing the default provider and model.
var (
	HelpInit         = Phrase{"Choose a provider and a model, test them and save the settings", "选择服务商与模型，试用后保存设置"}
	FlagInitProvider = Phrase{"a known provider, such as openai, anthropic, deepseek or ollama", "已知的服务商，如 openai、anthropic、deepseek、ollama"}
	FlagInitBaseURL  = Phrase{"the address of any other provider", "其他服务商的地址"}
	FlagInitAPI      = Phrase{"chat_completions, responses or anthropic", "chat_completions、responses 或 anthropic"}
	FlagInitKeyEnv   = Phrase{"the environment variable that holds the key", "存放 key 的环境变量"}
	FlagInitModel    = Phrase{"the default model", "默认模型"}

	OfferSetup  = Phrase{"No model is set up yet. Set one up now? [Y/n] ", "尚未设置模型。现在设置吗？[Y/n] "}
	AskProvider = Phrase{"Provider (a number, or the base URL of another): ", "服务商（输入序号，或其他服务的地址）："}
	AskKey      = Phrase{"API key (not shown; stored in the home, readable only by you): ", "API key（输入不显示；保存在朝廷目录中，仅你可读）："}
	AskModel    = Phrase{"Model (a number, a name, or part of a name to search): ", "模型（输入序号或名称；输入部分名称可搜索）："}

	SetupCancelled   = Code{"setup_cancelled", Rejected, Phrase{"nothing was chosen, and the settings are unchanged", "未作选择，设置未变"}}
	SetupKeyRejected = Code{"setup_key_rejected", Rejected, Phrase{"%s rejected the API key (%s); check it and run starter init again", "%s 拒绝了 API key（%s）；请核对后重新运行 starter init"}}
	SetupUnreachable = Code{"setup_unreachable", Rejected, Phrase{"%s cannot be reached (%s); start the server or correct the address", "无法连接 %s（%s）；请启动服务或更正地址"}}
	SetupNoModelList = Phrase{"The provider did not list its models (%s). Type a name from its documentation.", "服务商未能列出模型（%s）。请按其文档输入模型名称。"}
	SetupNotSaved    = Code{"setup_not_saved", Rejected, Phrase{"the model did not answer, so the settings are unchanged: %s", "模型没有应答，设置未变：%s"}}
	SetupSaved       = Phrase{"The default model is now %s at %s. Saved in %s", "默认模型已设为 %s（%s），保存在 %s"}
	SetupOverridden  = Phrase{"These variables override the saved settings; unset them: %s", "以下环境变量会覆盖刚保存的设置，请取消：%s"}
	SetupNextStep    = Phrase{`Next: starter issue "Build a command-line TODO tool, with tests"`, `下一步：starter issue "开发一个命令行 TODO 工具，带测试"`}
)
