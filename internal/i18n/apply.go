package i18n

// The commands diff and apply.
var (
	HelpDiff       = Phrase{"Print an edict's changes to its repository as a patch", "以补丁形式输出旨意对仓库的改动"}
	HelpApply      = Phrase{"Apply an edict's changes to its repository's working tree, or commit them to a new branch", "把旨意的改动应用到仓库的工作区，或提交到新分支"}
	FlagBranch     = Phrase{"commit to a new branch of this `name`, and leave the working tree, the index and HEAD unchanged", "提交到名为 `name` 的新分支，不改动工作区、暂存区和 HEAD"}
	FlagApplyForce = Phrase{"apply an edict that is not done without asking; conflicts are never overridden", "不经询问即应用未完成的旨意；不会强行覆盖冲突"}

	HintApply          = Phrase{"Review the changes with `starter diff %[1]s`. Apply them with `starter apply %[1]s`, or add `--branch NAME` to commit them.", "用 `starter diff %[1]s` 查看改动，用 `starter apply %[1]s` 应用；加上 `--branch 名称` 则提交到新分支。"}
	ApplyConfirmPrompt = Phrase{"Apply it anyway? [y/N] ", "仍要应用吗？[y/N] "}
	ApplyNotDone       = Phrase{"Edict %s is not done (%s), so its changes may be unfinished or fail their checks.", "旨意 %s 尚未完成（%s），其改动可能不完整或未通过检查。"}

	AppliedToWorkTree = Phrase{"Applied edict %s to the working tree of %s. Nothing is staged.", "已把旨意 %s 应用到 %s 的工作区，未暂存。"}
	AlreadyInWorkTree = Phrase{"Edict %s is already applied to the working tree of %s. Nothing was changed.", "旨意 %s 已应用于 %s 的工作区，未作改动。"}
	AppliedToBranch   = Phrase{"Committed edict %s to the new branch %s of %s, as %.12s. The working tree, the index and HEAD are unchanged.", "已把旨意 %s 提交到新分支 %s（仓库 %s，提交 %.12s）。工作区、暂存区和 HEAD 未变。"}
	AlreadyOnBranch   = Phrase{"Edict %s is already on the branch %s, as %.12s. Nothing was changed.", "旨意 %s 已在分支 %s 上（%.12s），未作改动。"}
	AlreadyInHead     = Phrase{"HEAD already contains the changes of edict %s, so no branch was created.", "HEAD 已包含旨意 %s 的改动，因此未创建分支。"}
	BranchBehindHead  = Phrase{"The changes conflict with HEAD in %s, so the branch starts at %.12s, where the edict started. Resolve the conflict with git merge or git rebase.", "改动与 HEAD 在 %s 处冲突，因此分支基于旨意开始时的提交 %.12s。请用 git merge 或 git rebase 解决冲突。"}
	NoRepoChanges     = Phrase{"Edict %s changes no file of its repository.", "旨意 %s 没有改动仓库中的任何文件。"}
	CommitEarlierWork = Phrase{"Follows these edicts:", "承接以下旨意："}

	FileStatusLabels = map[string]Phrase{"added": {"added", "新增"}, "modified": {"modified", "修改"}, "deleted": {"deleted", "删除"}}

	EdictHasNoRepo      = Code{"edict_has_no_repo", Rejected, Phrase{"edict %s has no repository, so it has no diff to show or apply; export its files instead", "旨意 %s 没有代码仓库，因此没有可查看或应用的改动；请改为导出其文件"}}
	ApplyStillWorking   = Code{"apply_still_working", Rejected, Phrase{"edict %s is still working (%s); wait for it, or pause it first", "旨意 %s 仍在办理（%s）；请等待其结束，或先暂停"}}
	ApplyNeedsForce     = Code{"apply_needs_force", Rejected, Phrase{"edict %s is not done (%s), so its changes may be unfinished; to apply them anyway, use --force (in the API, \"force\": true)", "旨意 %s 尚未完成（%s），其改动可能不完整；若仍要应用，请加 --force（API 中为 \"force\": true）"}}
	ApplyDeclined       = Code{"apply_declined", Rejected, Phrase{"not confirmed; nothing was changed", "未确认；未作任何改动"}}
	ApplyOtherMachine   = Code{"apply_other_machine", Rejected, Phrase{"the repository of edict %[1]s is %[2]s on another machine or home; apply it there, or run `starter diff %[1]s | git apply` in a clone", "旨意 %[1]s 的仓库是另一台机器或另一个数据目录的 %[2]s；请在那里应用，或在仓库的克隆中运行 `starter diff %[1]s | git apply`"}}
	ApplyRepoMissing    = Code{"apply_repo_missing", Rejected, Phrase{"%s is no longer the root of a git work tree that this user can read; restore it, or apply the edict's diff in a clone with git apply", "%s 已不再是当前用户可读的 git 工作区根目录；请恢复它，或在仓库的克隆中用 git apply 应用旨意的补丁"}}
	ApplyRepoNotShared  = Code{"apply_repo_not_shared", Rejected, Phrase{"the dashboard and the API may write only to repositories that are linked into %[2]s; link %[3]s there, or run `starter apply %[1]s`", "看板和 API 只能写入已链接到 %[2]s 的仓库；请把 %[3]s 链接到那里，或运行 `starter apply %[1]s`"}}
	ApplyTooLarge       = Code{"apply_too_large", TooLarge, Phrase{"the versions of the changed files exceed %d MiB; apply the edict's diff with git apply", "改动文件的各个版本合计超过 %d MiB；请用 git apply 应用旨意的补丁"}}
	ApplyInvalidPath    = Code{"apply_invalid_path", Rejected, Phrase{"the path %q is not allowed in a repository; nothing was changed", "仓库中不允许路径 %q；未作任何改动"}}
	ApplyConflict       = Code{"apply_conflict", Rejected, Phrase{"the changes conflict with the working tree in %s; nothing was changed. Apply them to a branch and merge it, or issue a follow-up edict", "改动与工作区在 %s 处冲突；未作任何改动。请应用到新分支后再合并，或下一道后续旨意"}}
	ApplyHeadConflict   = Code{"apply_head_conflict", Rejected, Phrase{"the changes conflict with HEAD in %s, and cannot be based on the commit at which the edict started; no branch was created. Issue a follow-up edict", "改动与 HEAD 在 %s 处冲突，且无法基于旨意开始时的提交；未创建分支。请下一道后续旨意"}}
	ApplyInseparable    = Code{"apply_inseparable", Rejected, Phrase{"the changes to %s cannot be separated from your uncommitted work that the edict started from; no branch was created. Commit that work first, or apply to the working tree", "对 %s 的改动无法与旨意开始时你尚未提交的内容分开；未创建分支。请先提交这些内容，或应用到工作区"}}
	ApplyReadFailed     = Code{"apply_read_failed", Rejected, Phrase{"cannot read %q (%s); nothing was changed", "无法读取 %q（%s）；未作任何改动"}}
	ApplyWriteFailed    = Code{"apply_write_failed", Rejected, Phrase{"cannot write %q (%s); nothing was changed", "无法写入 %q（%s）；未作任何改动"}}
	ApplyConcurrentEdit = Code{"apply_concurrent_edit", Rejected, Phrase{"another program modified %q during the apply; nothing was changed. Try again", "应用期间另一个程序修改了 %q；未作任何改动。请重试"}}
	ApplyRollbackFailed = Code{"apply_rollback_failed", Rejected, Phrase{"the apply failed and could not be fully undone (%s); the previous versions of the affected files are in %s", "应用失败，且未能完全撤销（%s）；受影响文件的原有版本在 %s"}}
	ApplyInvalidBranch  = Code{"apply_invalid_branch", Rejected, Phrase{"%q is not a valid branch name", "%q 不是有效的分支名"}}
	ApplyBranchExists   = Code{"apply_branch_exists", Rejected, Phrase{"the branch %q already exists, and is never moved; choose another name", "分支 %q 已存在，不会被移动；请换一个名称"}}
	ApplyNoIdentity     = Code{"apply_no_identity", Rejected, Phrase{"git has no identity for commits in %s; set user.name and user.email with git config", "%s 中没有配置 git 提交身份；请用 git config 设置 user.name 和 user.email"}}
	ApplyNeedsFilter    = Code{"apply_needs_filter", Rejected, Phrase{"%q has the attribute %q, whose conversion is never run; no branch was created. Apply to the working tree, and commit with git", "%q 带有属性 %q，而其转换不会被执行；未创建分支。请应用到工作区，再用 git 提交"}}
	ApplyInSubmodule    = Code{"apply_in_submodule", Rejected, Phrase{"one commit cannot hold the changes to %s, inside a submodule or nested repository; no branch was created. Apply to the working tree", "一个提交无法包含对子模块或嵌套仓库中 %s 的改动；未创建分支。请应用到工作区"}}
)

// dashboardDiff is the text of an edict's diff tab.
var dashboardDiff = map[string]Phrase{
	"tab.diff":          {"Diff", "改动"},
	"diff.empty":        {"No changes to the repository", "仓库没有改动"},
	"diff.download":     {"Download the patch", "下载补丁"},
	"apply.branch":      {"Commit to a new branch", "提交到新分支"},
	"apply.branch.name": {"Branch name", "分支名"},
	"apply.branch.hint": {"The working tree, the index and HEAD stay unchanged.", "工作区、暂存区和 HEAD 保持不变。"},
	"apply.tree":        {"Apply to the working tree", "应用到工作区"},
	"apply.tree.hint":   {"Merges with your edits. A conflict changes nothing.", "与你的修改合并；如有冲突则不作任何改动。"},
	"apply.confirm":     {"This edict is not done, so its changes may be unfinished or fail their checks. Apply it anyway?", "这道旨意尚未完成，其改动可能不完整或未通过检查。仍要应用吗？"},
}
