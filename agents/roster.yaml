# The built-in court. config.yaml and agents/ID/SOUL.md in the home are laid over it.
# A ministry may address shangshu, and shangshu every ministry, unless may_address says otherwise.

- id: taizi
  name: {en: Crown Prince, zh: 太子}
  duty: {en: Sorts messages into chat and edicts, zh: 分拣来言：闲谈自答，旨意转办}
  may_address: [zhongshu, menxia, shangshu]

- id: zhongshu
  name: {en: Secretariat, zh: 中书省}
  duty: {en: Drafts the plan, zh: 起草方案}
  tools: [list_files, read_file, search]
  may_address: [taizi, menxia, shangshu]

- id: menxia
  name: {en: Chancellery, zh: 门下省}
  duty: {en: Reviews the plan and inspects the result, zh: 审核方案，验收成果}
  tools: [list_files, read_file, search]
  may_address: [zhongshu, shangshu]

- id: shangshu
  name: {en: State Affairs, zh: 尚书省}
  duty: {en: "Dispatches, merges and reports; in an edict this is code", zh: 派发、汇总、回奏；办理旨意时由代码执行}
  may_address: [zhongshu, menxia]

- id: hubu
  ministry: true
  name: {en: Revenue, zh: 户部}
  duty: {en: "Data, figures and budgets", zh: 数据、核算与预算}
  tools: [list_files, read_file, search, write_file, edit_file, run, fetch]

- id: libu
  ministry: true
  name: {en: Rites, zh: 礼部}
  duty: {en: Documents and outward communication, zh: 文档与对外沟通}
  tools: [list_files, read_file, search, write_file, edit_file, fetch]

- id: bingbu
  ministry: true
  name: {en: War, zh: 兵部}
  duty: {en: Code and technical design; comparing options and competitors, zh: 代码与技术设计；方案与竞品比较}
  tools: [list_files, read_file, search, write_file, edit_file, run, fetch]

- id: xingbu
  ministry: true
  name: {en: Justice, zh: 刑部}
  duty: {en: "Security, compliance, code review and tests", zh: 安全、合规、代码审查与测试}
  tools: [list_files, read_file, search, write_file, edit_file, run]

- id: gongbu
  ministry: true
  name: {en: Works, zh: 工部}
  duty: {en: "Build, CI/CD, deployment and tooling", zh: 构建、CI/CD、部署与工具}
  tools: [list_files, read_file, search, write_file, edit_file, run]

- id: libu_hr
  ministry: true
  name: {en: Personnel, zh: 吏部}
  duty: {en: "Appraises agents and skills from usage records, and proposes changes", zh: 依用量记录考核官员与技能，提出调整建议}
  tools: [list_files, read_file, search, write_file, edit_file, skill_stats]

- id: zaochao
  name: {en: Herald, zh: 早朝官}
  duty: {en: The morning brief, zh: 早朝简报}
