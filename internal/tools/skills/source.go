package skills

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/i18n"
)

// sourceKind determines how a source is fetched.
type sourceKind int

const (
	sourceLocal sourceKind = iota
	sourceDownload
	sourceRepository
	// sourceUnknown is a URL that may be a download or a repository.
	sourceUnknown
)

// source is a parsed source argument.
type source struct {
	kind sourceKind
	// redactedSource is the source without credentials. Only this form is stored or printed.
	redactedSource string
	// address is the location to fetch, and authenticatedAddress the same with the credentials.
	address, authenticatedAddress string
	secrets                       []string
	ref, dir                      string
	// refAndDir is the rest of a GitHub URL. Splitting it requires the repository's list of refs.
	refAndDir string
}

var (
	scpAddressPattern = regexp.MustCompile(`^\w[\w.-]*@\w[\w.-]*:[^:]`)
	secretNamePattern = regexp.MustCompile(`(?i)token|key|secret|sig|auth|cred|pass|jwt|session|^code$|^x-(amz|goog|oss)-`)
)

func parseSource(input string) (source, error) {
	input = strings.TrimSpace(input)
	if _, err := os.Stat(input); err == nil && !isBareRepository(input) {
		fullPath, err := filepath.Abs(input)
		return source{kind: sourceLocal, redactedSource: fullPath, address: fullPath}, err
	}
	address, fragment, _ := strings.Cut(input, "#")
	s := source{kind: sourceRepository, address: address, authenticatedAddress: address, redactedSource: address}
	var err error
	switch _, statErr := os.Stat(address); {
	case statErr == nil:
		s.address, err = filepath.Abs(address)
		s.authenticatedAddress, s.redactedSource = s.address, s.address
	case !scpAddressPattern.MatchString(address):
		err = s.parseURL(address)
	}
	// In the URL of a GitHub page or a download, the fragment is only an anchor, not REF:DIRECTORY.
	if fragment != "" && s.kind != sourceDownload && s.refAndDir == "" {
		s.kind, s.redactedSource = sourceRepository, s.redactedSource+"#"+fragment
		s.ref, s.dir, _ = strings.Cut(fragment, ":")
	}
	return s, err
}

func isBareRepository(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, "objects"))
	return err == nil && info.IsDir() && exists(filepath.Join(dir, "HEAD"))
}

func (s *source) parseURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"https", "http", "ssh", "git", "file"}, u.Scheme) || u.Host == "" && u.Scheme != "file" {
		return i18n.SkillBadSource.Invalid() // the error omits address, because any part of it may be secret
	}
	user, query := u.User, u.RawQuery
	s.stripCredentials(u)
	s.redactedSource = u.String()
	if strings.HasPrefix(u.Scheme, "http") {
		s.kind = s.classify(u, query)
	}
	if s.kind == sourceRepository {
		u.RawQuery, query = "", ""
	}
	s.address = u.String()
	u.User, u.RawQuery = user, query
	s.authenticatedAddress = u.String()
	return nil
}

func (s *source) stripCredentials(u *url.URL) {
	password, _ := u.User.Password()
	switch {
	case u.User == nil:
	case u.Scheme == "ssh":
		u.User, s.secrets = url.User(u.User.Username()), []string{password}
	default:
		u.User, s.secrets = nil, []string{u.User.String(), cmp.Or(password, u.User.Username())}
	}
	query := u.Query()
	for key := range query {
		if secretNamePattern.MatchString(key) {
			s.secrets = append(s.secrets, query.Get(key))
			query.Del(key)
		}
	}
	u.RawQuery = query.Encode()
}

// classify also rewrites a GitHub URL to its repository's, so that a skill's other files are fetched too.
func (s *source) classify(u *url.URL, query string) sourceKind {
	extension := strings.ToLower(path.Ext(u.Path))
	isFile := slices.Contains([]string{".md", ".zip", ".skill"}, extension)
	parts := strings.Split(strings.Trim(u.Path, "/"), "/")
	host := strings.TrimPrefix(strings.ToLower(u.Host), "www.")
	var rest []string
	switch {
	case host == "github.com" && len(parts) == 2, extension == ".git":
		return sourceRepository
	case host == "github.com" && len(parts) > 3 && slices.Contains([]string{"tree", "blob", "raw"}, parts[2]):
		rest = parts[3:]
		if isFile {
			parts[2] = "raw"
			u.Path = "/" + strings.Join(parts, "/")
		}
	// The token in a private file's URL is valid only for that file, so such a URL is downloaded, not cloned.
	case host == "raw.githubusercontent.com" && len(parts) > 3 && !strings.Contains(query, "token="):
		rest = parts[2:]
	}
	if rest != nil && (!isFile || isManifest(path.Base(u.Path))) {
		if isFile {
			rest = rest[:len(rest)-1]
		}
		s.refAndDir = strings.Join(rest, "/")
		u.Host, u.Path, u.RawPath = "github.com", "/"+parts[0]+"/"+parts[1], ""
		return sourceRepository
	}
	if isFile {
		return sourceDownload
	}
	return sourceUnknown
}

// splitRef splits refAndDir after the longest match in refs. With no match, as for a commit, it splits at the first slash.
func splitRef(refAndDir string, refs []string) (ref, dir string) {
	for _, fullRef := range refs {
		shortRef := strings.TrimPrefix(strings.TrimPrefix(fullRef, "refs/heads/"), "refs/tags/")
		for _, name := range []string{fullRef, shortRef} {
			if rest, found := strings.CutPrefix(refAndDir+"/", name+"/"); found && len(fullRef) > len(ref) {
				ref, dir = fullRef, rest
			}
		}
	}
	if ref == "" {
		ref, dir, _ = strings.Cut(refAndDir, "/")
	}
	return ref, dir
}
