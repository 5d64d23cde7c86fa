package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/tools/sandbox"
)

const (
	// versionSyntax matches a semantic version, and no path separator.
	versionSyntax = `[0-9][0-9A-Za-z.+-]*`
	npmNameSyntax = `@\w[\w.~-]*/[\w~-][\w.~-]*|[A-Za-z0-9][\w.~-]*`
	// npmAbbreviatedAccept requests the packument that has only the fields for installation.
	npmAbbreviatedAccept = "application/vnd.npm.install-v1+json, application/json;q=0.8"
)

var (
	// Artifactory repeats the scope in a tarball's name, and lock files record that form.
	npmPathPattern      = regexp.MustCompile(`^/npm/(` + npmNameSyntax + `)(?:/-/(?:@\w[\w.~-]*/)?([\w~-][\w.~+-]*\.tgz))?$`)
	versionPattern      = regexp.MustCompile(`^` + versionSyntax + `$`)
	errInvalidPackument = errors.New("the response is not a valid npm packument")
)

// npmProtocol serves packuments, which are the metadata of all versions of a package, and tarballs.
type npmProtocol struct {
	client   *client
	options  npmOptions
	registry *url.URL
	// scopes maps "@scope" to its registry.
	scopes map[string]*url.URL
	// links has only the tarballs that are not at their standard path.
	links linkTable
}

func (p *npmProtocol) listRegistries() []string {
	registries := []string{formatURL(p.registry)}
	for _, scope := range slices.Sorted(maps.Keys(p.scopes)) {
		registries = append(registries, scope+"="+formatURL(p.scopes[scope]))
	}
	return registries
}

func (p *npmProtocol) getRegistry(name string) *url.URL {
	return cmp.Or(p.scopes[path.Dir(name)], p.registry)
}

func (p *npmProtocol) serve(w http.ResponseWriter, r *http.Request) error {
	match := npmPathPattern.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return errInvalidPath
	}
	name, filename := match[1], match[2]
	// Variables cannot be enumerated at startup. The default registry could have an unrelated package with the same name.
	if option := p.options.get(path.Dir(name) + ":registry"); option.value != "" && p.scopes[path.Dir(name)] == nil {
		answer := option.source + " is not supported as a variable; set the scope's registry in .npmrc"
		return &requestError{Failure: Failure{Package: name, Answer: answer}, status: statusPermanentFailure}
	}
	if filename != "" {
		return p.serveTarball(w, r, name, name+"/-/"+filename)
	}
	packument, err := p.fetchPackument(r, name, r.Header.Get("Accept"))
	if err == nil {
		p.client.writeMetadata(w, "application/json", packument)
	}
	return err
}

func (p *npmProtocol) serveTarball(w http.ResponseWriter, r *http.Request, name, tarballPath string) error {
	if link := p.links.get(tarballPath); link != nil {
		return p.client.serveFile(w, r, resource{packageName: name, url: link})
	}
	err := p.client.serveFile(w, r, resource{packageName: name, url: p.getRegistry(name).JoinPath(tarballPath)})
	if err == nil {
		return nil
	}
	// With a lock file npm requests no packument, and some registries have no standard tarball path.
	if _, packumentErr := p.fetchPackument(r, name, npmAbbreviatedAccept); packumentErr != nil {
		return err
	}
	if link := p.links.get(tarballPath); link != nil {
		return p.client.serveFile(w, r, resource{packageName: name, url: link})
	}
	return err
}

// fetchPackument returns the packument of name, with each dist.tarball at the gateway.
func (p *npmProtocol) fetchPackument(r *http.Request, name, accept string) ([]byte, error) {
	target := resource{packageName: name, url: p.getRegistry(name).JoinPath(strings.Replace(name, "/", "%2f", 1)), accept: accept}
	document, err := p.client.fetchMetadata(r.Context(), target)
	if err != nil {
		return nil, err
	}
	packument, err := p.rewritePackument(document, name, sandbox.GetServiceURL(r))
	if err != nil {
		return nil, p.client.newError(target, statusPermanentFailure, err)
	}
	return packument, nil
}

func (p *npmProtocol) rewritePackument(document metadata, name, serviceURL string) ([]byte, error) {
	var packument map[string]json.RawMessage
	if json.Unmarshal(document.body, &packument) != nil {
		return nil, errInvalidPackument
	}
	if packument["versions"] == nil {
		// An unpublished package has no versions.
		return document.body, nil
	}
	var versions map[string]map[string]json.RawMessage
	err := json.Unmarshal(packument["versions"], &versions)
	if err != nil {
		return nil, errInvalidPackument
	}
	for version, manifest := range versions {
		var dist map[string]any
		if !versionPattern.MatchString(version) || json.Unmarshal(manifest["dist"], &dist) != nil || dist == nil {
			delete(versions, version)
			continue
		}
		tarballPath := name + "/-/" + path.Base(name) + "-" + version + ".tgz"
		listed, _ := dist["tarball"].(string)
		if link := resolveLink(document.url, listed); link != nil && listed != p.getRegistry(name).String()+tarballPath {
			if err := p.links.add(tarballPath, link); err != nil {
				return nil, err
			}
		}
		dist["tarball"] = serviceURL + "/npm/" + tarballPath
		if manifest["dist"], err = json.Marshal(dist); err != nil {
			return nil, err
		}
	}
	if packument["versions"], err = json.Marshal(versions); err != nil {
		return nil, err
	}
	return json.Marshal(packument)
}
