package i18n

// Text about the skill agents that an organisation writes.
var (
	OrgSkillTitle       = Phrase{"%s: write a skill agent", "%s：编写技能智能体"}
	OrgSkillProposed    = Phrase{"New skill agent %s, tested and approved by the CTO. Read its source in %s", "新技能智能体 %s 已通过测试和 CTO 审核。源码见 %s"}
	OrgSkillReplacement = Phrase{"New version of skill agent %s, tested and approved by the CTO. Read its diff in %s", "技能智能体 %s 的新版本已通过测试和 CTO 审核。差异见 %s"}
	OrgSkillDocument    = Phrase{"Skill agent: %s@%.8s\nAuthor: %s\nReason: %s\nReplaces: %.8s\nNewly granted to: %s\nPermissions: no network and no packages", "技能智能体：%s@%.8s\n作者：%s\n理由：%s\n替换版本：%.8s\n新授予：%s\n权限：无网络，无软件包"}
	OrgSkillTestResults = Phrase{"The tests pass, and fail when %s is replaced by a failing script. Example calls that match the schemas and the expected output: %d\nTest output:", "测试通过；把 %s 换成必定失败的脚本后，测试失败。符合模式且输出与预期一致的示例调用：%d 个\n测试输出："}
	OrgSkillsInstalled  = Phrase{"installed in version %[2]d of organisation %[1]s: %[3]s", "已安装（组织 %[1]s 第 %[2]d 版）：%[3]s"}
	HelpOrgWriteSkill   = Phrase{"Have the COO write a skill agent, or a new version of one, for your approval", "请 COO 编写技能智能体或其新版本，呈皇上批准"}
)

// Reasons for rejecting a skill agent that an organisation has written.
var (
	OrgSkillAuthorForbidden = Code{"org_skill_author_forbidden", Rejected, Phrase{"%s cannot write a skill agent: the author must be the COO or a role, and must have the tool run", "%s 不能编写技能智能体：作者须是 COO 或角色，且拥有 run 工具"}}
	OrgSkillNotGranted      = Code{"org_skill_not_granted", Rejected, Phrase{"%s cannot write skill %q, because the skills granted to %s do not include it", "%s 不能编写技能 %q：%s 获授的技能不含此项"}}
	OrgSkillNotOwned        = Code{"org_skill_not_owned", Rejected, Phrase{"skill %q exists, and organisation %s did not write it or the user has edited it; choose another name", "技能 %q 已存在，且并非组织 %s 所写，或已被皇上修改；请另取名称"}}
	OrgSkillBaseChanged     = Code{"org_skill_base_changed", Rejected, Phrase{"the installed version of skill %q has changed since the proposal; propose it again or withdraw it", "提议之后，技能 %q 的已安装版本有变；请重新提议或撤回"}}
	OrgSkillSourceChanged   = Code{"org_skill_source_changed", Rejected, Phrase{"the files in %s have changed since the proposal; propose the skill again or withdraw it", "提议之后，%s 中的文件有变；请重新提议或撤回"}}
	OrgSkillProposedTwice   = Code{"org_skill_proposed_twice", Rejected, Phrase{"step %s already proposes skill %q; choose another name or withdraw this proposal", "步骤 %s 已提议技能 %q；请另取名称或撤回本提议"}}
	OrgSkillNotProposed     = Code{"org_skill_not_proposed", Rejected, Phrase{"no skill agent has passed %s", "尚无技能智能体通过 %s"}}
	OrgSkillBadName         = Code{"org_skill_bad_name", Rejected, Phrase{"%q is reserved, and cannot be a skill's name", "%q 是保留名称，不能用作技能名"}}
	OrgSkillBadFile         = Code{"org_skill_bad_file", Rejected, Phrase{"%q must be a regular UTF-8 text file with LF line endings, and with no control characters or credentials", "%q 须是普通的 UTF-8 文本文件，以 LF 换行，且不含控制字符或凭据"}}
	OrgSkillTooLarge        = Code{"org_skill_too_large", Rejected, Phrase{"a skill that an agent writes may have %d files, with %d bytes in total", "智能体编写的技能至多 %d 个文件，合计 %d 字节"}}
	OrgSkillNoSource        = Code{"org_skill_no_source", Rejected, Phrase{"skill %s was written by %s, and has no source to update from; request a new version with: starter org write-skill", "技能 %s 由 %s 编写，没有可供更新的来源；如需新版本：starter org write-skill"}}
)
