package app

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"strings"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/frontend/chat/discord"
	"sansheng/internal/frontend/chat/feishu"
	"sansheng/internal/frontend/chat/signal"
	"sansheng/internal/frontend/chat/telegram"
	"sansheng/internal/frontend/chat/webhook"
	"sansheng/internal/i18n"
)

const channelProbeTimeout = 10 * time.Second

// ProbeChannel verifies a bot's credentials. A webhook cannot be tested without sending a message, so only its environment
// variables are checked.
func (*Host) ProbeChannel(ctx context.Context, settings *config.Settings, name string) error {
	sender, secrets, err := dialChannel(settings, name)
	if bot, ok := sender.(chat.Bot); ok && err == nil {
		ctx, cancel := context.WithTimeout(ctx, channelProbeTimeout)
		defer cancel()
		if err = bot.Probe(ctx); err != nil {
			return i18n.ChannelCheckFailed.Err(chat.RedactError(err, secrets))
		}
	}
	return err
}

// dialChannel returns the sender for the named channel, and the secrets to redact from its errors.
func dialChannel(settings *config.Settings, name string) (chat.Sender, []string, error) {
	if target, ok := strings.CutPrefix(name, "notify."); ok {
		return dialWebhook(settings, settings.Notify[target])
	}
	channel := settings.Channels[config.Platform(name)]
	token, err := settings.GetSecret(channel.TokenEnv)
	// A proxy's error page may show a Telegram token with its colon escaped.
	secrets := []string{token, url.QueryEscape(token)}
	switch config.Platform(name) {
	case config.Feishu:
		return feishu.New(channel, token), secrets, err
	case config.Telegram:
		return telegram.New(channel, token), secrets, err
	case config.Discord:
		return discord.New(channel, token), secrets, err
	default:
		return signal.New(channel), secrets, err
	}
}

func dialWebhook(settings *config.Settings, target config.Target) (chat.Sender, []string, error) {
	// minSecretLength prevents a short path such as /send from being redacted in errors.
	const minSecretLength = 12
	address, addressErr := settings.GetSecret(target.URLEnv)
	secret, secretErr := settings.GetSecret(target.SecretEnv)
	hook, secrets := webhook.Hook{Kind: target.Via, URL: address, Secret: secret}, []string{address, secret}
	parsedURL, err := url.Parse(address)
	if err != nil || parsedURL.Scheme != "http" && parsedURL.Scheme != "https" {
		return hook, secrets, cmp.Or(addressErr, i18n.ChatBadWebhookURL.Invalid(target.URLEnv))
	}
	for _, part := range []string{path.Base(parsedURL.Path), parsedURL.Query().Get("key"), parsedURL.Query().Get("access_token")} {
		if len(part) >= minSecretLength {
			secrets = append(secrets, part)
		}
	}
	return hook, secrets, secretErr
}
