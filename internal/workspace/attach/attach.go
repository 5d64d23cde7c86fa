// Package attach imports the files and directories that a user attaches as workspace files.
//
//	tree, notes, err := attach.Import(ctx, []string{"sales.xlsx", "contracts"}, store.PutStream)
//	text := tree[attach.GetTextPath("inputs/sales.xlsx")]
package attach

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach/convert"
)

// TextDir holds the extracted text of the attachments that are not plain UTF-8.
const TextDir = edict.InputsDir + "/.text"

// PutFunc streams content into the store.
type PutFunc func(ctx context.Context, content io.Reader) (edict.Hash, int64, error)

// Note describes one attached file and how it can be read.
type Note struct {
	Path string `json:"path"`
	// TextPath is the workspace path of the file's text, if that is not the file itself.
	TextPath string `json:"text,omitempty"`
	// SheetPaths are the workspace paths of its sheets as CSV.
	SheetPaths []string `json:"sheets,omitempty"`
	// ImagePaths are the workspace paths of its rendered pages, or of the images in an email.
	ImagePaths []string `json:"images,omitempty"`
	// IsImage is set for an image, which models receive instead of text.
	IsImage bool `json:"image,omitempty"`
	// IsNamed is set if the user specified this file explicitly, and not only a directory that contains it.
	IsNamed bool `json:"named,omitempty"`
	// Exclusion is set for an entry that is not in the workspace.
	Exclusion Exclusion `json:"exclusion,omitempty"`
	// Warning is a formatted message about what could not be read or may be wrong. It does not repeat Path.
	Warning i18n.Phrase `json:"problem,omitzero"`
}

// Import stores the files and directories at paths. It returns a tree under inputs/, which also has the text extracted from
// documents, and a note for each file, in the order given.
func Import(ctx context.Context, paths []string, put PutFunc) (workspace.Tree, []Note, error) {
	files, err := findFiles(paths)
	if err != nil || len(files) == 0 {
		return nil, nil, err
	}
	textBuffer, err := convert.NewTempBuffer()
	if err != nil {
		return nil, nil, err
	}
	defer textBuffer.Remove()
	im, notes := importer{put, workspace.Tree{}, textBuffer, new(convert.MaxPageImages)}, make([]Note, len(files))
	for i, f := range files {
		if notes[i], err = im.importFile(ctx, f); err != nil {
			return nil, nil, err
		}
		notes[i].IsNamed = f.isNamed
	}
	return im.tree, notes, nil
}

// ListImages returns the paths of the attachments that are images, and then those of the images that came from documents.
func ListImages(notes []Note) (paths []string) {
	for _, note := range notes {
		if note.IsImage {
			paths = append(paths, note.Path)
		}
	}
	for _, note := range notes {
		paths = append(paths, note.ImagePaths...)
	}
	return paths
}

// GetTextPath returns the path at which an attachment's extracted text is stored, or "" for a path outside inputs/.
func GetTextPath(path string) string {
	name, ok := strings.CutPrefix(path, edict.InputsDir+"/")
	if !ok {
		return ""
	}
	return TextDir + "/" + name + ".txt"
}

type importer struct {
	put        PutFunc
	tree       workspace.Tree
	textBuffer *convert.TempBuffer
	// remainingPageImages is shared by all the files.
	remainingPageImages *int
}

func (im importer) importFile(ctx context.Context, f file) (Note, error) {
	if f.exclusion != "" {
		return Note{Path: f.workspacePath, Exclusion: f.exclusion, Warning: exclusionWarnings[f.exclusion]}, nil
	}
	sourceFile, err := f.open()
	if err != nil {
		return Note{}, newOpenError(f.sourcePath(), err)
	}
	defer sourceFile.Close()
	if err := im.save(ctx, f.workspacePath, io.NewSectionReader(sourceFile, 0, f.size)); err != nil {
		return Note{}, err
	}
	if f.size == 0 && f.dir != "" && !convert.IsDocument(f.workspacePath) && !strings.EqualFold(path.Ext(f.workspacePath), ".csv") {
		return Note{Path: f.workspacePath}, nil // source trees have empty files on purpose
	}
	return im.extractText(ctx, f, io.NewSectionReader(sourceFile, 0, f.size))
}

// extractText stores a file's text and sheets.
func (im importer) extractText(ctx context.Context, f file, content *io.SectionReader) (Note, error) {
	note := Note{Path: f.workspacePath}
	if convert.IsImage(content) {
		note.IsImage = true
		return note, nil
	}
	var savedPaths []string
	result, convertErr := convert.ExtractText(ctx, convert.Source{
		Name: f.workspacePath, Content: content,
		SaveSheet: func(name string, csv io.Reader) (string, error) {
			path := makeSheetPath(f.workspacePath, name, note.SheetPaths)
			note.SheetPaths = append(note.SheetPaths, path)
			return path, im.save(ctx, path, csv)
		},
		RemainingPageImages: im.remainingPageImages,
		SaveFile: func(name string, content []byte) (string, error) {
			path := makePartPath(f.workspacePath, name, len(savedPaths)+1)
			savedPaths = append(savedPaths, path)
			if convert.IsImage(bytes.NewReader(content)) {
				note.ImagePaths = append(note.ImagePaths, path)
			}
			return path, im.save(ctx, path, bytes.NewReader(content))
		},
	}, im.textBuffer)
	text, err := im.textBuffer.Drain()
	_, isLocalized := errors.AsType[*i18n.Error](convertErr)
	switch {
	case err != nil:
		return Note{}, err
	case i18n.IsInvalid(convertErr):
		return Note{}, i18n.AttachOpenFailed.Invalid(f.sourcePath(), convertErr)
	case isLocalized:
		for _, path := range slices.Concat(note.SheetPaths, savedPaths) {
			delete(im.tree, path)
		}
		return im.noteUnreadable(ctx, f.workspacePath, convertErr)
	case convertErr != nil || result.IsPlain:
		return note, convertErr
	}
	note.TextPath, note.Warning = GetTextPath(f.workspacePath), formatWarnings(result.Warnings...)
	return note, im.save(ctx, note.TextPath, text)
}

// noteUnreadable returns the note of a file that has no text. An RTF or EML file is ASCII, so previews and tools would show its
// escapes; the reason is stored as its text instead.
func (im importer) noteUnreadable(ctx context.Context, workspacePath string, reason error) (Note, error) {
	note := Note{Path: workspacePath, Warning: formatWarnings(reason)}
	if !i18n.AttachRTF.Is(reason) && !strings.EqualFold(path.Ext(workspacePath), ".eml") {
		return note, nil
	}
	note.TextPath = GetTextPath(workspacePath)
	return note, im.save(ctx, note.TextPath, strings.NewReader("[not read: "+note.Warning.En+"]\n"))
}

func (im importer) save(ctx context.Context, path string, content io.Reader) error {
	if _, err := edict.CleanPath(path); err != nil {
		return i18n.AttachBadName.Invalid(path)
	}
	hash, size, err := im.put(ctx, content)
	im.tree[path] = workspace.File{Hash: hash, Size: size}
	return cmp.Or(err, ctx.Err())
}

// makeSheetPath returns a path for a sheet's CSV that is valid on every platform and is not in usedPaths.
func makeSheetPath(workbook, sheet string, usedPaths []string) string {
	stem := strings.TrimSuffix(GetTextPath(workbook), ".txt") + "/" + cmp.Or(sanitizeName(sheet), "Sheet")
	path := stem + ".csv"
	for n := 2; slices.ContainsFunc(usedPaths, func(other string) bool { return strings.EqualFold(other, path) }); n++ {
		path = fmt.Sprintf("%s (%d).csv", stem, n)
	}
	return path
}

// makePartPath returns the path of a file that was extracted from document. number makes the path unique.
func makePartPath(document, name string, number int) string {
	extension := textutil.Truncate(path.Ext(name), maxExtensionLength)
	name = sanitizeName(strings.TrimSuffix(name, path.Ext(name))) + sanitizeName(extension)
	return fmt.Sprintf("%s/%d-%s", strings.TrimSuffix(GetTextPath(document), ".txt"), number, strings.TrimRight(name, ". "))
}

// sanitizeName returns name without the characters that some platform forbids in a file name.
func sanitizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, textutil.TruncateLine(name, 120))
}

// formatWarnings formats the first few warnings in both languages.
func formatWarnings(warnings ...error) i18n.Phrase {
	const maxWarnings = 6 // a workbook's extracted text lists all of its warnings
	format := func(lang i18n.Lang) string {
		var clauses []string
		for _, warning := range warnings[:min(len(warnings), maxWarnings)] {
			clauses = append(clauses, i18n.LocalizeError(warning, lang))
		}
		if len(warnings) > maxWarnings {
			clauses = append(clauses, "…")
		}
		return i18n.JoinClauses(lang, clauses)
	}
	return i18n.Phrase{En: format(i18n.English), Zh: format(i18n.Chinese)}
}
