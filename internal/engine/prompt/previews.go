package prompt

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
)

const (
	maxPreviewBytes       = 6 << 10
	maxOutputPreviewBytes = 8 << 10
	// maskMargin is how many bytes are read past a preview's end, so that a credential at the boundary is masked whole.
	maskMargin = 8 << 10
)

var existingOutputsHeading = i18n.NewPhrase("Your outputs that already exist, in full", "你的产出中已存在的文件（全文）")

// formatPreview returns up to limit bytes from the start of the file at path, or "" if it is not text.
func (b *builder) formatPreview(name, path string, limit int) string {
	file := b.files.Tree()[path]
	head := b.LoadPrefix(file.Hash, limit+maskMargin)
	isPartial := int64(len(head)) < file.Size
	head = []byte(b.LoadMasker().Mask(b.ctx, string(head)))
	isPartial = isPartial || len(head) > limit
	if isPartial {
		head = trimPartialLine(head[:min(len(head), limit)])
	}
	if len(head) == 0 || !tools.IsText(head) {
		return ""
	}
	if isPartial {
		return Fence(fmt.Sprintf("%s (%d of %d bytes)", name, len(head), file.Size), string(head))
	}
	b.isShownWhole[name] = true
	return Fence(name, string(head))
}

// trimPartialLine drops an incomplete last line from text. If that line is long, it drops only an incomplete UTF-8 sequence.
func trimPartialLine(text []byte) []byte {
	if end := bytes.LastIndexByte(text, '\n'); end > len(text)/2 {
		return text[:end+1]
	}
	for trimCount := 0; trimCount < utf8.UTFMax && trimCount < len(text); trimCount++ {
		if tools.IsText(text[:len(text)-trimCount]) {
			return text[:len(text)-trimCount]
		}
	}
	return text
}

// formatAttachment returns a preview of up to about limit bytes. A table or sheet that does not fit is reduced to its first and
// last rows.
func (b *builder) formatAttachment(note attach.Note, limit int) string {
	path := cmp.Or(note.TextPath, note.Path)
	file := b.files.Tree()[path]
	if len(note.SheetPaths) > 0 && file.Size > int64(min(limit, maxPreviewBytes)) {
		return b.formatWorkbook(note.Path, file, limit)
	}
	limit = min(limit, maxPreviewBytes)
	if extension := strings.ToLower(filepath.Ext(note.Path)); file.Size <= int64(limit) || extension != ".csv" && extension != ".tsv" {
		return b.formatPreview(note.Path, path, limit)
	}
	sample := b.LoadTableSample(file)
	rows := slices.Concat(sample.Head, sample.Tail)
	if len(rows) == 0 || !tools.IsText([]byte(strings.Join(rows, ""))) {
		return b.formatPreview(note.Path, path, limit)
	}
	for i, row := range rows {
		rows[i] = b.LoadMasker().Mask(b.ctx, row)
	}
	rows = textutil.TruncateEach(rows, limit)
	if sample.RowCount == 0 {
		return Fence(fmt.Sprintf("%s (the first rows of %d bytes)", note.Path, file.Size), strings.Join(rows, "\n"))
	}
	if omittedCount := sample.RowCount - len(rows); omittedCount > 0 {
		rows = slices.Insert(rows, len(sample.Head), fmt.Sprintf("[%d rows omitted]", omittedCount))
	}
	return Fence(fmt.Sprintf("%s (%d rows including any header, %d bytes)", note.Path, sample.RowCount, file.Size), strings.Join(rows, "\n"))
}

// addExistingOutputs adds the small files that task must change, unless the prompt already has them.
func (b *builder) addExistingOutputs(task edict.Task) {
	var previews []string
	changes, remainingBytes := b.files.ChangesFromBase(), b.maxContextBytes/6
	for _, path := range task.Outputs {
		if change, isChanged := changes[path]; isChanged && !change.From.Exists() {
			continue // the diff has a new file in full
		}
		file := b.files.Tree()[path]
		if !file.Exists() || file.Mode == workspace.Symlink || b.isShownWhole[path] || file.Size > int64(min(maxOutputPreviewBytes, remainingBytes)) {
			continue
		}
		// Masks can be longer than the values that they replace.
		if preview := b.formatPreview(path, path, 2*maxOutputPreviewBytes); b.isShownWhole[path] {
			previews = append(previews, preview)
			remainingBytes -= len(preview)
		}
	}
	b.addSection(existingOutputsHeading, strings.Join(previews, "\n"))
}
