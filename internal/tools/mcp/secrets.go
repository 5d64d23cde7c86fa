package mcp

import (
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/support/redact"
)

// Minimum lengths. Shorter values would match ordinary words and numbers in a result.
const (
	minSecretLength   = 6
	minVariableLength = 8
)

const redactedText = "[secret]"

var secretNamePattern = regexp.MustCompile(`(?i)(key|token|secret|password|passwd|pass|auth|authorization|credentials?|cookie|signature)($|[^a-z])`)

// secretSet holds the values that were passed to a server and must be redacted from its output.
type secretSet map[string]struct{}

// addIfSecret adds value if name suggests a secret, and the credentials in value if it is a URL.
func (s secretSet) addIfSecret(name, value string) {
	if secretNamePattern.MatchString(name) {
		s.add(value)
		s.add(value[strings.LastIndex(value, " ")+1:]) // the token after a scheme such as "Bearer"
	}
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		password, _ := address.User.Password()
		s.add(password)
		for key, values := range address.Query() {
			s.addIfSecret(key, values[0])
		}
	}
}

// addVariable adds a value from the environment, unless it is an absolute path or an inherited variable such as USER.
func (s secretSet) addVariable(name, value string) {
	if len(value) >= minVariableLength && !filepath.IsAbs(value) && !slices.Contains(inheritedEnvNames, name) {
		s.add(value)
	}
	s.addIfSecret(name, value)
}

// addArgument adds the value of a flag such as --api-key, and returns the flag that the next argument belongs to.
func (s secretSet) addArgument(flag, arg string) string {
	if !strings.HasPrefix(arg, "-") {
		s.addIfSecret(flag, arg)
		return ""
	}
	flag, value, hasValue := strings.Cut(arg, "=")
	if hasValue {
		s.addIfSecret(flag, value)
		return ""
	}
	return flag
}

func (s secretSet) add(value string) {
	if len(value) >= minSecretLength {
		s[value] = struct{}{}
	}
}

func (s secretSet) redact(text string) string {
	return redact.Exact(text, redactedText, slices.Collect(maps.Keys(s)))
}
