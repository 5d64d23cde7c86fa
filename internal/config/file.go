package config

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// File is config.yaml.
type File struct {
	Model     string                  `yaml:"model"`
	Listen    string                  `yaml:"listen"`
	Temporal  string                  `yaml:"temporal"`
	Sync      string                  `yaml:"sync"`
	Providers map[string]Provider     `yaml:"providers"`
	Agents    map[edict.AgentID]Agent `yaml:"agents"`
	Executors map[string]Executor     `yaml:"executors"`
	Budget    Budgets                 `yaml:"budget"`
	// Prices are by model, or by provider/model where providers differ.
	Prices  map[string]edict.Price `yaml:"prices"`
	Sandbox struct {
		Toolchains []string      `yaml:"toolchains"`
		Timeout    time.Duration `yaml:"timeout"`
	} `yaml:"sandbox"`
	Packages Packages `yaml:"packages"`
	Fetch    struct {
		AllowHosts []string `yaml:"allow_hosts"`
	} `yaml:"fetch"`
	// PreapprovedMCPTools names the MCP tools that may modify data without the user's approval.
	PreapprovedMCPTools []string `yaml:"mcp_allow"`

	Messaging `yaml:",inline"`
	Briefing  Briefing `yaml:"brief"`

	path   string
	source []byte
}

// DecodeText converts a user's text file to UTF-8. It honours a byte order mark, and otherwise rejects invalid UTF-8.
func DecodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return nil, i18n.TextNotUTF8.Invalid()
	}
	return text, nil
}

// ReadText reads a text file that the user has saved. A missing file is empty.
func ReadText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		data, err = DecodeText(data)
	}
	if err != nil {
		return nil, i18n.BadSettings.Invalid(path, err)
	}
	return data, nil
}

// lastParsed avoids parsing the same bytes again before every model call. Its maps must not be modified.
var lastParsed atomic.Pointer[File]

func readFile(path string) (File, error) {
	source, err := ReadText(path)
	if err != nil {
		return File{}, err
	}
	if last := lastParsed.Load(); last != nil && last.path == path && bytes.Equal(last.source, source) {
		return *last, nil
	}
	file, err := parseFile(path, source)
	if err == nil {
		lastParsed.Store(&file)
	}
	return file, err
}

// Check validates data as the content of home's config.yaml.
func Check(home Home, data []byte) error {
	source, err := DecodeText(data)
	if err == nil {
		_, err = parseFile(home.Path(FileName), source)
	}
	return err
}

func parseFile(path string, source []byte) (File, error) {
	var file File
	err := yaml.UnmarshalWithOptions(source, &file, yaml.Strict())
	// Only the message is shown: the library's own report quotes the surrounding lines, which may contain a secret.
	if yamlErr, ok := errors.AsType[yaml.Error](err); ok && yamlErr.GetToken() != nil {
		return File{}, i18n.BadSetting.Invalid(path, yamlErr.GetToken().Position.Line, yamlErr.GetMessage())
	}
	if err != nil {
		return File{}, i18n.BadSettings.Invalid(path, yaml.FormatError(err, false, false))
	}
	file.path, file.source = path, source
	return file, file.check()
}

func (f *File) check() error {
	errs := []error{
		f.LocateError(checkListenAddress("listen", f.Listen), "listen"),
		f.LocateError(checkChoice("temporal", f.Temporal, Embedded, External), "temporal"),
		f.LocateError(checkChoice("sync", f.Sync, "full", "normal"), "sync"),
		f.checkNonNegative(f.Sandbox.Timeout.Seconds(), "sandbox", "timeout"),
		f.checkNonNegative(float64(f.Packages.CacheMiB), "packages", "cache_mib"),
	}
	for _, name := range slices.Sorted(maps.Keys(f.Providers)) {
		errs = append(errs, f.checkProvider(name))
	}
	for _, id := range slices.Sorted(maps.Keys(f.Agents)) {
		errs = append(errs, f.checkAgent(id))
	}
	return cmp.Or(append(errs, f.checkExecutors(), f.checkBudgets(), f.checkMessaging(), f.checkBriefing())...)
}

// checkNonNegative checks the number at the path keys. Zero means unset.
func (f *File) checkNonNegative(value float64, keys ...string) error {
	if value >= 0 {
		return nil
	}
	return f.LocateError(i18n.NotPositive.Invalid(keys[len(keys)-1]), keys...)
}

// LocateError annotates settingErr with the line of the setting at the path keys. It returns nil if settingErr is nil.
func (f *File) LocateError(settingErr error, keys ...string) error {
	if settingErr == nil {
		return nil
	}
	path := (&yaml.PathBuilder{}).Root()
	for _, key := range keys {
		path = path.Child(key)
	}
	if tree, err := parser.ParseBytes(f.source, 0); err == nil {
		if node, err := path.Build().FilterFile(tree); err == nil && node != nil {
			return i18n.BadSetting.Invalid(f.path, node.GetToken().Position.Line, settingErr)
		}
	}
	return i18n.BadSettings.Invalid(f.path, settingErr)
}
