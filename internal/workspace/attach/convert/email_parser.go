package convert

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/emersion/go-message"
	"github.com/emersion/go-message/textproto"
	"golang.org/x/net/html/charset"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on an email, including the emails that it forwards.
const (
	maxEmailParts, maxEmailDepth = 1000, 20
	maxPartNameBytes             = 200
	// maxEmailHeaderBytes covers all headers, which take about 100 times their size in memory.
	maxEmailHeaderBytes = 2 << 20
)

// emailPart is a MIME part. At most one of content, children and forwarded is set.
type emailPart struct {
	header                       message.Header
	mediaType, charset, fileName string
	isAttachment                 bool
	// content has its transfer encoding decoded, but not its charset.
	content   []byte
	children  []*emailPart
	forwarded *emailPart
	// err is the reason why the part is incomplete.
	err error
}

func (p *emailPart) isBody() bool {
	return (p.mediaType == "text/plain" || p.mediaType == "text/html") && p.fileName == "" && !p.isAttachment
}

// getName returns the part's file name, or one that is made from its media type.
func (p *emailPart) getName() string {
	return cmp.Or(p.fileName, textutil.TruncateLine("unnamed."+path.Base(p.mediaType), maxPartNameBytes))
}

type emailParser struct{ partCount, headerBytes int }

// headerCounter adds to parser.headerBytes what is read while isInHeader is set. The library does not limit a header's size.
type headerCounter struct {
	input      io.Reader
	parser     *emailParser
	isInHeader bool
}

func (c *headerCounter) Read(buffer []byte) (int, error) {
	if !c.isInHeader {
		return c.input.Read(buffer)
	}
	if err := c.parser.checkHeaderSize(); err != nil {
		return 0, err
	}
	const maxReadAhead = 512 // limits how much of a body is counted
	count, err := c.input.Read(buffer[:min(len(buffer), maxReadAhead)])
	c.parser.headerBytes += count
	return count, err
}

func (p *emailParser) checkHeaderSize() error {
	if p.headerBytes > maxEmailHeaderBytes {
		return i18n.AttachEmailHeaderSize.Err(maxEmailHeaderBytes >> 20)
	}
	return nil
}

func (p *emailParser) parseMessage(ctx context.Context, content io.Reader, depth int) (*emailPart, error) {
	counter := &headerCounter{input: content, parser: p, isInHeader: true}
	input := bufio.NewReader(counter)
	for _, prefix := range []string{"\ufeff", "From "} { // a byte-order mark, and the separator line of an mbox file
		if head, _ := input.Peek(len(prefix)); string(head) != prefix { // a read error recurs in ReadHeader
			continue
		}
		if prefix == "From " {
			_, _ = input.ReadString('\n')
		} else {
			_, _ = input.Discard(len(prefix))
		}
	}
	header, err := textproto.ReadHeader(input)
	counter.isInHeader = false
	if err := cmp.Or(p.checkHeaderSize(), err); err != nil {
		return nil, err
	}
	return p.parsePart(ctx, message.Header{Header: header}, input, depth)
}

// parsePart returns an error only if a limit is exceeded or ctx is done. Any other error is stored in the part.
func (p *emailParser) parsePart(ctx context.Context, header message.Header, body io.Reader, depth int) (*emailPart, error) {
	p.partCount++
	if p.partCount > maxEmailParts || depth > maxEmailDepth {
		return nil, i18n.AttachEmailLimit.Err(maxEmailParts, maxEmailDepth)
	}
	mediaType, parameters := parseHeaderParameters(cmp.Or(header.Get("Content-Type"), "text/plain"))
	disposition, dispositionParameters := parseHeaderParameters(header.Get("Content-Disposition"))
	fileName, _ := decodeHeaderValue(cmp.Or(dispositionParameters["filename"], parameters["name"]))
	part := &emailPart{
		header: header, mediaType: mediaType, charset: parameters["charset"], fileName: textutil.TruncateLine(fileName, maxPartNameBytes),
		isAttachment: disposition == "attachment",
	}
	if strings.HasPrefix(mediaType, "multipart/") {
		return part, p.parseChildren(ctx, part, body, parameters["boundary"], depth)
	}
	// Without a content type, the library decodes only the transfer encoding. The converters decode the charset.
	entity, err := message.New(message.HeaderFromMap(map[string][]string{"Content-Transfer-Encoding": {header.Get("Content-Transfer-Encoding")}}), body)
	switch {
	case err != nil:
		part.err = err
	case isEmail(part.fileName, mediaType):
		part.forwarded, part.err = p.parseMessage(ctx, entity.Body, depth+1)
	default:
		part.content, part.err = io.ReadAll(entity.Body)
	}
	if i18n.AttachEmailLimit.Is(part.err) {
		return nil, part.err
	}
	return part, cmp.Or(p.checkHeaderSize(), ctx.Err())
}

func (p *emailParser) parseChildren(ctx context.Context, parent *emailPart, body io.Reader, boundary string, depth int) error {
	counter := &headerCounter{input: body, parser: p}
	reader := textproto.NewMultipartReader(counter, boundary)
	parent.children = []*emailPart{}
	for {
		counter.isInHeader = true
		next, err := reader.NextPart()
		counter.isInHeader = false
		if err := p.checkHeaderSize(); err != nil {
			return err
		}
		if err != nil {
			if err != io.EOF { //nolint:errorlint // the library wraps io.EOF if the closing boundary is missing
				parent.err = err
			} else if len(parent.children) == 0 {
				parent.err = errors.New("multipart has no parts")
			}
			return nil
		}
		child, err := p.parsePart(ctx, message.Header{Header: next.Header}, next, depth+1)
		if err != nil {
			return err
		}
		parent.children = append(parent.children, child)
		_, _ = io.Copy(io.Discard, next) // an undecodable body is not a header; a read error recurs in NextPart
	}
}

// parseHeaderParameters parses a value such as text/plain; charset=gbk. If it is malformed, the valid parameters are kept.
func parseHeaderParameters(value string) (kind string, parameters map[string]string) {
	kind, parameters, err := mime.ParseMediaType(value)
	if err == nil {
		return kind, parameters
	}
	kind, list, _ := strings.Cut(strings.ToValidUTF8(value, "\ufffd"), ";")
	parameters = map[string]string{}
	for parameter := range strings.SplitSeq(list, ";") {
		name, text, _ := strings.Cut(parameter, "=")
		parameters[strings.ToLower(strings.TrimSpace(name))] = strings.Trim(text, ` "`)
	}
	return strings.ToLower(strings.TrimSpace(kind)), parameters
}

// decodeHeaderValue decodes RFC 2047 words, and returns one line of valid UTF-8.
func decodeHeaderValue(value string) (text string, isDecoded bool) {
	text, err := (&mime.WordDecoder{CharsetReader: charset.NewReaderLabel}).DecodeHeader(value)
	if err != nil {
		text = value
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "\ufffd")), " "), err == nil && utf8.ValidString(text)
}

func isEmail(name, contentType string) bool {
	return strings.EqualFold(path.Ext(name), ".eml") || strings.HasPrefix(contentType, emailMediaType)
}
