package prompt

import (
	"fmt"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"

	"sansheng/internal/i18n"
)

// maxEnvironmentListBytes limits each list of an Environment.
const maxEnvironmentListBytes = 600

// Environment is what a command in the sandbox finds installed. Each item is a name and a version.
type Environment struct {
	Languages, Servers, PythonPackages, NodePackages []string
	// CanInstall is set if the court installs packages. Packages are those that it has installed or will install anyway, and
	// Manifests the repository's files from which it installs.
	CanInstall bool
	Packages   edict.Packages
	Manifests  []string
}

var (
	languagesFormat       = i18n.NewPhrase("Languages: %s.", "语言：%s。")
	serversFormat         = i18n.NewPhrase("Servers (none is running, so a check must start its own): %s.", "服务端程序（均未运行，检查命令须自行启动）：%s。")
	pythonPackagesFormat  = i18n.NewPhrase("Among python3's packages: %s.", "python3 已有的包包括：%s。")
	nodePackagesFormat    = i18n.NewPhrase("Among the packages in node_modules: %s.", "node_modules 中已有的包包括：%s。")
	courtPackagesFormat   = i18n.NewPhrase("The court has installed these packages, read-only; create no environment of your own: %s.", "朝廷已安装以下依赖包（只读），无须另建环境：%s。")
	manifestsFormat       = i18n.NewPhrase("The court installs the dependencies that these files list now, and not later additions: %s.", "朝廷会安装这些文件目前列出的依赖，此后新增的不会：%s。")
	packageRequestHeading = i18n.NewPhrase("The request to review", "待审请求")
	packageRequestFormat  = i18n.NewPhrase(
		"Step %s asks for these packages: %s. The plan is already approved, so judge only this addition, in the same form. Approve packages that serve the edict, are well known and are spelled right. The step's reason:",
		"步骤 %s 请求添加以下依赖包：%s。方案已获批准，只需按同样的格式审核这项添加。对旨意有用、知名且拼写无误的包可予批准。该步给出的理由：")
)

func (b *builder) addCommandEnvironment() {
	roster := b.LoadRoster()
	if !roster.CanRunCommands {
		return
	}
	var lines []string
	addList := func(format i18n.Phrase, items []string) {
		if len(items) > 0 {
			lines = append(lines, b.Localize(format, joinWithinLimit(items, ", ", maxEnvironmentListBytes)))
		}
	}
	var environment Environment
	if !b.isFastTrackDraft() {
		environment = b.getEnvironment(b.ctx, b.Request.Repo)
	}
	addList(languagesFormat, environment.Languages)
	addList(pythonPackagesFormat, environment.PythonPackages)
	addList(nodePackagesFormat, environment.NodePackages)
	addList(serversFormat, environment.Servers)
	addList(manifestsFormat, environment.Manifests)
	network := noInstallationText
	if environment.CanInstall {
		network = noNetworkText
		if environment.Packages.Count() > 0 {
			lines = append(lines, b.Localize(courtPackagesFormat, environment.Packages.String()))
		}
	}
	if b.Request.AllowNet {
		network = publicNetworkText
	}
	lines = append(lines, b.Localize(installedProgramsFormat, roster.Programs), b.Localize(network))
	b.addSection(commandsHeading, strings.Join(lines, "\n"))
}

// FormatPackageRequest returns the section that ends the prompt of the review of step's request.
func FormatPackageRequest(snap *snapshot.Snapshot, step edict.StepID, request tools.PackageRequest) string {
	const maxReasonBytes = 2 << 10
	reason := Fence("reason", textutil.Truncate(request.Reason, maxReasonBytes))
	return fmt.Sprintf("\n\n# %s\n%s\n%s", snap.Localize(packageRequestHeading), snap.Localize(packageRequestFormat, step, request.Packages.String()), reason)
}
