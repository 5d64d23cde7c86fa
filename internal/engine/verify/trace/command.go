package trace

import (
	"context"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
)

// minEchoedParagraphBytes is the length from which a paragraph without its markup cannot equal a computed line by chance.
const minEchoedParagraphBytes = 60

var (
	// linePrefixPattern matches what grep, cat -n and diff put before a line of a file.
	linePrefixPattern = regexp.MustCompile(`^(?:[^\s:]+\.\w+[:-](?:\d+[:-])?|\d+[:\t-]|[+<>-])`)
	// fileReaderPattern matches a command that can print a file without naming it.
	fileReaderPattern    = regexp.MustCompile(`\b(?:cat|grep|rg|head|tail|sed|git|find|xargs)\b|\*\.|/\*`)
	percentFactorPattern = regexp.MustCompile(`\* ?100\b|\b100(?:\.0)? ?\*`)
	literalPattern       = regexp.MustCompile(`\d+(?:_\d{3})*(?:\.\d+)?`)
)

// typedText is text that the model wrote, in the forms in which output is compared with it.
type typedText struct {
	values map[float64]bool
	// ratios has each percentage as a rounded fraction, which is how a workbook stores it.
	ratios          map[float64]bool
	normalized      string
	computesPercent bool
}

func parseTypedText(text string) typedText {
	text = foldWidth(decodeEscapes(text))
	typed := typedText{map[float64]bool{}, map[float64]bool{}, normalizeSource(stripMarkup(text)), percentFactorPattern.MatchString(text)}
	for _, n := range appendNumbers(nil, text) {
		typed.values[n.value] = true
		typed.values[n.value*n.scale] = true
		if n.unit == percentUnit {
			typed.ratios[roundRatio(n.value/100)] = true
		}
	}
	// In code, a number can also be part of a list or follow a letter.
	for _, literal := range literalPattern.FindAllString(text, -1) {
		if value, _, ok := parseDigits(strings.ReplaceAll(literal, "_", "")); ok {
			typed.values[value] = true
		}
	}
	return typed
}

// roundRatio removes the floating-point error of a division.
func roundRatio(ratio float64) float64 { return math.Round(ratio*1e12) / 1e12 }

// echoFilter removes the output lines that repeat a line of a document or of an authored file.
type echoFilter struct {
	// isProse has a key for each line. It is false for a table row or a fenced line, which may have been pasted from real output.
	isProse map[string]bool
}

func newEchoFilter(documents []Document, authoredText map[string]string) echoFilter {
	filter := echoFilter{map[string]bool{}}
	for _, text := range authoredText {
		filter.addLines(text)
	}
	for _, document := range documents {
		filter.addLines(document.Text)
		for _, b := range parseBlocks(document.Path, document.Text) {
			if len(b.cells) == 0 && len(b.text) >= minEchoedParagraphBytes {
				filter.isProse[collapseSpaces(b.text)] = true
			}
		}
	}
	return filter
}

func (f echoFilter) addLines(text string) {
	isFenced := false
	for line := range strings.Lines(text) {
		line = collapseSpaces(line)
		if strings.HasPrefix(line, "```") {
			isFenced = !isFenced
		} else if line != "" {
			f.isProse[line] = f.isProse[line] || !isFenced && line[0] != '|' && strings.ContainsFunc(line, isWordRune)
		}
	}
}

func (f echoFilter) matchLine(line string) (isProse, isEcho bool) {
	line = strings.TrimSpace(line)
	if isProse, isEcho = f.isProse[collapseSpaces(line)]; !isEcho {
		isProse, isEcho = f.isProse[collapseSpaces(line[len(linePrefixPattern.FindString(line)):])]
	}
	return isProse, isEcho
}

func (f echoFilter) removeEchoes(command Command, precedesDocuments bool) string {
	var remainder strings.Builder
	printsFile := fileReaderPattern.MatchString(command.Input)
	for line := range strings.Lines(command.Output) {
		isProse, isEcho := f.matchLine(line)
		printsFile = printsFile || isProse && !precedesDocuments
		if !isEcho {
			remainder.WriteString(line)
		}
	}
	if !printsFile {
		return command.Output
	}
	return remainder.String()
}

// namesFile reports whether input has the file's name, or runs or imports the file as a Python module.
func namesFile(input, filePath string) bool {
	module, isPython := strings.CutSuffix(path.Base(filePath), ".py")
	return len(findFileName(input, filePath)) > 0 || isPython && slices.ContainsFunc([]string{"-m ", "import ", "from "}, func(keyword string) bool {
		return len(findFileName(input, keyword+module)) > 0
	})
}

// searchCommands marks the claims that a command printed and the model did not supply to that command.
func searchCommands(ctx context.Context, claims []*claim, documents []Document, evidence Evidence) error {
	pending := filterClaims(claims, isContentClaim)
	if len(pending) == 0 || len(evidence.Commands) == 0 {
		return nil
	}
	filter := newEchoFilter(documents, evidence.AuthoredText)
	typedFiles := map[string]typedText{}
	for filePath, text := range evidence.AuthoredText {
		typedFiles[filePath] = parseTypedText(text)
	}
	for i, command := range evidence.Commands {
		inputs := []typedText{parseTypedText(command.Input)}
		decodedInput := decodeEscapes(command.Input)
		for filePath, typed := range typedFiles {
			if namesFile(decodedInput, filePath) {
				inputs = append(inputs, typed)
			}
		}
		if err := searchOutput(ctx, pending, filter.removeEchoes(command, i < evidence.EarlyCommandCount), inputs); err != nil {
			return err
		}
	}
	return nil
}

func searchOutput(ctx context.Context, claims []*claim, output string, inputs []typedText) error {
	s := newSearcher(filterClaims(claims, func(c *claim) bool {
		return len(c.quotation.fragments) == 0 || !slices.ContainsFunc(inputs, func(input typedText) bool { return c.quotation.occursIn(input.normalized) })
	}))
	s.reader.isCommand = true
	s.reader.computesPercent = slices.ContainsFunc(inputs, func(input typedText) bool { return input.computesPercent })
	s.reader.onObservation = func(observed *observation) {
		isTyped := slices.ContainsFunc(inputs, func(input typedText) bool {
			return input.values[observed.value] || input.ratios[roundRatio(observed.value)] ||
				observed.unit == percentUnit && input.values[observed.value/100]
		})
		if !isTyped {
			s.figures.markFound(observed)
		}
	}
	return s.searchStream(ctx, strings.NewReader(output))
}
