package trace

import (
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/edict"

	"sansheng/internal/tools/fetch"
)

var (
	trackingParameterPattern = regexp.MustCompile(`^(?:utm_.*|gclid|fbclid|msclkid|yclid|igshid|mc_cid|mc_eid|_ga|spm|ref|ref_src)$`)
	exemptHostPattern        = regexp.MustCompile(`^[^.]*$|(?:^|\.)(?:example\.(?:com|org|net|edu)|example|test|invalid|local|localhost|internal|lan|your-?(?:domain|company|site|app)\.\w+)$`)
	namespacePattern         = regexp.MustCompile(`^(?:w3\.org/(?:\d{4}|XML|ns)/|schemas\.[^/]+/|purl\.org/(?:dc|rss)/|xmlns\.com/|ns\.adobe\.com/|sitemaps\.org/schemas/|maven\.apache\.org/POM/)`)
)

// getURLKey returns the form in which URLs are compared, or "" if address is not a valid http(s) URL.
func getURLKey(address string) string {
	canonical, err := fetch.Canonicalize(address)
	if err != nil {
		return ""
	}
	parsed, err := url.Parse(canonical)
	if err != nil {
		return ""
	}
	parameters := slices.DeleteFunc(strings.Split(parsed.RawQuery, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return parameter == "" || trackingParameterPattern.MatchString(name)
	})
	slices.Sort(parameters)
	return strings.TrimPrefix(parsed.Host, "www.") + strings.TrimRight(parsed.Path, "/") + "/?" + strings.Join(parameters, "&")
}

func getHost(urlKey string) string {
	host, _, _ := strings.Cut(urlKey, "/")
	return (&url.URL{Host: host}).Hostname()
}

// exemptPlaceholderURLs marks the URLs of local and example hosts as found, unless they can be citations: the edict or a
// fetched page has the same host, or hasSources is set and the URL has a path.
func exemptPlaceholderURLs(claims []*claim, evidence Evidence, hasSources bool) {
	isKnownHost := map[string]bool{}
	for _, address := range fetch.ExtractLinks(evidence.Edict) {
		isKnownHost[getHost(getURLKey(address))] = true
	}
	for _, source := range evidence.Sources {
		isKnownHost[getHost(getURLKey(source.URL))] = true
	}
	for _, c := range claims {
		if c.Kind != edict.FindingUnfetchedSource {
			continue
		}
		host := getHost(c.urlKeys[0])
		_, pathAndQuery, _ := strings.Cut(c.urlKeys[0], "/")
		mayBeCitation := isKnownHost[host] || hasSources && pathAndQuery != "?" && host != "localhost"
		c.isFound = isPlaceholderHost(host) && !mayBeCitation
	}
}

func isPlaceholderHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return !address.IsGlobalUnicast() || address.IsPrivate()
	}
	return exemptHostPattern.MatchString(host)
}

// findFileName returns the ranges of text that are the base name of filePath, and not part of a longer name.
func findFileName(text, filePath string) (spans []span) {
	name := path.Base(filePath)
	isNameByte := func(b byte) bool { return isLetter(b) || isDigit(b) || b == '_' || b == '-' }
	for offset := 0; ; {
		distance := strings.Index(text[offset:], name)
		if distance < 0 {
			return spans
		}
		start := offset + distance
		offset = start + len(name)
		if !isNameByte(getByte(text, start-1)) && !isNameByte(getByte(text, offset)) {
			spans = append(spans, span{start, offset})
		}
	}
}

// citation is a reference at a range of a block's text.
type citation struct {
	span
	// address is a URL or a link destination, as written.
	address string
	// urlKeys are the possible readings of address. Chinese text after a bare URL may or may not belong to it.
	urlKeys []string
	// labels are the entries of a source list that a marker such as [1] refers to.
	labels []string
	// sourceIndexes are indexes into Evidence.Sources.
	sourceIndexes []int
}

// sourceCatalog resolves citations to sources.
type sourceCatalog struct {
	sources      []Source
	indexesByURL map[string][]int
}

func newSourceCatalog(sources []Source) sourceCatalog {
	catalog := sourceCatalog{sources, map[string][]int{}}
	for index, source := range sources {
		if key := getURLKey(source.URL); key != "" {
			catalog.indexesByURL[key] = append(catalog.indexesByURL[key], index)
		}
	}
	return catalog
}

// resolveCitations adds the citations of attachments to blocks, and sets the sourceIndexes of all citations.
func (c sourceCatalog) resolveCitations(blocks []*block) {
	indexesByLabel := map[string][]int{}
	for _, b := range blocks {
		for index := range b.citations {
			b.citations[index].sourceIndexes = c.findLinkedSources(b.citations[index])
		}
		c.addAttachmentCitations(b)
		if b.label != "" {
			// A later entry replaces an earlier one, because the source list follows any other numbered list.
			if indexes := collectSourceIndexes(b.citations); len(indexes) > 0 || b.isSourceEntry {
				indexesByLabel[b.label] = indexes
			}
		}
	}
	for _, b := range blocks {
		for index := range b.citations {
			for _, label := range b.citations[index].labels {
				b.citations[index].sourceIndexes = append(b.citations[index].sourceIndexes, indexesByLabel[label]...)
			}
		}
		slices.SortStableFunc(b.citations, func(x, y citation) int { return x.start - y.start })
	}
}

func (c sourceCatalog) findLinkedSources(cited citation) (indexes []int) {
	for _, key := range cited.urlKeys {
		indexes = append(indexes, c.indexesByURL[key]...)
	}
	if filePath, err := url.PathUnescape(cited.address); err == nil && filePath != "" && len(cited.urlKeys) == 0 {
		for index, source := range c.sources {
			if source.URL == "" && len(findFileName(filePath, source.Name)) > 0 {
				indexes = append(indexes, index)
			}
		}
	}
	return indexes
}

func (c sourceCatalog) addAttachmentCitations(b *block) {
	for index, source := range c.sources {
		// A name without an extension could be an ordinary word.
		if source.URL != "" || path.Ext(source.Name) == "" {
			continue
		}
		for _, name := range findFileName(b.text, source.Name) {
			b.mask(name)
			b.citations = append(b.citations, citation{span: name, sourceIndexes: []int{index}})
		}
	}
}

func collectSourceIndexes(citations []citation) (indexes []int) {
	for _, cited := range citations {
		indexes = append(indexes, cited.sourceIndexes...)
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}
