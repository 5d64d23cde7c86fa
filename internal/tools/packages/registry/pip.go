package registry

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"sansheng/internal/tools/sandbox"
)

// pipAccept requests HTML, which every index serves and every installer reads.
const pipAccept = "application/vnd.pypi.simple.v1+html, text/html;q=0.9"

var (
	pipProjectPattern  = regexp.MustCompile(`^([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)/$`)
	pipFilePathPattern = regexp.MustCompile(`^/files/\d+/([^/]+)/[^/]+$`)
	pipFilenamePattern = regexp.MustCompile(`^\w[\w.+!-]*$`)
	pipHashPattern     = regexp.MustCompile(`(?:^|&)((?:md5|sha\d+)=[0-9a-fA-F]+)`)
	pipLinkAttributes  = []string{"data-requires-python", "data-yanked", "data-core-metadata", "data-dist-info-metadata", "data-upload-time"}
)

// pipProtocol serves the simple repository API (PEP 503).
type pipProtocol struct {
	client  *client
	indexes []*url.URL
	links   linkTable
}

func (p *pipProtocol) listRegistries() []string {
	var registries []string
	for _, index := range p.indexes {
		registries = append(registries, formatURL(index))
	}
	return registries
}

func (p *pipProtocol) listIndexPaths() []string {
	paths := []string{"/simple/"}
	for number := 1; number < len(p.indexes); number++ {
		paths = append(paths, fmt.Sprintf("/extra/%d/simple/", number))
	}
	return paths
}

func (p *pipProtocol) serve(w http.ResponseWriter, r *http.Request) error {
	if match := pipFilePathPattern.FindStringSubmatch(r.URL.Path); match != nil {
		return p.serveFile(w, r, match[1])
	}
	for number, prefix := range p.listIndexPaths() {
		if match := pipProjectPattern.FindStringSubmatch(strings.TrimPrefix(r.URL.Path, prefix)); match != nil {
			return p.serveProject(w, r, number, match[1])
		}
	}
	return errInvalidPath
}

func (p *pipProtocol) serveFile(w http.ResponseWriter, r *http.Request, project string) error {
	filePath, isMetadata := strings.CutSuffix(r.URL.Path, ".metadata")
	target := resource{packageName: project, url: p.links.get(filePath)}
	if target.url == nil {
		return errInvalidPath
	}
	if !isMetadata {
		return p.client.serveFile(w, r, target)
	}
	target.url.RawPath = target.url.EscapedPath() + ".metadata"
	target.url.Path += ".metadata"
	return p.client.serveMetadata(w, r, target)
}

func (p *pipProtocol) serveProject(w http.ResponseWriter, r *http.Request, indexNumber int, project string) error {
	locatePage := func(index *url.URL) resource {
		return resource{packageName: project, url: index.JoinPath(project + "/"), accept: pipAccept}
	}
	target := locatePage(p.indexes[indexNumber])
	page, err := p.client.fetchMetadata(r.Context(), target)
	if err != nil {
		return err
	}
	body, err := p.rewritePage(page, fmt.Sprintf("/files/%d/%s/", indexNumber, project), sandbox.GetServiceURL(r))
	if err != nil {
		return p.client.newError(target, statusPermanentFailure, err)
	}
	for _, index := range p.indexes {
		p.client.failures.ignore(p.client.formatFailure(locatePage(index), formatStatus(http.StatusNotFound)))
	}
	p.client.writeMetadata(w, "text/html; charset=utf-8", body)
	return nil
}

// rewritePage returns a new page that has only the file links of page, as paths below directory.
func (p *pipProtocol) rewritePage(page metadata, directory, serviceURL string) ([]byte, error) {
	output := bytes.NewBufferString("<!DOCTYPE html>\n<html><body>\n")
	base := page.url
	listed := map[string]bool{}
	tokenizer := html.NewTokenizer(bytes.NewReader(page.body))
	for kind := tokenizer.Next(); kind != html.ErrorToken; kind = tokenizer.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		tag := tokenizer.Token()
		if tag.Data == "base" {
			base = cmp.Or(resolveLink(page.url, getHref(tag)), base)
		}
		target := resolveLink(base, getHref(tag))
		if tag.Data != "a" || target == nil {
			continue
		}
		_, filename := path.Split(target.Path)
		if !pipFilenamePattern.MatchString(filename) || listed[filename] {
			continue
		}
		listed[filename] = true
		if err := p.links.add(directory+filename, target); err != nil {
			return nil, err
		}
		href := serviceURL + directory + filename
		if hash := pipHashPattern.FindStringSubmatch(target.Fragment); hash != nil {
			href += "#" + hash[1]
		}
		tag.Type = html.StartTagToken
		tag.Attr = slices.DeleteFunc(tag.Attr, func(a html.Attribute) bool { return !slices.Contains(pipLinkAttributes, a.Key) })
		tag.Attr = append(tag.Attr, html.Attribute{Key: "href", Val: href})
		fmt.Fprintf(output, "%s%s</a>\n", tag, filename)
	}
	output.WriteString("</body></html>\n")
	return output.Bytes(), nil
}

func getHref(tag html.Token) string {
	for _, attribute := range tag.Attr {
		if attribute.Key == "href" {
			return strings.TrimSpace(attribute.Val)
		}
	}
	return ""
}
