package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"sansheng/internal/i18n"
)

func checkPlatform() error {
	if _, known := auditArchitectures[runtime.GOARCH]; !known {
		return i18n.SandboxUnsupportedOS.Err("linux/" + runtime.GOARCH)
	}
	return nil
}

func diagnoseHost() error { return diagnose(os.DirFS("/")) }

// diagnose returns the most likely reason that a sandbox cannot be created on the host whose file system is root.
func diagnose(root fs.FS) error {
	readSysctl := func(name string) string {
		value, _ := fs.ReadFile(root, "proc/sys/"+name) // most kernels lack some of these sysctls
		return strings.TrimSpace(string(value))
	}
	fileExists := func(name string) bool {
		_, err := fs.Stat(root, name)
		return err == nil
	}
	var major, minor int
	release := readSysctl("kernel/osrelease")
	_, parseErr := fmt.Sscanf(release, "%d.%d", &major, &minor)
	switch {
	case parseErr == nil && (major < 5 || major == 5 && minor < 14):
		return i18n.SandboxOldKernel.Err(release)
	case fileExists(".dockerenv") || fileExists("run/.containerenv"):
		return i18n.SandboxContainer.Err()
	case readSysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return i18n.SandboxAppArmor.Err()
	case readSysctl("kernel/unprivileged_userns_clone") == "0":
		return i18n.SandboxSysctl.Err("kernel.unprivileged_userns_clone=1")
	case readSysctl("user/max_user_namespaces") == "0":
		return i18n.SandboxSysctl.Err("user.max_user_namespaces=10000")
	}
	return i18n.SandboxNamespace.Err()
}
