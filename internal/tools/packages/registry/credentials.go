package registry

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/jdx/go-netrc"
)

// credential is an Authorization header for the origin of scope.
type credential struct {
	scope         url.URL
	authorization string
}

// formatAddress returns the host and port of target, with the scheme's default port if target has none.
func formatAddress(target *url.URL) string {
	defaultPort := "80"
	if target.Scheme == "https" {
		defaultPort = "443"
	}
	return net.JoinHostPort(strings.ToLower(target.Hostname()), cmp.Or(target.Port(), defaultPort))
}

// findAuthorization selects among the credentials for target's origin: the one with the longest matching path, or else the first.
// A registry's files are often outside its index's path.
func findAuthorization(credentials []credential, target *url.URL) string {
	authorization, bestLength := "", -1
	for _, candidate := range credentials {
		if candidate.scope.Scheme != target.Scheme || formatAddress(&candidate.scope) != formatAddress(target) {
			continue
		}
		length := 0
		if strings.HasPrefix(target.Path, candidate.scope.Path) {
			length = len(candidate.scope.Path)
		}
		if length > bestLength {
			authorization, bestLength = candidate.authorization, length
		}
	}
	return authorization
}

func (s *settings) addCredential(scope *url.URL, authorization string) {
	s.credentials = append(s.credentials, credential{scope: *scope, authorization: authorization})
	scheme, token, _ := strings.Cut(authorization, " ")
	s.secrets = append(s.secrets, cmp.Or(token, scheme))
	if decoded, err := base64.StdEncoding.DecodeString(token); scheme == "Basic" && err == nil {
		username, password, _ := strings.Cut(string(decoded), ":")
		s.encodeBasicAuth(url.UserPassword(username, password))
	}
}

// encodeBasicAuth returns the Authorization header for user, and adds each form of user to s.secrets.
func (s *settings) encodeBasicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	pair := user.Username() + ":" + password
	encoded := base64.StdEncoding.EncodeToString([]byte(pair))
	// A username without a password is a token.
	s.secrets = append(s.secrets, cmp.Or(password, user.Username()), encoded, pair+"@", user.String()+"@")
	return "Basic " + encoded
}

// addNetrcCredentials adds the netrc entries for the hosts of registries. It ignores the default entry and other hosts, so a
// registry's link cannot make the gateway use an unrelated account.
func (s *settings) addNetrcCredentials(registries []*url.URL) error {
	path := cmp.Or(s.env("NETRC"), selectExistingPath(joinPath(s.home, ".netrc"), joinPath(s.home, "_netrc")))
	data, err := readOptionalFile(path)
	if err != nil {
		return err
	}
	// The parser panics if the last token is "machine".
	file, err := netrc.ParseString(string(data) + "\ndefault\n")
	if err != nil {
		return fmt.Errorf("%s is not a valid netrc file", path)
	}
	for _, registry := range registries {
		machine := cmp.Or(file.Machine(registry.Host), file.Machine(registry.Hostname()))
		if machine != nil && !machine.IsDefault && findAuthorization(s.credentials, registry) == "" {
			user := url.UserPassword(strings.Trim(machine.Get("login"), `"`), strings.Trim(machine.Get("password"), `"`))
			s.addCredential(registry, s.encodeBasicAuth(user))
		}
	}
	return nil
}
