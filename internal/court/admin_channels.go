package court

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
)

// ChannelLease names the lease that is held by the single worker that runs chat and notifications.
const ChannelLease = "channels"

// ChannelState is the status of a channel or webhook.
type ChannelState string

// The channel states. ChannelOff means that no worker is running the channel.
const (
	ChannelUp   ChannelState = "up"
	ChannelDown ChannelState = "down"
	ChannelOff  ChannelState = "off"
)

// ChannelHealth is the status last recorded by the worker that runs the channel.
type ChannelHealth struct {
	// ReceiveError and SendError are empty while receiving and sending work.
	ReceiveError i18n.Phrase `json:"listening,omitzero"`
	SendError    i18n.Phrase `json:"sending,omitzero"`
	// Notice describes the last unauthorised sender, or the last message that was dropped.
	Notice    i18n.Phrase `json:"notice,omitzero"`
	ChangedAt time.Time   `json:"changed,omitzero"`
}

// ChannelHealthKey returns the store key of a channel's [ChannelHealth].
func ChannelHealthKey(name string) string { return "health/" + name }

// ChannelView is a chat channel or a webhook.
type ChannelView struct {
	Name      string       `json:"name"`
	State     ChannelState `json:"state"`
	Problem   string       `json:"problem,omitempty"`
	Notice    string       `json:"notice,omitempty"`
	ChangedAt time.Time    `json:"changed,omitzero"`
	// QueuedCount is the number of unsent messages.
	QueuedCount int `json:"queued"`
}

// ListChannels returns the health of each configured channel and webhook. It contacts none of them.
func (s *AdminService) ListChannels(ctx context.Context, lang i18n.Lang) ([]ChannelView, error) {
	settings, err := s.settings.ReloadForReading()
	if err != nil {
		return nil, err
	}
	hasWorker, err := s.store.Fleet.IsLeased(ctx, ChannelLease)
	if err != nil {
		return nil, err
	}
	views := []ChannelView{}
	for _, name := range settings.ListChannelNames() {
		var health ChannelHealth
		queued, err := s.store.Chat.CountUnsent(ctx, name)
		if err := cmp.Or(err, s.store.Chat.GetState(ctx, ChannelHealthKey(name), &health)); err != nil {
			return nil, err
		}
		view := ChannelView{name, ChannelUp, cmp.Or(health.ReceiveError, health.SendError).Format(lang), health.Notice.Format(lang), health.ChangedAt, queued}
		if !hasWorker || health.ChangedAt.IsZero() {
			view.State, view.Problem = ChannelOff, i18n.ChatIsIdle.Format(lang)
		} else if view.Problem != "" {
			view.State = ChannelDown
		}
		views = append(views, view)
	}
	return views, nil
}

// channelProber is an [Engine] that can verify a channel's secret with its platform, without sending a message.
type channelProber interface {
	ProbeChannel(ctx context.Context, settings *config.Settings, name string) error
}

// probeChannels uses the health recorded by the worker, because this process may lack the secrets. If no worker is running,
// it probes each channel itself.
func (s *AdminService) probeChannels(ctx context.Context, settings *config.Settings, reportProbe func(name, detail string, err error)) {
	lang := config.GetLanguage(settings.Env)
	views, err := s.ListChannels(ctx, lang)
	if err != nil {
		reportProbe("channels", "", err)
	}
	for _, view := range views {
		var err error
		detail := i18n.ChatIsUp.Format(lang, view.QueuedCount)
		if prober, ok := s.engine.(channelProber); ok && view.State == ChannelOff {
			detail, err = view.Problem, prober.ProbeChannel(ctx, settings, view.Name)
		} else if view.State != ChannelUp {
			err = errors.New(view.Problem)
		}
		if channel, ok := settings.Channels[config.Platform(view.Name)]; ok && len(channel.AllowedSenders) == 0 {
			view.Notice = cmp.Or(view.Notice, i18n.ChatAllowlistEmpty.Format(lang, view.Name))
		}
		if view.Notice != "" {
			detail = i18n.JoinClauses(lang, []string{detail, view.Notice})
		}
		reportProbe(view.Name, detail, err)
	}
}
