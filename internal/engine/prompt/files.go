package prompt

import (
	"maps"
	"mime"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/credentials"
	"sansheng/internal/workspace/formats"
	"sansheng/internal/workspace/repo"
)

const (
	maxPreviewCount  = 40
	maxGuideCount    = 8
	maxPathListBytes = 1000

	maxPromptImages = 4
	// bytesPerImage is the size of text that costs about as many tokens as a screenshot.
	bytesPerImage = 8 << 10
)

// addWorkspace adds the file listing and the inputs. texts name the paths that are listed in full, besides the user's own.
func (b *builder) addWorkspace(texts ...string) {
	b.addListing(true, texts...)
	b.addInputs()
}

// addInputs adds a preview of each attachment, and the repository's conventions.
func (b *builder) addInputs() {
	tree := b.files.Tree()
	if len(tree) == 0 {
		return
	}
	b.addWithheldInputs()
	b.addReferenceFiles()

	var previews []string
	notes := slices.DeleteFunc(b.LoadAttachments(), func(note attach.Note) bool { return note.Exclusion != "" })
	previewLimit := b.maxContextBytes / 3 / max(min(len(notes), maxPreviewCount), 1)
	for i, note := range notes {
		if problem := b.Localize(note.Warning); problem != "" {
			previews = append(previews, b.Localize(i18n.WithReason, note.Path, problem))
		}
		if len(note.SheetPaths) > 0 && i < maxPreviewCount {
			previews = append(previews, b.Localize(sheetsFormat, note.Path, textutil.Truncate(strings.Join(note.SheetPaths, ", "), maxPathListBytes)))
		}
		if i < maxPreviewCount {
			previews = append(previews, b.formatAttachment(note, previewLimit))
		}
	}
	b.addImages(attach.ListImages(notes))
	b.addSection(attachmentsHeading, textutil.Truncate(strings.Join(slices.DeleteFunc(previews, func(p string) bool { return p == "" }), "\n"), b.maxContextBytes))

	if b.Request.Repo != "" {
		b.addSection(repositoryHeading, b.Localize(repositoryFormat, repo.HistoryDir))
	}
	var guides []string
	for i, guide := range repo.ListGuides(tree, b.LoadPrefix) {
		if i < maxGuideCount {
			guides = append(guides, b.formatPreview(guide.Path, guide.ContentPath, b.maxContextBytes/(6+2*i*i)))
		}
	}
	b.addSection(conventionsHeading, strings.Join(guides, "\n"))
}

// addImages adds the paths that are images, up to maxPromptImages for each call. The rest can be read with tools.
func (b *builder) addImages(paths []string) {
	limit := len(b.images) + min(maxPromptImages, b.maxContextBytes/bytesPerImage)
	for _, path := range paths {
		if len(b.images) == limit {
			return
		}
		if image, err := tools.DescribeImage(b.ctx, b.files, path); err == nil {
			b.images = append(b.images, image)
		} else if store.IsUnavailable(err) {
			b.RecordError(err)
		}
	}
}

// addChangedImages adds the images that the steps have created or changed, and the rendered pages of such documents. The number of
// images is limited, so each document's first page precedes any second page.
func (b *builder) addChangedImages() {
	imagesByPage := [][]string{nil}
	for _, path := range slices.Sorted(maps.Keys(b.files.ChangesFromBase())) {
		if hasImageExtension(path) {
			imagesByPage[0] = append(imagesByPage[0], path)
		}
		if !formats.IsDocument(path) {
			continue
		}
		for index, image := range b.files.Tree().ListPageImages(path) {
			if index == len(imagesByPage) {
				imagesByPage = append(imagesByPage, nil)
			}
			imagesByPage[index] = append(imagesByPage[index], image)
		}
	}
	b.addImages(slices.Concat(imagesByPage...))
}

func hasImageExtension(path string) bool {
	return strings.HasPrefix(mime.TypeByExtension(filepath.Ext(path)), "image/")
}

func (b *builder) addChanges(heading i18n.Phrase, limit int) {
	b.addDiff(heading, "files", b.files.ChangesFromBase(), limit)
}

// addDiff adds up to limit bytes of the diff of changes, in a fence with that name.
func (b *builder) addDiff(heading i18n.Phrase, name string, changes workspace.Changes, limit int) {
	diff, err := b.files.Diff(b.ctx, changes, limit)
	b.RecordError(err)
	if diff != "" {
		b.addSection(heading, Fence(name, tools.AppendDiffPath(b.LoadMasker().Mask(b.ctx, diff), name)))
	}
}

// isDistinguishingTool reports whether tool is worth listing, because only some ministries can use it.
func isDistinguishingTool(tool string, commandsEnabled bool) bool {
	return tool == tools.Fetch || tool == tools.Run && commandsEnabled
}

// addCapabilities describes a ministry's command environment and skills. Skills are listed here and read on demand.
func (b *builder) addCapabilities(step *edict.Step) {
	if b.PlanApproval == edict.FastTrack {
		return
	}
	agent := b.LoadRoster().GetStepAgent(step)
	if slices.Contains(agent.Tools, tools.Run) {
		b.addCommandEnvironment()
	}
	text := formatBullets(describeSkills(agent.Skills))
	if slices.ContainsFunc(agent.Skills, func(skill agents.Skill) bool { return skill.Spec != nil }) {
		text += "\n" + b.Localize(parallelSkillsText)
	}
	b.addSection(skillsHeading, text)
	b.addDocumentSkill(agent)
}

var (
	withheldInputsHeading = i18n.NewPhrase("Withheld from you", "未提供的内容")
	excludedPathsFormat   = i18n.NewPhrase("These exist on the user's machine but were left out of the workspace; do not create them: %s", "以下内容存在于皇上的机器上，但未放入工作区；请勿创建：%s")
	masksHeading          = i18n.NewPhrase("Masked credentials", "凭据标记")
	masksFormat           = i18n.NewPhrase("%s… stands for a possible credential. The files have the real value, and commands use it. When you edit a file, copy its masks unchanged, and the values are kept.", "%s… 代表疑似凭据的内容。文件中仍是真实值，命令也使用真实值。修改文件时请原样保留这些标记，真实值即会保留。")
)

// addWithheldInputs names the files that were left out.
func (b *builder) addWithheldInputs() {
	var paths []string
	if source := b.LoadRepo(); source != nil {
		paths = source.CredentialFiles
	}
	for _, note := range b.LoadAttachments() {
		if note.Exclusion != "" {
			paths = append(paths, note.Path)
		}
	}
	if len(paths) > 0 {
		b.addSection(withheldInputsHeading, b.Localize(excludedPathsFormat, textutil.Truncate(i18n.JoinList(b.Lang, paths), maxPathListBytes)))
	}
}

// addMaskNotice explains masks if the prompt so far has one, or if the files have a known secret.
func (b *builder) addMaskNotice() {
	if b.LoadMasker().ContainsMask(b.text.String()) || len(b.LoadInventory().Secrets) > 0 {
		b.addSection(masksHeading, b.Localize(masksFormat, credentials.MaskPrefix))
	}
}
