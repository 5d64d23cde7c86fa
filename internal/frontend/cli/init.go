package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sansheng/internal/config"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
)

func (c *cli) newInitCmd() *cobra.Command {
	var setup config.Setup
	var web webOptions
	command := c.newCourtCmd("init", i18n.HelpInit, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if err := web.validate(); err != nil {
			return err
		}
		if web.hasSelection() && setup == (config.Setup{}) { // the provider stays as it is
			results, err := c.setUpWeb(ctx, web)
			if err != nil {
				return err
			}
			return c.printJSON(map[string]any{"servers": results})
		}
		if err := c.runSetup(ctx, setup); err != nil {
			return err
		}
		if err := c.offerCodingAgents(ctx); err != nil {
			return err
		}
		if _, err := c.setUpWeb(ctx, web); err != nil {
			return err
		}
		c.stderr().PrintPhrase(i18n.SetupNextStep)
		return nil
	})
	web = c.addWebFlags(command)
	flags := command.Flags()
	flags.StringVar(&setup.Preset, "provider", "", c.localize(i18n.FlagInitProvider))
	flags.StringVar(&setup.BaseURL, "base-url", "", c.localize(i18n.FlagInitBaseURL))
	flags.StringVar(&setup.API, "api", "", c.localize(i18n.FlagInitAPI))
	flags.StringVar(&setup.APIKeyEnv, "api-key-env", "", c.localize(i18n.FlagInitKeyEnv))
	flags.StringVar(&setup.Model, "model", "", c.localize(i18n.FlagInitModel))
	var presetNames []string
	for _, preset := range config.Presets {
		presetNames = append(presetNames, preset.Name)
	}
	registerFlagCompletion(command, "provider", presetNames)
	registerFlagCompletion(command, "api", config.APIs)
	return command
}

// offerSetup asks whether to run the setup, and returns cause if the user declines.
func (c *cli) offerSetup(ctx context.Context, cause error) error {
	if !c.newSetupDialog().Confirm(ctx, i18n.OfferSetup) {
		return cause
	}
	var setup config.Setup
	if i18n.ChooseModel.Is(cause) { // only the model is missing, so keep the configured provider
		var err error
		if setup, err = c.court.Settings.ResolveSetup(setup); err != nil {
			return err
		}
	}
	return c.runSetup(ctx, setup)
}

func (c *cli) runSetup(ctx context.Context, setup config.Setup) error {
	if c.isInteractive() {
		if err := c.askSetup(ctx, &setup); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	result, err := c.court.Admin.CompleteSetup(ctx, setup, cmp.Or(c.lang, i18n.English), c.printFinding)
	if err != nil {
		return err
	}
	err = c.printResult(result, func(printer terminal.Printer) {
		printer.PrintPhrase(i18n.SetupSaved, result.Model, result.BaseURL, result.File)
		if len(result.Overrides) > 0 {
			printer.PrintPhrase(i18n.SetupOverridden, i18n.JoinList(c.lang, result.Overrides))
		}
	})
	return cmp.Or(err, checkFindings(result.Checks))
}

// offerCodingAgents names the installed coding agents, and on a terminal asks whether to use one.
func (c *cli) offerCodingAgents(ctx context.Context) error {
	choices, err := c.court.Admin.ListCodingAgents(ctx)
	if err != nil || len(choices.Installed) == 0 {
		return err
	}
	c.stderr().PrintPhrase(i18n.CodingAgentsFound, i18n.JoinList(c.lang, choices.Installed))
	if !c.isInteractive() || len(choices.Offered) == 0 {
		return nil
	}
	name := c.newSetupDialog().AskCodingAgent(ctx, choices.Offered)
	if name == "" {
		return ctx.Err()
	}
	if err := c.court.Admin.SetCodingAgent(name); err != nil {
		return err
	}
	c.stderr().PrintPhrase(i18n.CodingAgentSaved, name)
	return nil
}

// askSetup prompts for the values that the flags did not set.
func (c *cli) askSetup(ctx context.Context, setup *config.Setup) error {
	dialog := c.newSetupDialog()
	if setup.Preset == "" && setup.BaseURL == "" {
		if err := dialog.AskProvider(ctx, setup); err != nil {
			return err
		}
	}
	names, err := c.court.Admin.ListSetupModels(ctx, *setup)
	if i18n.KeyNotSet.Is(err) || i18n.NoProvider.Is(err) || i18n.SetupKeyRejected.Is(err) {
		if setup.APIKey, err = dialog.AskKey(ctx); err != nil {
			return err
		}
		names, err = c.court.Admin.ListSetupModels(ctx, *setup)
	}
	switch {
	case i18n.IsInvalid(err):
		return err
	case setup.Model != "":
		return nil
	case err != nil: // some providers cannot list their models
		dialog.PrintPhrase(i18n.SetupNoModelList, err)
	}
	setup.Model, err = dialog.AskModel(ctx, names)
	return err
}

func (c *cli) newSetupDialog() terminal.SetupDialog {
	return terminal.SetupDialog{Printer: c.stderr(), Input: c.input, ReadSecret: c.readSecret}
}

// readSecret restores the terminal's echo if ctx ends during the read.
func (c *cli) readSecret(ctx context.Context) (string, error) {
	file, ok := c.options.Stdin.(*os.File)
	if !ok {
		return "", errors.New("read secret: standard input is not a terminal")
	}
	descriptor := int(file.Fd())
	state, err := term.GetState(descriptor)
	if err != nil {
		return "", err
	}
	var secret []byte
	done := make(chan error, 1)
	go func() {
		var err error
		secret, err = term.ReadPassword(descriptor)
		done <- err
	}()
	select {
	case err := <-done:
		return string(secret), err
	case <-ctx.Done():
		return "", errors.Join(ctx.Err(), term.Restore(descriptor, state))
	}
}
