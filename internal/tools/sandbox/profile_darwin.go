package sandbox

import (
	"fmt"
	"maps"
	"slices"
)

// baseProfile denies everything that it does not list: the keychain, the pasteboard, other apps, all sockets.
const baseProfile = `(version 1)
(deny default)
(allow process-fork process-exec ipc-posix-sem)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom")
  (subpath "/System/Library") (subpath "/System/Cryptexes") (subpath "/System/Volumes/Preboot/Cryptexes")
  (subpath "/Library/Apple") (subpath "/Library/Developer/CommandLineTools") (subpath "/Applications/Xcode.app")
  (subpath "/Library/Frameworks") (subpath "/Library/Java") (subpath "/private/var/select") (subpath "/private/var/db/timezone"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
`

// buildProfile returns the arguments of sandbox-exec. Paths are passed as parameters, so no path is parsed as a rule.
func (j *job) buildProfile(proxyPort string) (args []string) {
	rules := map[string]string{}
	for _, dir := range j.host.visiblePaths {
		rules[dir] = "allow file-read*"
	}
	for _, secret := range append(listMountedCredentials(j.Mounts), j.host.secretPaths...) {
		rules[secret] = "deny file-read*"
	}
	for _, m := range j.Mounts {
		rules[m.Host] = "allow file-read*"
	}
	for _, dir := range []string{j.Dir, j.home, j.tmp} {
		rules[dir] = "allow file-read* file-write*"
	}
	if j.goCache != "" {
		rules[j.goCache] = "allow file-read* file-write*"
	}
	text := baseProfile
	// The last rule that matches decides, so outer paths come first.
	for i, path := range slices.Sorted(maps.Keys(rules)) {
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, path))
		text += fmt.Sprintf("(%s (subpath (param \"P%d\")))\n", rules[path], i)
	}
	text += "(allow file-read-metadata)\n" // otherwise no path below the home directory could be resolved
	if proxyPort != "" {
		text += fmt.Sprintf("(allow network-outbound (remote ip \"localhost:%s\"))\n", proxyPort)
		text += "(allow mach-lookup (global-name \"com.apple.trustd.agent\"))\n"
	}
	return append(args, "-p", text)
}
