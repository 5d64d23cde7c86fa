package chat

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// verb is a chat command name. The verb of an order or a ruling has the same name as that order or ruling.
type verb string

const (
	verbHelp    verb = "help"
	verbStatus  verb = "status"
	verbFiles   verb = "files"
	verbRetry   verb = "retry"
	verbPause        = verb(edict.Pause)
	verbResume       = verb(edict.Resume)
	verbCancel       = verb(edict.Cancel)
	verbSteer        = verb(edict.Steer)
	verbApprove      = verb(edict.RulingApprove)
	verbRedraft      = verb(edict.RulingRedraft)
	verbAnswer       = verb(edict.RulingAnswer)
	verbAbandon      = verb(edict.RulingAbandon)
)

var verbLabels = map[verb]i18n.Phrase{
	verbHelp: i18n.ChatVerbHelp, verbStatus: i18n.ChatVerbStatus, verbFiles: i18n.ChatVerbFiles, verbRetry: i18n.ChatVerbRetry,
	verbPause: i18n.ChatVerbPause, verbResume: i18n.ChatVerbResume, verbCancel: i18n.ChatVerbCancel, verbSteer: i18n.ChatVerbSteer,
	verbApprove: i18n.ChatVerbApprove, verbRedraft: i18n.ChatVerbRedraft, verbAnswer: i18n.ChatVerbAnswer, verbAbandon: i18n.ChatVerbAbandon,
}

func (v verb) isRuling() bool { return slices.Contains(edict.Rulings, edict.Ruling(v)) }

// appliesTo reports whether an edict in state can be the target of v.
func (v verb) appliesTo(state edict.State) bool {
	switch {
	case v.isRuling():
		return state == edict.AwaitingRuling
	case v == verbPause:
		return state.IsWorking()
	case v == verbResume:
		return state.IsHalted()
	case v == verbRetry:
		return state.IsRetryable()
	case v == verbFiles:
		return state.IsEnded()
	}
	return !state.IsEnded()
}

// maxCandidates limits the edicts that a command without an edict ID chooses from.
const maxCandidates = 20

// command is a message that begins with a verb.
type command struct {
	verb     verb
	argument string
	// isExplicit is set by a slash or a button. Otherwise the message may be a sentence that happens to begin with a verb.
	isExplicit bool
}

func parseCommand(text string) (cmd command) {
	text = strings.TrimSpace(text)
	word := strings.TrimLeft(text, "/／")
	cmd.isExplicit = word != text
	if end := strings.IndexFunc(word, isVerbDelimiter); end >= 0 {
		word, cmd.argument = word[:end], strings.TrimSpace(strings.TrimLeft(word[end:], verbDelimiters))
	}
	for v, name := range verbLabels {
		if strings.EqualFold(word, name.En) || word == name.Zh {
			cmd.verb = v
		}
	}
	if cmd.isExplicit && word == "start" { // what Telegram sends when a chat is opened
		cmd.verb = verbHelp
	}
	return cmd
}

// verbDelimiters is the punctuation that may follow a verb.
const verbDelimiters = ":：,，.。!！"

func isVerbDelimiter(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(verbDelimiters, r)
}

// cutFirstWord splits text at its first white space, which may be a line break.
func cutFirstWord(text string) (word, rest string) {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// resolveCommand returns the message's command and its target edict. A message without a verb goes to the Crown Prince.
func (req *inboundRequest) resolveCommand(ctx context.Context) (cmd command, target store.ChatSubscription, err error) {
	cmd = parseCommand(req.Text)
	if req.ButtonData != "" {
		verbName, messageName, _ := strings.Cut(req.ButtonData, " ")
		cmd = parseCommand("/" + verbName)
		req.ReplyTo = messageName
	}
	req.quoted, err = req.store.FindOutboxMessage(ctx, req.name, req.chat, req.ReplyTo)
	if err != nil {
		return cmd, target, err
	}
	id := req.quoted.Edict
	if word, rest := cutFirstWord(cmd.argument); cmd.verb != "" && edict.ID(word).Validate() == nil {
		if namedSubscription, err := req.findSubscription(ctx, edict.ID(word)); err != nil {
			return cmd, target, err
		} else if namedSubscription.Edict != "" {
			id, cmd.argument = namedSubscription.Edict, strings.TrimSpace(rest)
		}
	}
	target, err = req.findSubscription(ctx, id)
	if err != nil {
		return cmd, target, err
	}
	// A verb with more text and no slash is prose ("Cancel the second step"), unless it is a ruling that takes text.
	if takesText := req.quoted.RulingRequestNumber > 0 && edict.Ruling(cmd.verb).RequiresText(); !cmd.isExplicit && cmd.argument != "" && !takesText {
		cmd.verb = ""
	}
	if cmd.verb != "" || req.quoted.RulingRequestNumber == 0 {
		return cmd, target, nil
	}
	record, err := req.court.Records.GetRecord(ctx, req.quoted.Edict)
	if err != nil || record.State != edict.AwaitingRuling {
		return cmd, target, err
	}
	// Any reply to a question is its answer. Other rulings need their verb, so a reply without a verb shows the status.
	cmd = command{verb: verbStatus}
	if record.Question != "" {
		cmd = command{verb: verbAnswer, argument: req.Text}
	}
	target, err = req.findSubscription(ctx, record.ID)
	return cmd, target, err
}

// findSubscription returns the zero value if this chat is not subscribed to the edict.
func (req *inboundRequest) findSubscription(ctx context.Context, id edict.ID) (store.ChatSubscription, error) {
	subscriptions, err := req.store.ListEdictSubscriptions(ctx, id)
	for _, subscription := range subscriptions {
		if subscription.Channel == req.name && subscription.Chat == req.chat {
			return subscription, err
		}
	}
	return store.ChatSubscription{}, err
}

// executeCommand runs cmd. It returns false if the message turns out not to be a command.
func (req *inboundRequest) executeCommand(ctx context.Context, cmd command, target store.ChatSubscription) (bool, error) {
	if cmd.verb == verbHelp {
		req.queueReply(outboundMessage{text: i18n.ChatHelp.Format(req.lang, req.chat, req.Sender)})
		return true, nil
	}
	if target.Edict == "" {
		subscriptions, headlines, err := req.listCandidates(ctx, cmd.verb)
		switch {
		case err != nil:
			return true, err
		case len(subscriptions) == 0 && !cmd.isExplicit:
			return false, nil
		// An argument may be another chat's edict ID or a typo, so the command must not default to this chat's only edict.
		case len(subscriptions) == 0 || req.mayNameOtherEdict(ctx, cmd):
			req.queueReply(outboundMessage{text: i18n.ChatNoEdicts.Format(req.lang)})
		case len(subscriptions) == 1 || cmd.verb == verbFiles:
			return req.executeCommand(ctx, cmd, subscriptions[0])
		case cmd.verb == verbStatus:
			req.queueReply(outboundMessage{text: headlines})
		default:
			req.queueReply(outboundMessage{text: i18n.ChatAmbiguousEdict.Format(req.lang, headlines)})
		}
		return true, nil
	}
	view, err := req.court.Records.Get(ctx, target.Edict)
	if err != nil {
		return true, err
	}
	req.lang = view.Lang
	if cmd.verb != verbStatus && cmd.verb != verbFiles {
		return true, req.sendOrder(ctx, cmd, target, view)
	}
	msg, err := req.buildStatusMessage(ctx, view, cmd.verb == verbFiles)
	req.queueReply(msg)
	return true, err
}

// mayNameOtherEdict reports whether the argument of cmd, which has no target, may be meant as an edict's ID.
func (req *inboundRequest) mayNameOtherEdict(ctx context.Context, cmd command) bool {
	if cmd.verb != verbSteer {
		return cmd.argument != "" && !cmd.verb.isRuling()
	}
	word, _ := cutFirstWord(cmd.argument)
	_, err := req.court.Records.GetRecord(ctx, edict.ID(word))
	return !i18n.UnknownEdict.Is(err)
}

func (req *inboundRequest) listCandidates(ctx context.Context, v verb) (subscriptions []store.ChatSubscription, headlines string, err error) {
	recentSubscriptions, err := req.store.ListChatSubscriptions(ctx, req.name, req.chat, maxRecentEdicts)
	for _, subscription := range recentSubscriptions {
		record, getErr := req.court.Records.GetRecord(ctx, subscription.Edict)
		err = cmp.Or(err, getErr)
		if v.appliesTo(record.State) && len(subscriptions) < maxCandidates {
			subscriptions = append(subscriptions, subscription)
			headlines += formatHeadline(&record, record.State) + "\n"
		}
	}
	return subscriptions, headlines, err
}

// sendOrder sends the order for cmd. The issuing chat is notified of the result like any other state change.
func (req *inboundRequest) sendOrder(ctx context.Context, cmd command, target store.ChatSubscription, view court.View) (err error) {
	order := edict.Order{Verb: edict.Verb(cmd.verb), Reason: cmd.argument}
	if cmd.verb == verbSteer {
		order = edict.Order{Verb: edict.Steer, Text: cmd.argument}
	}
	if cmd.verb.isRuling() {
		order = edict.Order{Verb: edict.SubmitRuling, Ruling: edict.Ruling(cmd.verb), Text: cmd.argument, RulingRequestNumber: req.quoted.RulingRequestNumber}
	}
	switch {
	case target.Issuer != "" && target.Issuer != req.Sender:
		return i18n.ChatNotIssuer.Err(view.ID)
	case cmd.verb == verbRetry:
		view, err = req.court.Edicts.Retry(ctx, view.ID, court.RetryOptions{}, false)
	case cmd.verb.isRuling() && (req.quoted.Edict != view.ID || order.RulingRequestNumber == 0):
		if view.State != edict.AwaitingRuling {
			return view.Record.ValidateOrder(order)
		}
		msg, err := req.buildStatusMessage(ctx, view, false)
		msg.text = i18n.ChatRuleByReply.Format(req.lang) + "\n\n" + msg.text
		req.queueReply(msg)
		return err
	default:
		view, err = req.court.Edicts.SendOrder(ctx, view.ID, order, false)
	}
	if err != nil {
		return err
	}
	text := formatHeadline(&view.Record, view.State)
	if cmd.verb == verbSteer {
		text += "\n" + view.State.DescribeSteering().Format(req.lang)
	}
	req.queueReply(outboundMessage{text: text, edict: view.ID})
	return nil
}
