package chat

import (
	"context"
	"fmt"
	"path"
	"strings"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// maxDeliverables is how many deliverables are sent or listed. The rest are only counted.
const maxDeliverables = 10

func formatHeadline(record *edict.Record, state edict.State) string {
	return fmt.Sprintf("%s · %s · %s", state.Name().Format(record.Lang), textutil.TruncateLine(record.Title, 200), record.ID)
}

// formatSteps returns one line for each step, each preceded by a newline.
func (r *relay) formatSteps(ctx context.Context, view court.View) (lines string) {
	roster := r.court.Artifacts.OpenSnapshot(ctx, view.Record).LoadRoster()
	for _, step := range view.Steps {
		lines += fmt.Sprintf("\n%s %s · %s", step.State.Symbol(), roster.DisplayName(step.Ministry), textutil.TruncateLine(step.Title, 200))
	}
	return lines
}

// buildProgressMessage returns a message with the state of an edict and its steps.
func (r *relay) buildProgressMessage(ctx context.Context, view court.View) outboundMessage {
	msg := outboundMessage{text: formatHeadline(&view.Record, view.State) + r.formatSteps(ctx, view), lang: view.Lang, edict: view.ID}
	switch {
	case view.State.IsWorking():
		msg.buttons = []verb{verbPause, verbCancel}
	case view.State.IsHalted():
		msg.buttons = []verb{verbResume, verbCancel}
	}
	return msg
}

// buildStatusMessage describes an edict and the commands available for it.
func (dest destination) buildStatusMessage(ctx context.Context, view court.View, withFiles bool) (msg outboundMessage, err error) {
	msg = outboundMessage{text: formatOutcome(view), lang: view.Lang, edict: view.ID}
	switch {
	case view.State.IsWorking():
		msg = dest.buildProgressMessage(ctx, view)
	case view.State == edict.AwaitingRuling:
		err = dest.addRulingRequest(ctx, &msg, view)
	case view.State.IsHalted():
		msg.addHint(i18n.ChatHintResume, verbResume, verbCancel)
	case view.State.IsRetryable():
		msg.addHint(i18n.ChatHintRetry, verbRetry)
	}
	if withFiles && err == nil {
		err = dest.attachDeliverables(ctx, &msg, view)
	} else if view.State.IsEnded() {
		msg.addHint(i18n.ChatHintFiles, verbFiles)
	}
	return msg, err
}

// addHint appends a paragraph that names commands for the message's edict, and their buttons.
func (msg *outboundMessage) addHint(hint i18n.Phrase, buttons ...verb) {
	msg.text += "\n\n" + hint.Format(msg.lang, msg.edict)
	msg.buttons = append(msg.buttons, buttons...)
}

// addRulingRequest adds the ruling choices to msg. A vetoed draft is attached with its reviews, since it is the subject of
// the ruling.
func (dest destination) addRulingRequest(ctx context.Context, msg *outboundMessage, view court.View) error {
	msg.rulingRequestNumber = view.Record.RulingRequestCount
	if view.Record.StepAwaitingRuling == "" && view.Question == "" {
		msg.text += "\n" + dest.formatSteps(ctx, view)
		if _, err := dest.attachDocuments(ctx, msg, view, delivery.Draft, delivery.Review); err != nil {
			return err
		}
	}
	msg.text += "\n\n" + i18n.ChatReplyWith.Format(msg.lang)
	for _, ruling := range view.Rulings {
		v := verb(ruling)
		usage := verbLabels[v].Format(msg.lang)
		if ruling.RequiresText() {
			usage += " …"
		}
		if description := view.Record.DescribeRuling(ruling).Format(msg.lang); description != usage {
			usage += " → " + description
		}
		msg.text += "\n" + usage
		if v != verbAnswer {
			msg.buttons = append(msg.buttons, v)
		}
	}
	return nil
}

// attachDocuments attaches the documents of the given kinds, as of view.
func (dest destination) attachDocuments(ctx context.Context, msg *outboundMessage, view court.View, kinds ...delivery.Kind) (*delivery.Bundle, error) {
	bundle, err := delivery.NewBundle(ctx, dest.court.Artifacts.OpenSnapshot(ctx, view.Record), nil)
	if err != nil {
		return nil, err
	}
	texts, err := bundle.RenderDocuments(ctx, true)
	if err != nil {
		return nil, err
	}
	var blobs [][]byte
	for _, kind := range kinds {
		blobs = append(blobs, []byte(texts[kind]))
		msg.files = append(msg.files, File{Name: fmt.Sprintf("%s-%s.md", view.ID, kind), Hash: edict.HashOf([]byte(texts[kind]))})
	}
	return bundle, dest.blobs.PutBlobs(ctx, blobs...)
}

// attachDeliverables attaches the memorial, and as many deliverables as the chat's limits allow.
func (dest destination) attachDeliverables(ctx context.Context, msg *outboundMessage, view court.View) error {
	bundle, err := dest.attachDocuments(ctx, msg, view, delivery.Memorial)
	if err != nil {
		return err
	}
	sentCount, omittedCount := 0, 0
	for _, name := range bundle.ListPaths() {
		file := bundle.GetFile(name)
		if file.Size == 0 {
			continue // platforms reject empty files
		}
		if sentCount == maxDeliverables || file.Size > dest.sender.Limits(dest.chat).MaxFileBytes {
			omittedCount++
			continue
		}
		if path.Ext(name) == ".patch" { // generated on demand, so not yet in the store
			content, err := bundle.Open(ctx, name)
			if err == nil {
				_, _, err = dest.blobs.PutStream(ctx, content)
				_ = content.Close()
			}
			if err != nil {
				return fmt.Errorf("store patch %q: %w", name, err)
			}
		}
		sentCount++
		msg.files = append(msg.files, File{Name: strings.ReplaceAll(name, "/", "_"), Hash: file.Hash})
	}
	if omittedCount > 0 {
		msg.text += "\n\n" + i18n.ChatFilesOmitted.Format(msg.lang, omittedCount, view.ID)
	}
	return nil
}
