package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sansheng/internal/court"
	"sansheng/internal/i18n"
	"sansheng/internal/tools/mcp"
)

// webOption is a server that init can set up. value is that of its flag.
type webOption struct {
	flag, value  string
	help, notice i18n.Phrase
	newPreset    func() mcp.Preset
}

type webOptions []*webOption

func (c *cli) addWebFlags(command *cobra.Command) webOptions {
	options := webOptions{
		{flag: "search", help: i18n.FlagInitSearch, notice: i18n.WebSearchNotice, newPreset: mcp.NewSearchPreset},
		{flag: "browser", help: i18n.FlagInitBrowser, notice: i18n.WebBrowserNotice, newPreset: mcp.NewBrowserPreset},
	}
	for _, option := range options {
		command.Flags().StringVar(&option.value, option.flag, "", c.localize(option.help))
		registerFlagCompletion(command, option.flag, []string{option.newPreset().Name})
	}
	return options
}

func (o webOptions) hasSelection() bool {
	return slices.ContainsFunc(o, func(option *webOption) bool { return option.value != "" })
}

func (o webOptions) validate() error {
	for _, option := range o {
		if name := option.newPreset().Name; option.value != "" && !strings.EqualFold(option.value, name) {
			return i18n.WebSetupUnknown.Invalid(option.flag, option.value, name)
		}
	}
	return nil
}

// setUpWeb sets up the servers that the flags select. With no such flag, on a terminal, it offers those that are missing.
func (c *cli) setUpWeb(ctx context.Context, options webOptions) (results []court.WebSetupResult, err error) {
	for _, option := range options {
		isSelected := option.value != ""
		if isSelected {
			c.stderr().PrintPhrase(option.notice)
		} else if !options.hasSelection() && c.isInteractive() {
			if isSelected, err = c.offerWebServer(ctx, option); err != nil {
				return nil, err
			}
		}
		if !isSelected {
			continue
		}
		result, err := c.setUpWebServer(ctx, option.newPreset())
		if err != nil {
			return nil, err
		}
		c.stderr().PrintPhrase(i18n.WebSetupSaved, i18n.JoinList(c.lang, result.Tools), i18n.JoinList(c.lang, result.Ministries))
		results = append(results, result)
	}
	return results, nil
}

func (c *cli) offerWebServer(ctx context.Context, option *webOption) (isAccepted bool, err error) {
	if exists, err := c.court.Admin.HasMCPServer(option.newPreset().Server); exists || err != nil {
		return false, err
	}
	c.stderr().PrintPhrase(option.notice)
	answer := strings.ToLower(c.stderr().PromptLine(ctx, c.input, i18n.AskWebSetup))
	return slices.Contains([]string{"y", "yes", "是", "好"}, answer), ctx.Err()
}

// setUpWebServer asks for a key on a terminal, if there is none or the test call fails with the present one.
func (c *cli) setUpWebServer(ctx context.Context, preset mcp.Preset) (court.WebSetupResult, error) {
	c.stderr().PrintPhrase(i18n.WebSetupTesting, preset.Name)
	result, setupErr := c.court.Admin.SetUpWebServer(ctx, preset, "")
	mayNeedKey := i18n.WebSetupKeyMissing.Is(setupErr) || i18n.WebSetupFailed.Is(setupErr) && preset.KeyVariable != ""
	if !mayNeedKey || !c.isInteractive() {
		return result, setupErr
	}
	if i18n.WebSetupFailed.Is(setupErr) {
		c.stderr().PrintLine(i18n.LocalizeError(setupErr, c.lang))
	}
	key, err := c.newSetupDialog().AskKey(ctx)
	if err != nil {
		return result, err
	}
	if key == "" {
		return result, setupErr
	}
	return c.court.Admin.SetUpWebServer(ctx, preset, key)
}
