// Package eventstream reads the JSON values of a provider's response.
package eventstream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"sansheng/internal/llm"
)

// keepAlives are what servers send as data to keep a connection open.
var keepAlives = []string{"", "ping", "pong", "keep-alive", "keepalive", "heartbeat"}

const maxUnframedBytes = 64 << 10

// Reader reads the JSON values of a response body, which may be server-sent events in any framing or bare JSON. It
// detects the format from the content, because Content-Type is often wrong.
type Reader struct {
	lines   *bufio.Scanner
	decoder *json.Decoder
	payload bytes.Buffer
	// pendingBytes counts what the decoder has been given since the last event.
	pendingBytes int

	sawData, sawBareJSON, sawDone bool
	isErrorEvent                  bool
	// unframedLine is the first line that was neither a field nor JSON.
	unframedLine []byte
}

// NewReader returns a reader of body.
func NewReader(body io.Reader) *Reader {
	r := &Reader{lines: bufio.NewScanner(body)}
	r.lines.Buffer(nil, llm.MaxEventBytes)
	searchedBytes := 0 // bytes already searched for a line break; avoids quadratic time on a long line
	r.lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if offset := bytes.IndexAny(data[searchedBytes:], "\r\n"); offset >= 0 {
			end := searchedBytes + offset
			searchedBytes = 0
			return end + 1, data[:end], nil
		}
		if atEOF && len(data) > 0 {
			searchedBytes = 0
			return len(data), data, nil
		}
		searchedBytes = len(data)
		return 0, nil, nil
	})
	// JSON delimits itself, so events need not be separated by blank lines, which some servers omit.
	r.decoder = json.NewDecoder(r)
	return r
}

// ReadEvent returns the next value, or io.EOF.
func (r *Reader) ReadEvent() (json.RawMessage, error) {
	var event json.RawMessage
	if err := r.decoder.Decode(&event); err != nil {
		return nil, err
	}
	r.pendingBytes = 0
	return event, nil
}

// SawDone reports whether the stream ended with [DONE].
func (r *Reader) SawDone() bool { return r.sawDone }

// SawBareJSON reports whether the body has JSON outside a data field.
func (r *Reader) SawBareJSON() bool { return r.sawBareJSON }

// HasPartialEvent reports whether any payload has been read since the last event.
func (r *Reader) HasPartialEvent() bool { return r.pendingBytes > 0 }

// Read reads the body without its framing.
func (r *Reader) Read(p []byte) (int, error) {
	for r.payload.Len() == 0 {
		if r.sawDone {
			return 0, io.EOF
		}
		hasLine := r.lines.Scan()
		if errors.Is(r.lines.Err(), bufio.ErrTooLong) || r.pendingBytes > llm.MaxEventBytes {
			return 0, llm.Errorf(llm.TooLarge, "one event of the reply exceeded %d MiB", llm.MaxEventBytes>>20)
		}
		if !hasLine {
			return 0, r.getEndError()
		}
		if err := r.parseLine(bytes.TrimSpace(bytes.TrimPrefix(r.lines.Bytes(), []byte("\ufeff")))); err != nil {
			return 0, err
		}
	}
	return r.payload.Read(p)
}

func (r *Reader) getEndError() error {
	switch {
	case r.lines.Err() != nil:
		return r.lines.Err()
	case r.isErrorEvent:
		return llm.Errorf(llm.Temporary, "the stream ended with an error event")
	case r.unframedLine != nil && !r.sawData && !r.sawBareJSON:
		return llm.ParseProviderError(r.unframedLine, llm.BadURL)
	}
	return io.EOF
}

func (r *Reader) parseLine(line []byte) error {
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch string(field) {
	case "", "id", "retry":
	case "event":
		r.isErrorEvent = r.isErrorEvent || string(value) == "error"
	case "error": // llama.cpp
		return llm.ParseProviderError(value, llm.Temporary)
	case "[DONE]":
		r.sawDone = true
	case "data":
		r.sawData = true
		switch {
		case r.isErrorEvent:
			return llm.ParseProviderError(value, llm.Temporary)
		case string(value) == "[DONE]":
			r.sawDone = true
		case !slices.Contains(keepAlives, string(value)):
			r.appendPayload(value)
		}
	default:
		return r.parseUnframedLine(line)
	}
	return nil
}

func (r *Reader) parseUnframedLine(line []byte) error {
	switch {
	case r.sawBareJSON || line[0] == '{' || line[0] == '[':
		r.sawBareJSON = true
		r.appendPayload(line)
	case line[0] == '<' && r.sawData:
		return llm.Errorf(llm.Temporary, "a web page interrupted the stream")
	case line[0] == '<':
		return llm.ParseProviderError([]byte("the response is a web page; the base URL may lack /v1"), llm.BadURL)
	case r.unframedLine == nil:
		r.unframedLine = bytes.Clone(line[:min(len(line), maxUnframedBytes)])
	}
	return nil
}

func (r *Reader) appendPayload(payload []byte) {
	r.pendingBytes += len(payload) + 1
	r.payload.Write(payload)
	r.payload.WriteByte('\n')
}
