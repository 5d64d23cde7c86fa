package i18n

// Failures and warnings of package installation.
var (
	PackagesNotInstalled    = Code{"packages_not_installed", Rejected, Phrase{"cannot install the %s packages %s: %s", "无法安装 %s 软件包 %s：%s"}}
	PackagesManifestFailed  = Code{"packages_manifest_failed", Rejected, Phrase{"cannot install the dependencies in %s: %s", "无法安装 %s 中的依赖：%s"}}
	PackagesRegistryAnswer  = Code{"packages_registry_answer", Rejected, Phrase{"the registry's answer for %s (%s) was: %s\n%s", "软件源对 %s（%s）的答复是：%s\n%s"}}
	PackagesManagerFailed   = Code{"packages_manager_failed", Rejected, Phrase{"the package manager exited with status %d:\n%s", "包管理器以状态 %d 退出：\n%s"}}
	PackagesManagerMissing  = Code{"packages_manager_missing", Rejected, Phrase{"%s is not installed or does not run in the sandbox (%s); install it on the court's PATH and restart the court", "%s 未安装，或无法在沙箱中运行（%s）；请将其安装到朝廷的 PATH 中并重新开朝"}}
	PackagesCacheExceeded   = Code{"packages_cache_exceeded", TooLarge, Phrase{"the installation has %d bytes, and the package cache is limited to %d bytes", "本次安装共 %d 字节，而软件包缓存的上限为 %d 字节"}}
	PackagesManifestSize    = Code{"packages_manifest_size", TooLarge, Phrase{"the repository's dependencies are not installed, because its manifests have %d bytes and the limit is %d", "仓库的依赖清单共 %d 字节，超过上限 %d，因此未安装其依赖"}}
	PackagesTooManyProjects = Code{"packages_too_many_projects", TooLarge, Phrase{"the repository has %d %s projects; only the dependencies of the first %d are installed", "仓库有 %d 个 %s 项目；只安装了前 %d 个的依赖"}}
	PackagesSkipped         = Code{"packages_skipped", Rejected, Phrase{"these dependencies in %s are not installed, because they do not come from a registry or a selected manifest: %s", "%s 中的以下依赖并非来自软件源或已选中的依赖清单，因此未安装：%s"}}
)
