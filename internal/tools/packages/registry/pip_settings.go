package registry

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"gopkg.in/ini.v1"
)

// listPipFiles returns pip's configuration files, lowest precedence first.
func listPipFiles(config *settings) []string {
	explicit := config.env("PIP_CONFIG_FILE")
	if explicit == os.DevNull {
		return nil
	}
	name := "pip.conf"
	var global []string
	user := []string{joinPath(config.home, ".pip"), joinPath(config.getConfigDirectory(), "pip")}
	switch runtime.GOOS {
	case "windows":
		name = "pip.ini"
		global = []string{joinPath(config.env("PROGRAMDATA"), "pip")}
		user[0] = joinPath(config.home, "pip")
	case "darwin":
		global = []string{"/Library/Application Support/pip"}
		user[1] = selectExistingPath(user[1], joinPath(config.home, ".config", "pip"))
	default:
		for _, directory := range filepath.SplitList(cmp.Or(config.env("XDG_CONFIG_DIRS"), "/etc/xdg")) {
			global = append(global, joinPath(directory, "pip"))
		}
		global = append(global, "/etc")
	}
	if _, err := os.Stat(explicit); err == nil {
		user = nil
	}
	var files []string
	for _, directory := range slices.Concat(global, user, []string{cmp.Or(config.env("VIRTUAL_ENV"), config.env("CONDA_PREFIX"))}) {
		files = append(files, joinPath(directory, name))
	}
	return append(files, explicit)
}

// readPipOptions returns a lookup of an option: its variable, or else [install] in any file, or else [global].
func readPipOptions(config *settings) (func(name string) setting, error) {
	options := map[string]setting{}
	for _, path := range listPipFiles(config) {
		file, err := readINI(path, ini.LoadOptions{InsensitiveKeys: true, IgnoreInlineComment: true, AllowPythonMultilineValues: true})
		if err != nil {
			return nil, err
		}
		for _, section := range file.Sections() {
			for _, key := range section.Keys() {
				name := strings.TrimPrefix(strings.ReplaceAll(key.Name(), "_", "-"), "--")
				options[section.Name()+"."+name] = setting{value: removeCommentLines(key.Value()), source: name + " in " + path}
			}
		}
	}
	return func(name string) setting {
		variable := config.getVariable("PIP_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")))
		for _, option := range []setting{variable, options["install."+name], options["global."+name]} {
			if option.value != "" {
				return option
			}
		}
		return setting{}
	}, nil
}

// removeCommentLines removes the comments that the INI parser leaves in a multiline value.
func removeCommentLines(value string) string {
	lines := slices.DeleteFunc(strings.Split(value, "\n"), func(line string) bool {
		return strings.IndexAny(strings.TrimSpace(line), "#;") == 0
	})
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func loadPipProtocol(config *settings, client *client) (*pipProtocol, error) {
	getOption, err := readPipOptions(config)
	if err != nil {
		return nil, err
	}
	if noIndex := getOption("no-index"); slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(noIndex.value)) {
		return nil, fmt.Errorf("%s disables every package index", noIndex.source)
	}
	uvIndex := config.getVariable("UV_DEFAULT_INDEX", "UV_INDEX_URL")
	if name, address, ok := strings.Cut(uvIndex.value, "="); ok && !strings.Contains(name, ":") {
		uvIndex.value = address
	}
	addresses := []setting{cmp.Or(getOption("index-url"), uvIndex, setting{value: "https://pypi.org/simple"})}
	extra := getOption("extra-index-url")
	for address := range strings.FieldsSeq(extra.value) {
		addresses = append(addresses, setting{value: address, source: extra.source})
	}
	pip := &pipProtocol{client: client}
	for _, address := range addresses {
		index, err := config.addRegistry(address)
		if err != nil {
			return nil, err
		}
		pip.indexes = append(pip.indexes, index)
	}
	config.proxy = getOption("proxy")
	config.extraRoots = config.expandHome(getOption("cert"))
	config.trustedHosts = strings.Fields(getOption("trusted-host").value)
	if certificate := getOption("client-cert"); certificate.value != "" {
		if err := config.addClientCertificate(certificate, certificate); err != nil {
			return nil, err
		}
	}
	return pip, config.addNetrcCredentials(pip.indexes)
}
