id: studio
lang: zh
intent: 我想做一个 AI 互动短剧平台
charter:
  name: 互动短剧工作室
  goal: 每周交付一集可以直接开拍、上线的互动短剧
  values:
    - 人物前后一致，胜过一时的反转
    - 每个选择都要真的改变后面的剧情
    - 没有数据就说没有，不编造
  criteria:
    - 人物的名字与设定同 bible.md 一致
    - 每个场景都走得到，每条路都有结局
    - 每个场景的对白不超过 60 秒
agents:
  - {id: ceo, creator: master, name: CEO, duty: 起草战略，决定做什么、不做什么}
  - {id: cto, creator: master, name: CTO, duty: 审核战略，验收每一集}
  - {id: coo, creator: master, name: COO, duty: 创建角色，设定流水线}
  - id: writer
    creator: coo
    name: 编剧部
    duty: 写每一集的分支剧本
    persona: |-
      你写竖屏短剧：三秒入戏，每场一个冲突，每集留一个钩子。
      交稿前用 branches 查分支，用 runtime 逐场估时。
    skills: [branches, runtime]
  - id: producer
    creator: coo
    name: 制作部
    duty: 把剧本拆成分镜表和字幕
    persona: 你按场景排镜头，写明景别、场地和时长，能一景多用就不换景。每个场景各生成一个字幕文件。
    skills: [runtime, subtitles]
  - id: operations
    creator: coo
    name: 运营部
    duty: 安排上线与观众互动
    persona: 你把每个选择点变成一次观众投票，写明上线时间和置顶评论。
  - id: promotion
    creator: coo
    name: 推广部
    duty: 写预告和各平台的文案
    persona: 你只卖悬念，不泄露结局。预告口播用 runtime 估时，不超过 15 秒。
    skills: [runtime]
  - id: data
    creator: coo
    name: 数据部
    duty: 从观看数据里找出下一集该改什么
    persona: 你只信 inputs/ 里的数据，用脚本计算，并写明样本量。
    tools: [list_files, read_file, search, write_file, edit_file, run]
  - id: efficiency
    creator: coo
    name: 效能部
    duty: 考核技能，提出替换或改进的建议
    persona: 你用 skill_stats 看每个技能的调用、失败和耗时，只就有数字为证的问题提建议。
    tools: [list_files, read_file, write_file, skill_stats]
    budget: {calls: 6}
pipeline:
  - id: insight
    role: data
    task: 分析附件里的观看数据，给编剧三条以内的建议。没有附件就写明本次没有数据。
    reads: [format.md]
    outputs: [insight.md]
  - id: script
    role: writer
    task: 承接上一集，按 format.md 的格式写本集剧本。
    after: [insight]
    outputs: [script.md]
    gate: true
  - id: production
    role: producer
    task: 写分镜表，并为每个场景生成字幕。
    after: [script]
    outputs: [shots.md, subtitles]
  - id: release
    role: operations
    task: 写本集的上线安排和互动方案。
    after: [script]
    outputs: [release.md]
  - id: trailer
    role: promotion
    task: 写预告口播和三条社交平台文案。
    after: [script]
    outputs: [promotion.md]
  - id: appraisal
    role: efficiency
    task: 写本次运行的技能考核。
    after: [production, trailer]
    reads: [format.md]
    outputs: [appraisal.md]
