package skills

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on a source.
const (
	MaxSourceBytes  = 256 << 20
	MaxSourceFiles  = 100_000
	MaxSourceSkills = 2000
	FetchTimeout    = 10 * time.Minute

	maxDepth = 64
	// maxQuotedBytes bounds the text from a source that an error quotes.
	maxQuotedBytes = 200
)

func newSourceTooLargeError() error {
	return i18n.SkillSourceTooBig.Invalid(MaxSourceBytes>>20, MaxSourceFiles, MaxSourceSkills)
}

// fetchSource opens or downloads a source. The caller must close the result.
func fetchSource(ctx context.Context, input string) (*fetchedSource, error) {
	s, err := parseSource(input)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, FetchTimeout, i18n.SkillSourceTimeout.Err(FetchTimeout))
	defer cancel()
	src := &fetchedSource{source: s.redactedSource, baseDir: ".", defaultName: path.Base(filepath.ToSlash(s.address))}
	src.tempDir, err = os.MkdirTemp("", "sansheng-skill-")
	if err != nil {
		return nil, err
	}
	switch s.kind {
	case sourceLocal:
		err = src.openLocal(s.address)
	case sourceDownload:
		err = src.download(ctx, s)
	case sourceRepository:
		err = src.clone(ctx, s)
	case sourceUnknown:
		if downloadErr := src.download(ctx, s); downloadErr != nil {
			if cloneErr := src.clone(ctx, s); cloneErr != nil {
				err = i18n.SkillUnknownSourceType.Err(downloadErr, cloneErr)
			}
		}
	}
	if err != nil {
		src.close()
		return nil, i18n.SkillUnreachable.Err(s.redactedSource, cmp.Or(context.Cause(ctx), err))
	}
	return src, nil
}

func (src *fetchedSource) openLocal(name string) error {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return src.openDirectory(name)
	case !info.Mode().IsRegular():
		return i18n.SkillNotRegularFile.Invalid(name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := src.readStream(file); err != nil || !isManifest(info.Name()) {
		return err
	}
	// The siblings of a SKILL.md belong to the skill only if their directory has the skill's name, so that a directory such
	// as "Downloads" is not installed.
	parentDir := filepath.Dir(name)
	data, _ := fs.ReadFile(src.tree, ManifestFile)
	if m, _ := parseManifest(data); m.name != "" && slugify(m.name) == slugify(filepath.Base(parentDir)) {
		return src.openDirectory(parentDir)
	}
	return nil
}

func (src *fetchedSource) openDirectory(dir string) error {
	root, err := os.OpenRoot(dir)
	if err == nil {
		src.tree = root.FS()
		src.closers = append(src.closers, root)
	}
	return err
}

func (src *fetchedSource) download(ctx context.Context, s source) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.authenticatedAddress, nil)
	if err != nil {
		return i18n.SkillBadSource.Invalid()
	}
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		const maxRedirects = 10
		next.Header.Del("Referer") // the header would leak a token in the query to the next host
		if len(via) > maxRedirects || via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err // without the address, which has the credentials
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode != http.StatusOK:
		return errors.New("HTTP " + textutil.TruncateLine(response.Status, maxQuotedBytes))
	case response.ContentLength > MaxSourceBytes:
		return newSourceTooLargeError()
	}
	return src.readStream(response.Body)
}

// htmlPattern is narrower than net/http's sniffing, which classifies Markdown that starts with any tag as HTML.
var htmlPattern = regexp.MustCompile(`(?i)^\W*<(!doctype html|html)`)

// readStream reads a stream that is a zip or a SKILL.md.
func (src *fetchedSource) readStream(stream io.Reader) error {
	const sniffLength = 512
	buffered := bufio.NewReader(stream)
	head, _ := buffered.Peek(sniffLength) // a read error recurs when the rest is read
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return src.readZip(buffered)
	case htmlPattern.Match(head):
		return i18n.SkillWebPage.Invalid()
	}
	data, err := readLimited(buffered, MaxManifestBytes)
	if err != nil {
		return err
	}
	if isManifest(src.defaultName) {
		src.defaultName = path.Base(path.Dir(filepath.ToSlash(src.source)))
	}
	manifestDir := filepath.Join(src.tempDir, "manifest")
	if err := writeFile(manifestDir, File{Path: ManifestFile, Data: data}); err != nil {
		return err
	}
	return src.openDirectory(manifestDir)
}

// readZip opens stream as src.tree without extracting it, so only the files of a skill within its limits are ever read.
func (src *fetchedSource) readZip(stream io.Reader) error {
	file, err := os.CreateTemp(src.tempDir, "zip-")
	if err != nil {
		return err
	}
	src.closers = append(src.closers, file)
	size, err := io.Copy(file, io.LimitReader(stream, MaxSourceBytes+1))
	if err != nil {
		return err
	}
	if size > MaxSourceBytes {
		return newSourceTooLargeError()
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return err
	}
	uncompressedBytes := uint64(0)
	for i, entry := range archive.File {
		name := strings.ReplaceAll(entry.Name, `\`, "/")
		if strings.Count(name, "/") > maxDepth || path.IsAbs(name) || slices.Contains(strings.Split(name, "/"), "..") {
			return i18n.SkillBadPath.Invalid(textutil.Truncate(name, maxQuotedBytes))
		}
		uncompressedBytes += min(entry.UncompressedSize64, MaxSourceBytes+1)
		if uncompressedBytes > MaxSourceBytes || i == MaxSourceFiles {
			return newSourceTooLargeError()
		}
	}
	src.tree = archive
	return nil
}
