package tools

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// PageSize limits the result of one call, which is resent as input in every later turn.
const PageSize = 32 << 10

// GetPage returns the page of text with the one-based pageNumber.
func GetPage(text string, pageNumber int) (string, error) {
	switch pages, page := paginate(text), max(pageNumber, 1); {
	case len(pages) == 0:
		return "(empty)", nil
	case page > len(pages):
		return "", fmt.Errorf("there are only %d pages", len(pages))
	case len(pages) == 1:
		return pages[0], nil
	default:
		return fmt.Sprintf("%s\n[page %d of %d]", pages[page-1], page, len(pages)), nil
	}
}

// paginate splits text at line ends where possible, and never inside a character.
func paginate(text string) (pages []string) {
	for len(text) > PageSize {
		splitIndex := strings.LastIndexByte(text[:PageSize], '\n') + 1
		if splitIndex < PageSize/2 {
			for splitIndex = PageSize; !utf8.RuneStart(text[splitIndex]); {
				splitIndex--
			}
		}
		pages = append(pages, text[:splitIndex])
		text = text[splitIndex:]
	}
	if text != "" {
		pages = append(pages, text)
	}
	return pages
}
