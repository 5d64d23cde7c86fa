package registry

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"gopkg.in/ini.v1"
)

// setting is a configured value. An error message has its source, because the value can be a secret.
type setting struct{ value, source string }

// settings collects the connection settings that an ecosystem's loader finds.
type settings struct {
	env  func(string) string
	home string

	credentials []credential
	// secrets has every form of the credentials, for redaction.
	secrets []string
	proxy   setting
	noProxy string
	// extraRoots is the path of CA certificates that are added to the system's. exclusiveRoots replaces the system's.
	extraRoots, exclusiveRoots setting
	clientCertificates         []tls.Certificate
	// trustedHosts has the hosts, with optional ports, whose certificates are not verified.
	trustedHosts      []string
	skipsVerification bool
}

func newSettings(env func(string) string) *settings {
	if runtime.GOOS == "windows" {
		return &settings{env: env, home: env("USERPROFILE")}
	}
	return &settings{env: env, home: env("HOME")}
}

// getVariable returns the first environment variable in names that is not empty.
func (s *settings) getVariable(names ...string) setting {
	for _, name := range names {
		if value := s.env(name); value != "" {
			return setting{value: value, source: name}
		}
	}
	return setting{}
}

// joinPath returns "" if directory is empty, so an unset variable never selects a file in the working directory.
func joinPath(directory string, elements ...string) string {
	if directory == "" {
		return ""
	}
	return filepath.Join(directory, filepath.Join(elements...))
}

func (s *settings) expandHome(path setting) setting {
	if rest, ok := strings.CutPrefix(path.value, "~/"); ok {
		path.value = joinPath(s.home, rest)
	}
	return path
}

// getConfigDirectory is [os.UserConfigDir] for s.env.
func (s *settings) getConfigDirectory() string {
	switch runtime.GOOS {
	case "windows":
		return s.env("APPDATA")
	case "darwin":
		return joinPath(s.home, "Library", "Application Support")
	default:
		return cmp.Or(s.env("XDG_CONFIG_HOME"), joinPath(s.home, ".config"))
	}
}

// addRegistry parses a registry's URL, and moves its userinfo to s.credentials. The returned URL's path ends with a slash.
func (s *settings) addRegistry(address setting) (*url.URL, error) {
	registry, err := parseRegistry(address)
	if err != nil {
		return nil, err
	}
	if registry.User != nil {
		s.addCredential(registry, s.encodeBasicAuth(registry.User))
		registry.User = nil
	}
	return registry, nil
}

func parseRegistry(address setting) (*url.URL, error) {
	registry := resolveLink(&url.URL{}, strings.TrimRight(strings.TrimSpace(address.value), "/")+"/")
	// An unescaped "/", "?" or "#" in a password moves the rest of the userinfo out of the URL's authority.
	if registry == nil || registry.RawQuery != "" || registry.Fragment != "" || registry.User == nil && hasMisplacedUserinfo(registry.Path) {
		return nil, fmt.Errorf("%s is not an http or https URL without a query; percent-encode special characters in a password", address.source)
	}
	return registry, nil
}

// hasMisplacedUserinfo reports whether the first segment of path has the form "password@host.domain:port/". A feed view, as in
// "/feed@Release/", does not.
func hasMisplacedUserinfo(path string) bool {
	segment, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	_, host, _ := strings.Cut(segment, "@")
	return strings.ContainsAny(host, ".:")
}

func (s *settings) addClientCertificate(certificate, key setting) error {
	pair, err := tls.LoadX509KeyPair(s.expandHome(certificate).value, s.expandHome(key).value)
	if err != nil {
		return fmt.Errorf("load the client certificate in %s: %w", certificate.source, err)
	}
	s.clientCertificates = append(s.clientCertificates, pair)
	return nil
}

// readOptionalFile returns nil if path is empty or does not exist.
func readOptionalFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if path == "" || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return data, err
}

// selectExistingPath returns preferred if that file exists, and otherwise fallback.
func selectExistingPath(preferred, fallback string) string {
	if _, err := os.Stat(preferred); err == nil {
		return preferred
	}
	return fallback
}

// readINI treats a missing file as empty.
func readINI(path string, options ini.LoadOptions) (*ini.File, error) {
	data, err := readOptionalFile(path)
	if err != nil {
		return nil, err
	}
	options.IgnoreContinuation = true
	file, err := ini.LoadSources(options, data)
	if err != nil {
		// The parser's message quotes the line, which can have a secret.
		return nil, fmt.Errorf("%s is not a valid INI file", path)
	}
	return file, nil
}
