package cli

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
)

func (c *cli) newIssueCmd() *cobra.Command {
	request := court.Request{OutputParent: court.DefaultOutputParent, OnSessionOpened: c.printSessionOpened}
	var completeRequest func(args []string) error
	command := c.newCmdWithoutCourt("issue TEXT|-", i18n.HelpIssue, cobra.ArbitraryArgs, func(ctx context.Context, args []string) error {
		if err := completeRequest(args); err != nil {
			return err
		}
		if err := c.openCourt(ctx); err != nil {
			return err
		}
		request.Route = c.court.Settings.Route()
		request.PauseAfterStage = edict.Stage(strings.ToLower(string(request.PauseAfterStage)))
		view, err := c.court.Edicts.Issue(ctx, request)
		if (i18n.NoProvider.Is(err) || i18n.ChooseModel.Is(err)) && c.isInteractive() {
			if err = c.offerSetup(ctx, err); err == nil {
				view, err = c.court.Edicts.Issue(ctx, request)
			}
		}
		if err != nil {
			return err
		}
		return c.followIssuedEdict(ctx, view, request)
	})
	completeRequest = c.addEdictFlags(command, &request)
	flags := command.Flags()
	c.addDeliveryFlags(command, &request)
	flags.StringVar((*string)(&request.ID), "id", "", c.localize(i18n.FlagID))
	flags.StringVar((*string)(&request.After), "after", "", c.localize(i18n.FlagAfter))
	flags.StringVar((*string)(&request.PauseAfterStage), "until", "", c.localize(i18n.FlagUntil))
	registerFlagCompletion(command, "until", []edict.Stage{edict.StageDraft, edict.StageReview})
	return command
}

func (c *cli) addDeliveryFlags(command *cobra.Command, request *court.Request) {
	command.Flags().StringVar(&request.OutputDir, "out", "", c.localize(i18n.FlagOut))
	command.Flags().BoolVar(&request.Detach, "detach", false, c.localize(i18n.FlagDetach))
}

// printRequirements prints one line for each check and protected glob of a template or a schedule, and for its candidateCount.
func printRequirements(p terminal.Printer, checks, protectedGlobs []string, candidateCount *int) {
	for _, check := range checks {
		p.PrintPhrase(i18n.WithReason, i18n.UserChecksLabel, check)
	}
	for _, glob := range protectedGlobs {
		p.PrintPhrase(i18n.WithReason, i18n.ProtectedGlobsLabel, glob)
	}
	if candidateCount != nil {
		p.PrintPhrase(i18n.WithReason, i18n.CandidatesLabel, strconv.Itoa(*candidateCount))
	}
}

func (c *cli) printSessionOpened(opening court.OpenSessionResult) {
	if opening.Text != "" {
		c.stderr().PrintLine(opening.Text)
	}
}

// addEdictFlags adds the flags shared by immediate and scheduled edicts. The returned completeRequest fills in request from
// those flags and from args.
func (c *cli) addEdictFlags(command *cobra.Command, request *court.Request) (completeRequest func(args []string) error) {
	var setFlagValues []string
	flags := command.Flags()
	flags.StringArrayVar(&request.Files, "file", nil, c.localize(i18n.FlagFile))
	flags.StringVar(&request.Repo, "repo", "", c.localize(i18n.FlagRepo))
	flags.BoolVar(&request.Fast, "fast", false, c.localize(i18n.FlagFast))
	flags.BoolVar(&request.AllowNet, "allow-net", false, c.localize(i18n.FlagAllowNet))
	flags.StringArrayVar(&request.Checks, "check", nil, c.localize(i18n.FlagCheck))
	flags.StringArrayVar(&request.ProtectedGlobs, "protect", nil, c.localize(i18n.FlagProtect))
	candidateCount := flags.Int("candidates", 0, c.localize(i18n.FlagCandidates))
	flags.StringVar(&request.Template, "template", "", c.localize(i18n.FlagTemplate))
	flags.StringArrayVar(&setFlagValues, "set", nil, c.localize(i18n.FlagTemplateSet))
	_ = command.RegisterFlagCompletionFunc("template", c.completeTemplate) // fails only for an undefined flag
	validateBudget := c.addBudgetFlags(command, &request.Budget)
	return func(args []string) (err error) {
		if request.Text, err = c.readText(args); err != nil {
			return err
		}
		c.lang = cmp.Or(c.lang, i18n.DetectLanguage(request.Text+joinPairValues(setFlagValues)))
		if request.Values, err = parsePairs("--set", setFlagValues); err != nil {
			return err
		}
		request.Lang = c.lang
		if flags.Changed("candidates") {
			request.CandidateCount = candidateCount
		}
		if request.Template == "" && setFlagValues == nil {
			err = edict.ValidateText(request.Text)
		}
		return cmp.Or(err, validateBudget(), edict.ValidateCandidateCount(request.CandidateCount))
	}
}

// joinPairValues returns the values of NAME=VALUE pairs, separated by spaces.
func joinPairValues(pairs []string) (values string) {
	for _, pair := range pairs {
		_, value, _ := strings.Cut(pair, "=")
		values += " " + value
	}
	return values
}

func parsePairs(flag string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, i18n.NotAPair.Invalid(flag, pair)
		}
		if _, isDuplicate := values[name]; isDuplicate {
			return nil, i18n.ParameterDuplicate.Invalid(name)
		}
		values[name] = value
	}
	return values, nil
}

// readText joins args with spaces, or reads standard input if args is "-".
func (c *cli) readText(args []string) (string, error) {
	if len(args) != 1 || args[0] != "-" {
		return strings.Join(args, " "), nil
	}
	const maxBytes = 2*edict.MaxTextBytes + 2 // the longest text in UTF-16, with a byte order mark
	data, err := io.ReadAll(io.LimitReader(c.options.Stdin, maxBytes+1))
	if len(data) > maxBytes {
		return "", i18n.InputTooLong.Invalid(edict.MaxTextBytes)
	}
	if err == nil {
		data, err = config.DecodeText(data)
	}
	return string(data), err
}

// addBudgetFlags adds the budget flags. The returned function rejects a value that is not positive, because zero would mean
// no limit.
func (c *cli) addBudgetFlags(command *cobra.Command, budget *edict.Budget) (validate func() error) {
	flags := command.Flags()
	flags.IntVar(&budget.Calls, "max-calls", 0, c.localize(i18n.FlagMaxCalls))
	flags.IntVar(&budget.Tokens, "max-tokens", 0, c.localize(i18n.FlagMaxTokens))
	flags.Float64Var(&budget.Cost, "max-cost", 0, c.localize(i18n.FlagMaxCost))
	return func() error {
		for _, name := range []string{"max-calls", "max-tokens", "max-cost"} {
			if value := flags.Lookup(name).Value.String(); flags.Changed(name) && (value == "0" || value[0] == '-') {
				return i18n.NotPositive.Invalid("--" + name)
			}
		}
		return nil
	}
}

func registerFlagCompletion[S ~string](command *cobra.Command, flag string, choices []S) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(toStrings(choices), cobra.ShellCompDirectiveNoFileComp)) // fails only for an undefined flag
}

func toStrings[S ~string](items []S) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return texts
}
