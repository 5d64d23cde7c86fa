package i18n

// Reasons why commands cannot run on a machine, and their fixes.
var (
	SandboxStartFailed   = Code{"sandbox_start_failed", Rejected, Phrase{"commands cannot run, because the sandbox does not start here (%s); %s", "沙箱无法在本机启动（%s），因此不能运行命令；%s"}}
	SandboxUnsupportedOS = Code{"sandbox_unsupported_os", Rejected, Phrase{"commands cannot run, because there is no sandbox for %s; run the court on Linux (x86-64 or ARM64; WSL 2 counts) or macOS", "%s 上没有可用的沙箱，因此不能运行命令；请在 Linux（x86-64 或 ARM64，含 WSL 2）或 macOS 上开朝"}}
	SandboxOldKernel     = Code{"sandbox_old_kernel", Rejected, Phrase{"it needs Linux 5.14 or later, and this is %s", "需要 Linux 5.14 或更高版本，当前为 %s"}}
	SandboxAppArmor      = Code{"sandbox_app_armor", Rejected, Phrase{"AppArmor restricts user namespaces: give this program a profile that allows them (see docs/reference/sandbox.md), or run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0", "AppArmor 限制了用户命名空间：请为本程序添加放行的配置（见 docs/reference/sandbox.md），或运行：sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"}}
	SandboxSysctl        = Code{"sandbox_sysctl", Rejected, Phrase{"user namespaces are turned off; turn them on with: sudo sysctl %s", "用户命名空间已关闭；可用此命令开启：sudo sysctl %s"}}
	SandboxContainer     = Code{"sandbox_container", Rejected, Phrase{"start the container with: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined", "启动容器时请加上：--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"}}
	SandboxNamespace     = Code{"sandbox_namespace", Rejected, Phrase{"run the court where it may create user namespaces, outside any other sandbox (see docs/reference/sandbox.md)", "请在允许创建用户命名空间、且不处于其他沙箱内的环境中开朝（见 docs/reference/sandbox.md）"}}
	SandboxSeatbelt      = Code{"sandbox_seatbelt", Rejected, Phrase{"it needs /usr/bin/sandbox-exec, and the court must not itself be in a sandbox", "需要 /usr/bin/sandbox-exec，且朝廷自身不能处于沙箱之中"}}
)

// Errors in a sandbox's mounts or command.
var (
	SandboxBadToolchain  = Code{"sandbox_bad_toolchain", Rejected, Phrase{"toolchain %q must be the full path of a directory that exists", "工具链 %q 须为已存在目录的完整路径"}}
	SandboxMountTooBroad = Code{"sandbox_mount_too_broad", Rejected, Phrase{"commands may not access %s, which contains private files; name the directory of the tool itself", "%s 含有私人文件，不能对命令开放；请指定工具自身所在的目录"}}
	SandboxBadMount      = Code{"sandbox_bad_mount", Rejected, Phrase{"cannot mount %s for the command: %s", "无法向命令提供 %s：%s"}}
	SandboxBadScript     = Code{"sandbox_bad_script", Rejected, Phrase{"a command must be text of at most %d bytes with no NUL in it; put longer work in a file and run that", "命令须为不含 NUL 且不超过 %d 字节的文本；更长的内容请写入文件后再运行"}}
	SandboxNotStarted    = Code{"sandbox_not_started", Rejected, Phrase{"the command could not be started: %s", "命令未能启动：%s"}}
)

// Results of probing the sandbox with the mounts of an edict's repository.
var (
	SandboxUnavailable       = Phrase{"this court cannot run commands, so the repository's tests will not run: %s", "本朝廷无法运行命令，仓库的测试将不会运行：%s"}
	SandboxMountsFailed      = Phrase{"the sandbox does not start with the dependencies of %s (%s); reinstall or remove the dependency directory that uses this path, then resume", "挂载 %s 的依赖后沙箱无法启动（%s）；请重新安装或删除用到该路径的依赖目录，然后 resume"}
	SandboxInterpreterFailed = Phrase{"the interpreter of the Python environment %s does not run in the sandbox (%s); delete the environment or create it again with an installed Python, then resume. If it runs outside the sandbox, add the directories that it needs to sandbox.toolchains and restart the court", "Python 环境 %s 的解释器无法在沙箱中运行（%s）；请删除该环境，或用已安装的 Python 重新创建，然后 resume。若它在沙箱外可以运行，请把所需目录加入 sandbox.toolchains 并重新开朝"}
)
