version: "2"

run:
  build-tags: [realmodel]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - musttag
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam

  settings:
    # The layers of the program. Tests may import what they like.
    depguard:
      rules:
        # Workflow code is replayed, so it must not reach a store, a model or a file.
        workflows:
          list-mode: strict
          files: ["${base-path}/workflows/**", "!$test"]
          allow:
            - $gostd
            - go.temporal.io/api
            - go.temporal.io/sdk
            - sansheng/internal/edict
            - sansheng/internal/i18n
            - sansheng/internal/support/textutil
        # Each rule names a layer and the directories below it, which must not import that layer.
        below-edict:
          files: ["${base-path}/internal/{support,i18n}/**", "!$test"]
          deny:
            - {pkg: sansheng/internal/edict, desc: it is a higher layer}
        below-config:
          files: ["${base-path}/internal/{support,i18n,edict}/**", "!$test"]
          deny:
            - {pkg: sansheng/internal/config, desc: it is a higher layer}
        below-storage:
          files: ["${base-path}/internal/{support,i18n,edict,config}/**", "!$test"]
          deny:
            - {pkg: sansheng/internal/store, desc: it is a higher layer}
            - {pkg: sansheng/internal/workspace, desc: it is a higher layer}
        below-llm:
          files: ["${base-path}/internal/{support,i18n,edict,config,store,workspace}/**", "!$test"]
          deny:
            - {pkg: sansheng/internal/llm, desc: it is a higher layer}
        below-tools:
          files: ["${base-path}/internal/{support,i18n,edict,config,store,workspace,llm}/**", "!$test"]
          deny:
            - {pkg: sansheng/internal/tools, desc: it is a higher layer}
        below-agents:
          files: ["${base-path}/internal/{support,i18n,edict,config,store,workspace,llm,tools}/**", "!$test"]
          deny:
            - {pkg: sansheng/agents, desc: it is a higher layer}
        below-engine:
          files: ["${base-path}/internal/{support,i18n,edict,config,store,workspace,llm,tools}/**", "${base-path}/agents/**", "!$test"]
          deny:
            - {pkg: sansheng/internal/engine, desc: it is a higher layer}
        below-court:
          files: ["${base-path}/internal/{support,i18n,edict,config,store,workspace,llm,tools,engine}/**", "${base-path}/agents/**", "!$test"]
          deny:
            - {pkg: sansheng/activities, desc: it is a higher layer}
            - {pkg: sansheng/internal/court, desc: it is a higher layer}
            - {pkg: sansheng/workflows, desc: it is a higher layer}
            - {pkg: go.temporal.io, desc: the engine and the layers below it run without Temporal}
        below-frontend:
          files: ["${base-path}/internal/{support,i18n,edict,config,store,workspace,llm,tools,engine,court}/**", "${base-path}/agents/**", "${base-path}/activities/**", "!$test"]
          deny:
            - {pkg: sansheng/internal/frontend, desc: it is a higher layer}
        below-app:
          files: ["${base-path}/internal/{support,i18n,edict,config,store,workspace,llm,tools,engine,court,frontend}/**", "${base-path}/agents/**", "${base-path}/activities/**", "!$test"]
          deny:
            - {pkg: sansheng/internal/app, desc: it is a higher layer}
        server:
          files: [$all, "!${base-path}/internal/app/temporalserver/**", "!$test"]
          deny:
            - pkg: go.temporal.io/server
              desc: it takes minutes to compile, so only internal/app/temporalserver imports it
        embedded:
          files: [$all, "!${base-path}/internal/app/**", "!$test"]
          deny:
            - pkg: sansheng/internal/app/temporalserver
              desc: get a Temporal client from internal/app, which knows whether the server is embedded
        openai:
          files: [$all, "!${base-path}/internal/llm/**", "!$test"]
          deny:
            - pkg: github.com/sashabaranov/go-openai
              desc: call models through internal/llm, which handles what differs between providers
            - pkg: github.com/anthropics/anthropic-sdk-go
              desc: call models through internal/llm, which handles what differs between providers
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments

  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [musttag]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
