package i18n

// Why a skill does not load, or cannot be installed.
var (
	SkillNoManifest     = Code{"skill_no_manifest", Rejected, Phrase{"there is no SKILL.md in %s", "%s 中没有 SKILL.md"}}
	SkillNoDescription  = Code{"skill_no_description", Rejected, Phrase{"SKILL.md does not say when to use the skill; add description to its front matter, or give --description", "SKILL.md 未说明何时使用该技能；请在文件头中添加 description，或使用 --description"}}
	SkillNotRegularFile = Code{"skill_not_regular_file", Rejected, Phrase{"%q is a link or a special file; a skill may contain only regular files", "%q 是链接或特殊文件；技能只能包含普通文件"}}
	SkillBadPath        = Code{"skill_bad_path", Rejected, Phrase{"%q cannot be the name of a skill's file, or clashes with another; rename it", "%q 不能用作技能中的文件名，或与其他文件重名；请改名"}}
	SkillTooBig         = Code{"skill_too_big", Rejected, Phrase{"a skill may have %d files and %d MB, and its SKILL.md %d KB; this one has more", "技能最多 %d 个文件、%d MB，其 SKILL.md 最多 %d KB；此技能已超出"}}
	SkillBadName        = Code{"skill_bad_name", Rejected, Phrase{"%q cannot be a skill's name: use up to 64 letters, digits, - and _, with --name", "%q 不能用作技能名：限 64 位以内的字母、数字、- 和 _，可用 --name 指定"}}
	SkillBadOrigin      = Code{"skill_bad_origin", Rejected, Phrase{"%s is damaged; delete it to keep the skill as your own", "%s 已损坏；删除它即可把该技能当作本地技能保留"}}
	SkillUnknown        = Code{"skill_unknown", Rejected, Phrase{"there is no skill %q in %s; see them all with: starter skills list", "%[2]s 中没有技能 %[1]q；可用 starter skills list 查看全部"}}
	SkillPresent        = Code{"skill_present", Rejected, Phrase{"it is already installed", "已安装"}}
	SkillNameTaken      = Code{"skill_name_taken", Rejected, Phrase{"%s already contains other files; use starter skills update-remote, remove it, or choose another --name", "%s 已有不同的内容；请用 starter skills update-remote 更新、先行删除，或用 --name 另取名字"}}
	SkillNoOrigin       = Code{"skill_no_origin", Rejected, Phrase{"%s was created locally, and has no source to update from", "%s 是本地编写的技能，没有可供更新的来源"}}
	SkillOnlyCopy       = Code{"skill_only_copy", Rejected, Phrase{"%s contains files that did not come from a source; to discard them, delete the directory yourself", "%s 含有并非来自来源的内容；若确要丢弃，请自行删除该目录"}}
)

// Errors in getting skills from a source.
var (
	SkillBadSource         = Code{"skill_bad_source", Rejected, Phrase{"the source must be an existing directory or file, an http(s) URL, or a git repository written as ADDRESS#REF:DIRECTORY", "来源须为已有的目录或文件、http(s) 地址，或写成 地址#版本:目录 的 git 仓库"}}
	SkillUnreachable       = Code{"skill_unreachable", Rejected, Phrase{"cannot get %s: %s", "无法获取 %s：%s"}}
	SkillUnknownSourceType = Code{"skill_unknown_source_type", Rejected, Phrase{"it is not a SKILL.md or a zip (%s), nor a git repository (%s)", "既不是 SKILL.md 或 zip（%s），也不是 git 仓库（%s）"}}
	SkillWebPage           = Code{"skill_web_page", Rejected, Phrase{"the address gives a web page; use that of the raw file or of the repository", "该地址返回的是网页；请改用原始文件或仓库的地址"}}
	SkillNeedsGit          = Code{"skill_needs_git", Rejected, Phrase{"git is not installed; install it, or download the repository as a zip and give that", "未安装 git；请先安装，或把仓库下载为 zip 后使用"}}
	SkillSourceTooBig      = Code{"skill_source_too_big", Rejected, Phrase{"a source may have %d MB, %d files and %d skills; get the skill's own directory and add that", "来源最多 %d MB、%d 个文件、%d 个技能；请单独取出该技能的目录再添加"}}
	SkillSourceTimeout     = Code{"skill_source_timeout", Rejected, Phrase{"the download timed out after %s", "%s 内未能取回"}}
	SkillAmbiguous         = Code{"skill_ambiguous", Rejected, Phrase{"%s has several skills; choose one with --name, or take them all with: starter skills import-official-hub --source. There are: %s", "%s 含多个技能；请用 --name 选择其一，或用 starter skills import-official-hub --source 全部导入。现有：%s"}}
)
