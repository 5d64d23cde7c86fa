package trace

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxHeaderCellBytes = 80
	maxLabelBytes      = 48
	maxCachedLabels    = 1024
	maxSmallCount      = 1000
)

// numberReader extracts observations from the consecutive lines of one text, and tracks its table headers.
type numberReader struct {
	onObservation func(*observation)
	// fixedDelimiter is the delimiter that the file name implies, or 0.
	fixedDelimiter byte
	isCommand      bool
	// computesPercent is set for a command that shows signs of printing percentages without "%".
	computesPercent bool

	delimiter    byte
	columns      []declaration
	captionScale float64
	// usesDecimalComma is set once the text has shown a number such as 1.234,5.
	usesDecimalComma bool

	labels   map[string]declaration
	fields   []string
	numbers  []number
	observed observation
}

func (r *numberReader) readLine(line string) {
	line = strings.TrimSpace(foldWidth(line))
	r.captionScale = cmp.Or(parseCaptionScale(line), r.captionScale)
	if !r.splitRow(line) {
		r.readField(line, declaration{}, r.isCommand)
		return
	}
	rowLabel := r.parseLabel(r.fields[0])
	for index, field := range r.fields {
		var declared declaration
		if index < len(r.columns) {
			declared = r.columns[index]
		}
		declared.scale = cmp.Or(declared.scale, rowLabel.scale)
		declared.isPercent = declared.isPercent || rowLabel.isPercent
		r.readField(strings.Trim(field, ` "*`), declared, false)
	}
}

// splitRow fills r.fields and reports whether line is a row of a table. It records the columns of a header row.
func (r *numberReader) splitRow(line string) bool {
	if strings.HasPrefix(line, "|") {
		r.fields = appendFields(r.fields[:0], strings.Trim(line, "|"), '|')
		if r.delimiter != '|' {
			r.setHeader('|')
		}
		return true
	}
	if r.delimiter != 0 && r.delimiter != '|' {
		r.fields = appendFields(r.fields[:0], line, r.delimiter)
		if len(r.fields) == len(r.columns) || r.delimiter == r.fixedDelimiter && len(r.columns) > 1 {
			return true
		}
	}
	r.delimiter = 0
	for _, delimiter := range []byte{'\t', ';', ','} {
		if strings.IndexByte(line, delimiter) < 0 {
			continue
		}
		r.fields = appendFields(r.fields[:0], line, delimiter)
		if isHeaderRow(r.fields) || delimiter == r.fixedDelimiter {
			r.setHeader(delimiter)
			return true
		}
	}
	return false
}

func (r *numberReader) setHeader(delimiter byte) {
	r.delimiter, r.columns = delimiter, r.columns[:0]
	for _, field := range r.fields {
		r.columns = append(r.columns, r.parseLabel(field))
	}
}

// isHeaderRow distinguishes column names from prose and from data.
func isHeaderRow(fields []string) bool {
	for _, field := range fields {
		if len(field) > maxHeaderCellBytes || field != "" && (field[0] == ' ' || isDigit(field[0])) || strings.Contains(field, "。") {
			return false
		}
	}
	return len(fields) > 1 && fields[len(fields)-1] != ""
}

// appendFields splits line at each delimiter outside double quotes. encoding/csv cannot be used, because tables are mixed with prose.
func appendFields(fields []string, line string, delimiter byte) []string {
	start, isQuoted := 0, false
	for offset := range len(line) {
		switch {
		case line[offset] == '"' && delimiter != '|' && getByte(line, start) == '"':
			isQuoted = !isQuoted
		case line[offset] == delimiter && !isQuoted:
			fields = append(fields, line[start:offset])
			start = offset + 1
		}
	}
	return append(fields, line[start:])
}

// parseLabel is parseHeader with a bounded cache, because row labels repeat.
func (r *numberReader) parseLabel(label string) declaration {
	if label == "" || len(label) > maxHeaderCellBytes || isDigit(label[0]) || isDigit(label[len(label)-1]) {
		return declaration{}
	}
	declared, ok := r.labels[label]
	if !ok {
		if r.labels == nil || len(r.labels) >= maxCachedLabels {
			r.labels = map[string]declaration{}
		}
		declared = parseHeader(label)
		r.labels[strings.Clone(label)] = declared
	}
	return declared
}

func (r *numberReader) readField(text string, column declaration, allowsBareLabel bool) {
	r.numbers = appendNumbers(r.numbers[:0], text)
	previousEnd := 0
	for _, n := range r.numbers {
		var label declaration
		before := text[max(min(previousEnd, n.start), n.start-maxLabelBytes):n.start]
		if name := strings.TrimRight(before, ` "':=：`); allowsBareLabel || strings.ContainsAny(before[len(name):], ":=：") {
			label = r.parseLabel(name)
		}
		previousEnd = n.end
		if n.isBare() && (column.isIdentifier || label.isIdentifier) {
			continue
		}
		r.observed = observation{
			number:        n,
			declaredScale: cmp.Or(label.scale, column.scale, r.captionScale),
			mayBePercent:  column.isPercent || label.isPercent || r.computesPercent || r.isCommand && n.step < 1,
			isSmallCount:  n.isBare() && n.step == 1 && n.value < maxSmallCount && (column.isCount || r.isAmongWords(text, n)),
		}
		r.onObservation(&r.observed)
		r.readAlternatives(text, n)
	}
}

func (r *numberReader) isAmongWords(text string, n number) bool {
	next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(text[n.end:], " "))
	previous, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(text[:n.start], " "))
	// A command labels its results with words, as in "total 12".
	return !r.isCommand && (unicode.IsLetter(next) || unicode.IsLetter(previous))
}

// readAlternatives reports the other readings of a number whose separators are ambiguous.
func (r *numberReader) readAlternatives(text string, n number) {
	if commaIndex := strings.IndexByte(n.digits, ','); commaIndex > 0 && n.step < 1 && !strings.Contains(n.digits[commaIndex:], ".") {
		r.usesDecimalComma = true
	}
	if (r.usesDecimalComma || r.delimiter == ';' || n.unit.name == "€") && n.step < 1 && isGrouped(n.digits, ".") {
		r.observed.value, r.observed.step = n.value*1e3, 1
		r.onObservation(&r.observed)
	}
	separator := " "
	if getByte(text, n.start-1) == ',' || getByte(text, n.start-1) == '[' {
		separator = ","
	}
	if !strings.Contains(n.digits, separator) || separator == " " && !r.isCommand && !n.isBare() {
		return
	}
	for digits := range strings.SplitSeq(n.digits, separator) {
		if value, step, ok := parseDigits(digits); ok {
			r.observed.digits, r.observed.value, r.observed.step = digits, value, step
			r.onObservation(&r.observed)
		}
	}
}
