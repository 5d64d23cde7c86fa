package repo

import (
	"context"
	"slices"
	"strings"
)

const (
	lf   = "\n"
	crlf = "\r\n"
)

// detectLineEnding returns lf or crlf if v is text in which all lines end that way, and otherwise "".
func detectLineEnding(v fileVersion) string {
	lineCount, crlfCount := strings.Count(v.content, lf), strings.Count(v.content, crlf)
	switch {
	case !v.isText() || lineCount == 0 || strings.Count(v.content, "\r") != crlfCount:
		return ""
	case crlfCount == 0:
		return lf
	case crlfCount == lineCount:
		return crlf
	}
	return ""
}

// convertLineEndings returns v unchanged if its line endings are mixed, or if ending is empty.
func convertLineEndings(v fileVersion, ending string) fileVersion {
	if actual := detectLineEnding(v); actual != "" && ending != "" {
		v.content = strings.ReplaceAll(v.content, actual, ending)
	}
	return v
}

func matchLineEndings(v, reference fileVersion) fileVersion {
	return convertLineEndings(v, detectLineEnding(reference))
}

const encodingAttributePrefix = "working-tree-encoding="

// conversion is how git converts one path between the working tree and a commit, as gitattributes(5) describes.
type conversion struct {
	// isText is set if line endings are converted. isAutoDetected limits that to content that looks like text.
	isText, isAutoDetected bool
	checksOutCRLF          bool
	// unsupportedAttribute is an attribute whose conversion this package does not do, such as filter=lfs.
	unsupportedAttribute string
}

// readConversions returns the conversion of each path in histories.
func readConversions(ctx context.Context, g gitRunner, histories []fileHistory) (map[string]conversion, error) {
	autoCRLF := g.runOptional(ctx, "config", "--type=bool-or-str", "core.autocrlf")
	defaultsToCRLF := autoCRLF == "true" || autoCRLF != "input" && g.runOptional(ctx, "config", "core.eol") == "crlf"
	filterKeys := strings.Split(g.runOptional(ctx, "config", "--name-only", "--get-regexp", `^filter\.`), "\n")
	var paths strings.Builder
	for _, history := range histories {
		paths.WriteString(history.path + "\x00")
	}
	g.stdin = paths.String()
	listing, err := g.run(ctx, "check-attr", "-z", "--stdin", "text", "eol", "filter", "working-tree-encoding")
	conversions := map[string]conversion{}
	const fieldCount = 4 * 3 // the path, name and value of each attribute
	for fields := range slices.Chunk(strings.Split(listing, "\x00"), fieldCount) {
		if len(fields) < fieldCount {
			break
		}
		text, eol, filter, encoding := fields[2], fields[5], fields[8], fields[11]
		hasEOL := eol == "lf" || eol == "crlf"
		c := conversion{
			isText:         text != "unset" && (text != "unspecified" || hasEOL || autoCRLF == "true" || autoCRLF == "input"),
			isAutoDetected: text == "auto" || text == "unspecified" && !hasEOL,
			checksOutCRLF:  eol == "crlf" || !hasEOL && defaultsToCRLF,
		}
		switch {
		case filter == "lfs" || slices.Contains(filterKeys, "filter."+filter+".clean") || slices.Contains(filterKeys, "filter."+filter+".process"):
			c.unsupportedAttribute = "filter=" + filter
		case encoding != "unspecified" && encoding != "unset" && !strings.EqualFold(encoding, "UTF-8"):
			c.unsupportedAttribute = encodingAttributePrefix + encoding
		}
		conversions[fields[0]] = c
	}
	return conversions, err
}

// convertForCheckout returns v as a checkout would write it.
func (c conversion) convertForCheckout(v fileVersion) fileVersion {
	if c.isText && c.checksOutCRLF {
		return convertLineEndings(v, crlf)
	}
	return v
}

// convertForCommit returns v as git add would store it, if the previous commit has committed.
func (c conversion) convertForCommit(v, committed fileVersion) fileVersion {
	looksLikeText := v.isText() && strings.Count(v.content, "\r") == strings.Count(v.content, crlf)
	if c.isText && !v.isSymlink() && (!c.isAutoDetected || looksLikeText && !strings.Contains(committed.content, crlf)) {
		v.content = strings.ReplaceAll(v.content, crlf, lf)
	}
	return v
}
