// Package config reads the court's settings from the environment and from config.yaml in the home.
//
//	settings, err := config.Load(os.Getenv)
//
// Environment variables override the file. Only a provider is required.
package config

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// FileName is the name of the settings file in the home.
const FileName = "config.yaml"

// MaxSlots is the default and maximum number of concurrent activities of one worker. Nearly all of them only wait, for a
// provider or its limiter.
const MaxSlots = 10_000

// DefaultListen is the default address of the HTTP API.
const DefaultListen = "127.0.0.1:7891"

// The modes of the Temporal server.
const (
	Embedded = "embedded"
	External = "external"
)

// Env looks up an environment variable.
type Env func(name string) string

// Settings is the file with the environment's overrides applied.
type Settings struct {
	File
	Home        Home
	DatabaseURL string
	Slots       int
	Env         Env
	// Validate, if set, applies the rules of other packages before a version of the file counts as valid.
	Validate func(*Settings) error
	// FileError is the reason why config.yaml was not used, in settings that come from a fallback.
	FileError error

	usesFallback bool
}

// Load reads and checks the settings, and prepares the home.
func Load(env Env) (*Settings, error) {
	empty, err := prepareHome(env)
	if err != nil {
		return nil, err
	}
	return empty.Reload()
}

// prepareHome returns settings that have only the home and the environment.
func prepareHome(env Env) (*Settings, error) {
	home, err := findHome(env)
	if err != nil {
		return nil, err
	}
	if err := home.Prepare(); err != nil {
		return nil, err
	}
	return &Settings{Home: home, Env: env}, nil
}

// Reload returns the current settings, so that an edit needs no restart.
func (s *Settings) Reload() (*Settings, error) {
	if s.usesFallback {
		return s.loadLastValid()
	}
	return s.loadCurrent()
}

func (s *Settings) loadCurrent() (*Settings, error) {
	file, err := readFile(s.Home.Path(FileName))
	if err != nil {
		return nil, err
	}
	return s.applyEnvironment(file)
}

func (s *Settings) applyEnvironment(file File) (_ *Settings, err error) {
	next := &Settings{File: file, Home: s.Home, Env: s.Env, Validate: s.Validate, DatabaseURL: s.getEnv("SANSHENG_DATABASE_URL")}
	next.Model = cmp.Or(s.getEnv("SANSHENG_MODEL"), file.Model)
	next.Listen = cmp.Or(s.getEnv("SANSHENG_LISTEN"), file.Listen, DefaultListen)
	next.Temporal = strings.ToLower(cmp.Or(s.getEnv("SANSHENG_TEMPORAL"), file.Temporal, Embedded))
	slots := cmp.Or(s.getEnv("SANSHENG_SLOTS"), strconv.Itoa(MaxSlots))
	next.Slots, err = strconv.Atoi(slots)
	if err != nil || next.Slots < 1 || next.Slots > MaxSlots {
		return nil, i18n.BadSlots.Invalid(slots, MaxSlots)
	}
	return next, cmp.Or(
		checkListenAddress("SANSHENG_LISTEN", next.Listen),
		checkChoice("SANSHENG_TEMPORAL", next.Temporal, Embedded, External),
		checkBaseURL("OPENAI_BASE_URL", s.getEnv("OPENAI_BASE_URL")),
	)
}

// Route returns the default provider and model that this process was explicitly given.
func (s *Settings) Route() edict.Route {
	return edict.Route{BaseURL: normalizeBaseURL(s.getEnv("OPENAI_BASE_URL")), Model: s.getEnv("SANSHENG_MODEL")}
}

// IsFleet reports whether the court may have workers with other homes.
func (s *Settings) IsFleet() bool { return s.DatabaseURL != "" && s.Temporal == External }

// IsRelaxedSync reports whether the user has chosen speed over durability in a power failure.
func (s *Settings) IsRelaxedSync() bool { return strings.EqualFold(s.Sync, "normal") }

func (s *Settings) getEnv(name string) string { return strings.TrimSpace(s.Env(name)) }

// GetLanguage returns the language that SANSHENG_LANG or a Chinese locale selects. Otherwise it returns "", and each edict
// is displayed in its own language.
func GetLanguage(env Env) i18n.Lang {
	explicit := strings.ToLower(env("SANSHENG_LANG"))
	locale := strings.ToLower(cmp.Or(explicit, env("LC_ALL"), env("LC_MESSAGES"), env("LANG")))
	switch {
	case strings.HasPrefix(locale, "zh"):
		return i18n.Chinese
	case explicit != "":
		return i18n.English
	}
	return ""
}

func findHome(env Env) (Home, error) {
	dir := cmp.Or(env("SANSHENG_HOME"), "~/.sansheng")
	if rest, found := strings.CutPrefix(dir, "~/"); found {
		userHome, err := os.UserHomeDir()
		if err != nil {
			return "", i18n.HomeUnusable.Invalid(dir, err)
		}
		dir = filepath.Join(userHome, rest)
	}
	dir, err := filepath.Abs(dir)
	return Home(dir), err
}

func checkListenAddress(name, address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil && address != "" {
		return i18n.BadListen.Invalid(name, address)
	}
	return nil
}

// checkChoice accepts an empty value, and ignores case.
func checkChoice(name, value string, choices ...string) error {
	if value != "" && !slices.Contains(choices, strings.ToLower(value)) {
		return i18n.BadChoice.Invalid(name, value, i18n.JoinList(i18n.English, choices))
	}
	return nil
}
