package i18n

// GatewayAPIUnsupported reports that a provider does not serve the wire format of a coding agent.
var GatewayAPIUnsupported = Code{"gateway_api_unsupported", Rejected, Phrase{
	"the coding agent needs the %[4]s API, which %[2]s does not serve (model %[1]s: %[3]s); correct the base URL, or set agents.%[5]s.provider in config.yaml to a provider with api: %[4]s, or choose another executor, then resume",
	"编程智能体需要 %[4]s 接口，但 %[2]s 不提供（模型 %[1]s：%[3]s）；请更正 base URL，或在 config.yaml 中把 agents.%[5]s.provider 设为 api: %[4]s 的服务商，或换用其他执行器，然后 resume",
}}
