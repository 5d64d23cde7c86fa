package audience

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
)

// Limits on an answer from an edict's files.
const (
	maxPreviewFiles = 8
	maxReferences   = 5
	maxQuoteBytes   = 600
)

// AnswerFromFiles answers text from the files of the edict id, and of any other accessible edict that the agent opens. The
// answer ends with the references that were found in those files, or with a statement that there is none.
func (c *Conversation) AnswerFromFiles(ctx context.Context, text string, id edict.ID) (string, error) {
	execCtx := &tools.ExecutionContext{}
	entry, description, err := c.openEdict(ctx, execCtx, id)
	if err != nil {
		return "", err
	}
	loop := c.newReadLoop(text, execCtx, tools.FileToolNames)
	loop.request.Messages[0].Content = c.Agent.RenderPrompt(agents.PromptLookup, c.Roster)
	loop.request.Messages[len(loop.request.Messages)-1].Content += "\n\n" + description + "\n" + previewResults(ctx, execCtx, entry)
	for isLastAttempt := false; ; isLastAttempt = true {
		reply, err := loop.run(ctx)
		if err != nil {
			return "", err
		}
		answer, references, parseErr := agents.ParseLookup(reply)
		confirmed, referenceErr := c.checkReferences(ctx, references)
		replyErr := errors.Join(parseErr, referenceErr)
		switch {
		case replyErr != nil && !isLastAttempt && loop.callCount < MaxTurns:
			loop.addUserMessage(fmt.Sprintf("That reply cannot be used: %s. Reply again, with the JSON object alone.", replyErr))
		case parseErr != nil:
			return "", i18n.AudienceReplyUnreadable.Err(c.Agent.ID, parseErr)
		default:
			return formatAnswer(answer, confirmed, c.Roster.Lang), ctx.Err()
		}
	}
}

// previewResults returns the start of each of entry's results, so that most answers need no tool call.
func previewResults(ctx context.Context, execCtx *tools.ExecutionContext, entry store.Entry) string {
	candidates := slices.Clone(entry.Files)
	for _, step := range entry.Steps {
		candidates = append(candidates, step.Outputs...)
	}
	var paths, texts []string
	for _, path := range candidates {
		if len(paths) == maxPreviewFiles || slices.Contains(paths, path) || !execCtx.Files.Tree()[path].Exists() {
			continue
		}
		call := llm.ToolCall{Name: "read_file", Arguments: []byte(prompt.EncodeJSON(map[string]string{"path": path}))}
		text, err := tools.Call(ctx, execCtx, tools.FilterByName(call.Name), call)
		if err == nil && execCtx.TakeImageMessages() == nil { // the listing names the other files
			paths, texts = append(paths, path), append(texts, text)
		}
	}
	var previews []string
	for i, text := range textutil.TruncateEach(texts, tools.PageSize) {
		previews = append(previews, prompt.Fence(paths[i], text))
	}
	return strings.Join(previews, "\n")
}

// checkReferences returns the valid references, and an error for the model that describes the others.
func (c *Conversation) checkReferences(ctx context.Context, references []agents.Reference) (confirmed []agents.Reference, err error) {
	var errs []error
	for i, reference := range references[:min(len(references), maxReferences)] {
		if err := c.checkReference(ctx, reference); err != nil {
			errs = append(errs, fmt.Errorf("reference %d: %w", i+1, err))
		} else if !slices.Contains(confirmed, reference) {
			confirmed = append(confirmed, reference)
		}
	}
	return confirmed, errors.Join(errs...)
}

func (c *Conversation) checkReference(ctx context.Context, reference agents.Reference) error {
	entry, err := c.getAccessibleEdict(ctx, reference.Edict)
	if err != nil {
		return err
	}
	files, err := c.Reader.Open(ctx, entry.Record).OpenWorkspace()
	if err != nil {
		return err
	}
	if !files.Tree()[reference.Path].Exists() {
		return fmt.Errorf("edict %s has no file %q", reference.Edict, reference.Path)
	}
	if len(reference.Quote) > maxQuoteBytes {
		return fmt.Errorf("the quote has %d bytes, and the limit is %d", len(reference.Quote), maxQuoteBytes)
	}
	text, err := tools.ReadText(ctx, files, reference.Path)
	if err != nil {
		return err
	}
	if !containsQuote(text, reference.Quote) {
		return fmt.Errorf("%s does not contain the quote %q", reference.Path, reference.Quote)
	}
	return nil
}

// markupRemover removes the Markdown that converters add, which models omit when they quote.
var markupRemover = strings.NewReplacer("*", "", `\`, "", "`", "", "|", " ")

// containsQuote ignores white space and markup. A part of a number does not match: "4.2" is not in "14.25".
func containsQuote(text, quote string) bool {
	normalize := func(s string) string { return strings.Join(strings.Fields(markupRemover.Replace(s)), " ") }
	quote = normalize(strings.ToValidUTF8(quote, ""))
	if quote == "" {
		return false
	}
	const digits = "0123456789"
	pattern := regexp.QuoteMeta(quote)
	if strings.ContainsAny(quote[:1], digits) {
		pattern = `(?:^|[^\d.]|\D\.)` + pattern
	}
	if strings.ContainsAny(quote[len(quote)-1:], digits) {
		pattern += `(?:[^\d.]|\.\D|\.?$)`
	}
	return regexp.MustCompile(pattern).MatchString(normalize(text))
}

func formatAnswer(answer string, references []agents.Reference, lang i18n.Lang) string {
	paragraphs := []string{removeReferenceLabels(answer)}
	for _, reference := range references {
		line := i18n.LookupReference.Format(lang, i18n.LookupReferenceLabel, reference.Edict, reference.Path, reference.Quote)
		paragraphs = append(paragraphs, documents.EscapeQuote(strings.Join(strings.Fields(line), " ")))
	}
	if len(references) == 0 {
		paragraphs = append(paragraphs, i18n.LookupUnsupported.Format(lang))
	}
	return strings.Join(paragraphs, "\n\n")
}

var referenceLabelPattern = regexp.MustCompile(`(?i)(?:` + i18n.LookupReferenceLabel.En + `|` + i18n.LookupReferenceLabel.Zh + `)[:：] ?`)

// removeReferenceLabels removes the label of a checked reference from a model's reply. Models copy it from the history.
func removeReferenceLabels(reply string) string {
	return referenceLabelPattern.ReplaceAllString(reply, "")
}
