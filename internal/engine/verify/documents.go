package verify

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/verify/trace"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/formats"
)

const (
	// maxMissesPerKind limits the findings of one kind in one document. One more finding counts the others.
	maxMissesPerKind = 15
	// maxDataFileBytes limits a generated data file that is used as evidence.
	maxDataFileBytes = 16 << 20
)

var (
	dataFilePattern = regexp.MustCompile(`(?i)\.(csv|tsv|jsonl?|xlsx)$`)
	// projectDocumentPattern matches the documents of a software project, whose links are not citations.
	projectDocumentPattern = regexp.MustCompile(`(?i)^(readme|changelog|changes|history|contributing|install|deploy|license|security|agents|claude)`)
)

// Evidence is what the figures, quotations and citations of documents are looked up in.
type Evidence struct {
	trace.Evidence
	// HasSources is set if the edict has an attachment or a fetched page. Otherwise only citations are looked up.
	HasSources bool
	// IsRepository is set if the edict works on a repository, whose documents link to pages without relying on them.
	IsRepository bool
	// ImagePaths are the attached images and rendered pages, in which code cannot look up a figure.
	ImagePaths []string
}

// TraceDocuments returns the figures, quotations and citations of the changed prose files that the evidence does not support.
// It calls loadEvidence only if there is such a file.
func (t *Task) TraceDocuments(ctx context.Context, loadEvidence func() (Evidence, error)) ([]edict.Finding, error) {
	changes := t.getChanges()
	paths := slices.DeleteFunc(changes.Paths(), func(name string) bool {
		file := changes[name].To
		return edict.IsWithin(name, edict.BuildDirectory) || !file.Exists() || file.Mode == workspace.Symlink || !formats.IsProse(name) || fixturePattern.MatchString(name) && !slices.Contains(t.PlanOutputs, name)
	})
	if len(paths) == 0 {
		return nil, nil
	}
	evidence, err := loadEvidence()
	if err != nil {
		return nil, err
	}
	if !evidence.HasSources {
		paths = slices.DeleteFunc(paths, func(name string) bool {
			return evidence.IsRepository || projectDocumentPattern.MatchString(path.Base(name))
		})
	}
	var findings []edict.Finding
	var documents []trace.Document
	for _, name := range paths {
		before, after, err := t.Final.ReadVersions(ctx, changes[name])
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		document := trace.Document{Path: name}
		document.Text, err = formats.ExtractText(ctx, name, after)
		if len(document.Text) > trace.MaxDocumentBytes {
			document.Text, err = "", trace.ErrDocumentTooLarge
		}
		if err != nil && evidence.HasSources {
			findings = append(findings, t.newFinding(edict.FindingUnverifiedFigure, t.findAuthor(name), i18n.FindingNotTraced, name, err))
		}
		if before != nil {
			document.OriginalText, _ = formats.ExtractText(ctx, name, before) // if it is unreadable, the whole document is new
		}
		if len(document.OriginalText) > trace.MaxDocumentBytes {
			document.OriginalText = ""
		}
		document.Text, document.OriginalText = t.Masker.MaskKnown(document.Text), t.Masker.MaskKnown(document.OriginalText)
		documents = append(documents, document)
	}
	if !evidence.HasSources {
		return t.describeMisses(trace.FindUnfetchedSources(documents, evidence.Evidence)), ctx.Err()
	}
	if err := t.addGeneratedData(ctx, changes, &evidence.Evidence); err != nil {
		return nil, err
	}
	misses, err := trace.FindMisses(ctx, documents, evidence.Evidence)
	if err != nil {
		return nil, fmt.Errorf("look up figures and quotations: %w", err)
	}
	return append(findings, t.addImageHint(t.describeMisses(misses), evidence.ImagePaths)...), ctx.Err()
}

// addImageHint tells the author and the inspector how to resolve an unverified figure that was read from an image.
func (t *Task) addImageHint(findings []edict.Finding, imagePaths []string) []edict.Finding {
	if len(imagePaths) == 0 {
		return findings
	}
	const maxListedImages = 3
	names := i18n.JoinList(t.Lang, imagePaths[:min(len(imagePaths), maxListedImages)])
	if len(imagePaths) > maxListedImages {
		names += "…"
	}
	for i, finding := range findings {
		if finding.Kind == edict.FindingUnverifiedFigure {
			findings[i].Detail += " " + i18n.FindingFigureMayBeInImage.Format(t.Lang, names)
		}
	}
	return findings
}

// addGeneratedData adds the data files that commands wrote as command output. Their input is every command and script, so a
// figure that a model typed into one of those does not count.
func (t *Task) addGeneratedData(ctx context.Context, changes workspace.Changes, evidence *trace.Evidence) error {
	var inputs []string
	for _, command := range evidence.Commands {
		inputs = append(inputs, command.Input)
	}
	for name, text := range evidence.AuthoredText {
		if !formats.IsProse(name) {
			inputs = append(inputs, text)
		}
	}
	var outputs []string
	for _, name := range changes.Paths() {
		file := changes[name].To
		if _, isAuthored := evidence.AuthoredText[name]; isAuthored || !file.Exists() || file.Size > maxDataFileBytes || !dataFilePattern.MatchString(name) {
			continue
		}
		content, err := t.Final.ReadContent(ctx, file)
		if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
		text := string(content)
		if formats.IsDocument(name) {
			text, _ = formats.ExtractText(ctx, name, content) // an unreadable workbook supports no figure
		}
		outputs = append(outputs, text)
	}
	if outputs != nil {
		evidence.Commands = append(evidence.Commands, trace.Command{Input: strings.Join(inputs, "\n"), Output: strings.Join(outputs, "\n\n")})
	}
	return nil
}

func (t *Task) describeMisses(misses []trace.Miss) (findings []edict.Finding) {
	type group struct {
		path string
		kind edict.FindingKind
	}
	var groups []group
	textsByGroup := map[group][]string{}
	for _, miss := range misses {
		key := group{miss.Path, miss.Kind}
		textsByGroup[key] = append(textsByGroup[key], miss.Text)
		if count := len(textsByGroup[key]); count <= maxMissesPerKind {
			findings = append(findings, t.describeMiss(miss))
		} else if count == maxMissesPerKind+1 {
			groups = append(groups, key)
		}
	}
	for _, key := range groups {
		others := textsByGroup[key][maxMissesPerKind:]
		findings = append(findings, t.newFinding(key.kind, t.findAuthor(key.path), i18n.FindingMoreMisses, key.path, len(others), t.formatNames(others)))
	}
	return findings
}

func (t *Task) describeMiss(miss trace.Miss) edict.Finding {
	author, text := t.findAuthor(miss.Path), t.formatNames([]string{miss.Text})
	switch {
	case miss.Kind == edict.FindingUnfetchedSource:
		return t.newFinding(miss.Kind, author, i18n.FindingUnfetchedSource, miss.Path, text)
	case miss.Kind == edict.FindingUnverifiedQuote && miss.CitedSource != "":
		return t.newFinding(miss.Kind, author, i18n.FindingCitedQuote, miss.Path, miss.CitedSource, text)
	case miss.Kind == edict.FindingUnverifiedQuote:
		return t.newFinding(miss.Kind, author, i18n.FindingQuote, miss.Path, text)
	case miss.CitedSource != "":
		return t.newFinding(miss.Kind, author, i18n.FindingCitedFigure, miss.Path, text, miss.CitedSource, miss.Context)
	}
	return t.newFinding(miss.Kind, author, i18n.FindingFigure, miss.Path, text, miss.Context)
}
