# The built-in coding agents; see the type preset. The values of env and files, and session_meta, are Go templates over launchValues.
# A repository's instructions (AGENTS.md and the like) are read. Its settings cannot change the agent's endpoint or model.

claude:
  install: npm install --global @agentclientprotocol/claude-agent-acp
  command: [claude-agent-acp]
  apis: [anthropic]
  mode: bypassPermissions
  env:
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    # Other providers of this wire format reject the beta fields, and system messages between turns.
    CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS: "1"
    CLAUDE_CODE_MODEL_CAPABILITIES: -mid_conv_system
    CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1"
    # The transcript is flushed before the agent answers a prompt.
    CLAUDE_CODE_EAGER_FLUSH: "1"
    CLAUDE_CODE_MAX_CONTEXT_TOKENS: "{{with .ContextTokens}}{{.}}{{end}}"
    CLAUDE_CODE_SUBAGENT_MODEL: "{{.Model}}"
    ANTHROPIC_DEFAULT_HAIKU_MODEL: "{{.Model}}"
    ANTHROPIC_DEFAULT_SONNET_MODEL: "{{.Model}}"
    ANTHROPIC_DEFAULT_OPUS_MODEL: "{{.Model}}"
  files:
    # Without the setting source "project", only this import loads the repository's instructions.
    .claude/CLAUDE.md: "@{{.WorkDirectory}}/CLAUDE.md"
  session_meta: |
    {"claudeCode": {"options": {
      "settingSources": ["user"],
      "disallowedTools": [{{if not .AllowNetwork}}"WebSearch", "WebFetch"{{end}}]
    }}}
  state: [.claude/projects, .claude/tasks, .claude/todos]

codex:
  install: npm install --global @agentclientprotocol/codex-acp
  command: [codex-acp]
  apis: [responses]
  command_in_title: true
  env:
    # Codex's own sandbox needs a nested user namespace.
    INITIAL_AGENT_MODE: agent-full-access
    # These settings take precedence over a repository's .codex/config.toml.
    CODEX_CONFIG: |
      {"model": {{quote .Model}}, "review_model": {{quote .Model}}, "model_provider": "sansheng", "web_search": "disabled"}
  files:
    .codex/config.toml: |
      model = {{quote .Model}}
      model_provider = "sansheng"
      {{with .ContextTokens}}model_context_window = {{.}}{{end}}
      check_for_update_on_startup = false
      # A login shell may reset PATH.
      allow_login_shell = false
      [analytics]
      enabled = false
      [features]
      plugins = false
      shell_snapshot = false
      [model_providers.sansheng]
      name = "sansheng"
      base_url = "{{.GatewayURL}}/v1"
      env_key = "OPENAI_API_KEY"
      wire_api = "responses"
      # Otherwise a 402 is retried.
      stream_max_retries = 0
  state: [.codex/sessions]
  derived_state: [.codex/*.sqlite*, .codex/session_index.jsonl]

opencode:
  install: npm install --global opencode-ai
  command: [opencode, acp]
  apis: [chat_completions, responses, anthropic]
  env:
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
    OPENCODE_DISABLE_MODELS_FETCH: "1"
    OPENCODE_DISABLE_PROJECT_CONFIG: "1"
    # The model has a fixed alias, because a session records the name of its model.
    OPENCODE_CONFIG_CONTENT: |
      {
        "model": "sansheng/default", "small_model": "sansheng/default", "enabled_providers": ["sansheng"],
        "permission": "allow", "agent": {"title": {"disable": true}}, "snapshot": false, "share": "disabled",
        "instructions": [{{quote (print .WorkDirectory "/AGENTS.md")}}],
        "provider": {"sansheng": {
          "npm": "@ai-sdk/{{if eq .API "anthropic"}}anthropic{{else if eq .API "responses"}}openai{{else}}openai-compatible{{end}}",
          "options": {"baseURL": "{{.GatewayURL}}/v1", "apiKey": "{env:OPENAI_API_KEY}"},
          "models": {"default": {
            {{with .ContextTokens}}"limit": {"context": {{.}}, "input": {{.}}, "output": 32000},{{end}}
            {{if .HasImages}}"modalities": {"input": ["text", "image"], "output": ["text"]},{{end}}
            "id": {{quote .Model}}
          }}
        }}
      }
  state: [.local/share/opencode/*.db*]
  workspace_files: [.git/opencode]

qwen:
  install: npm install --global @qwen-code/qwen-code
  command: [qwen, --acp, --approval-mode, yolo]
  apis: [chat_completions]
  env:
    # System settings take precedence over a repository's .qwen/settings.json.
    QWEN_CODE_SYSTEM_SETTINGS_PATH: "{{.HomeDirectory}}/.qwen/system-settings.json"
    QWEN_CODE_MODELS_DEV_REFRESH: "off"
  files:
    # Qwen Code expands variables in these values, so the model's name must come from one.
    .qwen/system-settings.json: |
      {
        "security": {"auth": {"selectedType": "openai"}},
        "model": {"name": "$OPENAI_MODEL"}, "fastModel": "",
        "modelProviders": {"openai": [{
          "id": "$OPENAI_MODEL", "baseUrl": "{{.GatewayURL}}/v1", "envKey": "OPENAI_API_KEY",
          "generationConfig": { {{with .ContextTokens}}"contextWindowSize": {{.}}{{end}} }
        }]},
        "general": {"enableAutoUpdate": false, "chatRecording": true},
        "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
        "ui": {"enableFollowupSuggestions": false}, "privacy": {"usageStatisticsEnabled": false}
      }
  state: [.qwen/projects/*/chats/*.jsonl, .qwen/todos]
  derived_state: [.qwen/projects, .qwen/tmp]
