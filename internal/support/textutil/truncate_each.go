package textutil

import "slices"

// TruncateEach returns texts, shortened to at most limit bytes in total. The bytes that a short text does not use go to the
// longer ones. A text whose share cannot hold an ellipsis becomes empty.
func TruncateEach(texts []string, limit int) []string {
	indexes := make([]int, len(texts))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return len(texts[a]) - len(texts[b]) })
	truncated := make([]string, len(texts))
	for doneCount, index := range indexes {
		share := limit / (len(texts) - doneCount)
		if text := Truncate(texts[index], share); len(text) <= share {
			truncated[index] = text
			limit -= len(text)
		}
	}
	return truncated
}
