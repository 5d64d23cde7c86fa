package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	"sansheng/internal/tools/sandbox"
)

const crateNameSyntax = `\w[\w-]*`

var (
	crateNamePattern     = regexp.MustCompile(`^` + crateNameSyntax + `$`)
	crateDownloadPattern = regexp.MustCompile(`^/cargo/download/(` + crateNameSyntax + `)/(` + versionSyntax + `)/([0-9a-f]{64})$`)
	errInvalidDownload   = errors.New(`config.json has no http or https URL in "dl"`)
)

// cargoProtocol serves a sparse index and its crates.
type cargoProtocol struct {
	client *client
	index  *url.URL

	mutex sync.Mutex
	// downloadTemplate is "dl" in the registry's config.json. It is empty until the first download.
	downloadTemplate string
}

func (p *cargoProtocol) listRegistries() []string { return []string{formatURL(p.index)} }

func (p *cargoProtocol) serve(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Path == "/cargo/config.json" {
		template := sandbox.GetServiceURL(r) + "/cargo/download/{crate}/{version}/{sha256-checksum}"
		p.client.writeMetadata(w, "application/json", fmt.Appendf(nil, `{"dl":%q}`, template))
		return nil
	}
	if match := crateDownloadPattern.FindStringSubmatch(r.URL.Path); match != nil {
		return p.serveCrate(w, r, match[1], match[2], match[3])
	}
	name := path.Base(r.URL.Path)
	if !crateNamePattern.MatchString(name) || r.URL.Path != "/cargo/"+formatCratePrefix(name)+"/"+name {
		return errInvalidPath
	}
	return p.client.serveMetadata(w, r, resource{packageName: name, url: p.index.JoinPath(formatCratePrefix(name), name)})
}

// formatCratePrefix returns the index directory of the crate name, which is not empty.
func formatCratePrefix(name string) string {
	switch len(name) {
	case 1:
		return "1"
	case 2:
		return "2"
	case 3:
		return "3/" + name[:1]
	default:
		return name[:2] + "/" + name[2:4]
	}
}

func (p *cargoProtocol) serveCrate(w http.ResponseWriter, r *http.Request, name, version, checksum string) error {
	config := resource{packageName: name, url: p.index.JoinPath("config.json")}
	template, err := p.fetchDownloadTemplate(r.Context(), config)
	if err != nil {
		return err
	}
	prefix := formatCratePrefix(name)
	address := strings.NewReplacer(
		"{crate}", name, "{version}", version, "{prefix}", prefix, "{lowerprefix}", strings.ToLower(prefix), "{sha256-checksum}", checksum,
	).Replace(template)
	if address == template {
		address = strings.TrimSuffix(template, "/") + "/" + name + "/" + version + "/download"
	}
	link := resolveLink(p.index, address)
	if link == nil {
		return p.client.newError(config, statusPermanentFailure, errInvalidDownload)
	}
	return p.client.serveFile(w, r, resource{packageName: name, url: link})
}

func (p *cargoProtocol) fetchDownloadTemplate(ctx context.Context, config resource) (string, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.downloadTemplate != "" {
		return p.downloadTemplate, nil
	}
	document, err := p.client.fetchMetadata(ctx, config)
	if err != nil {
		return "", err
	}
	var fields struct {
		Download string `json:"dl"`
	}
	if json.Unmarshal(document.body, &fields) != nil || fields.Download == "" {
		return "", p.client.newError(config, statusPermanentFailure, errInvalidDownload)
	}
	p.downloadTemplate = fields.Download
	return p.downloadTemplate, nil
}
