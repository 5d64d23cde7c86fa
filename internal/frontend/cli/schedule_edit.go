package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sansheng/internal/court"
	"sansheng/internal/i18n"
)

func (c *cli) newEditScheduleCmd() *cobra.Command {
	var (
		when, zone      string
		request         court.Request
		completeRequest func(args []string) error
		command         *cobra.Command
	)
	command = c.newCourtCmd("edit NAME [TEXT|-]", i18n.HelpScheduleEdit, cobra.MinimumNArgs(1), func(ctx context.Context, args []string) error {
		flags, lang, textArgs := command.Flags(), c.lang, args[1:]
		// completeRequest rejects an empty text, but an edit may keep the stored text, or remove the text that follows a template.
		hasText := slices.ContainsFunc(textArgs, func(arg string) bool { return arg != "" })
		if !hasText {
			textArgs = []string{"placeholder"}
		}
		if err := completeRequest(textArgs); err != nil {
			return err
		}
		edit := court.ScheduleEdit{When: getIfChanged(flags, "at", when), Zone: getIfChanged(flags, "zone", zone), Request: newRequestEdit(flags, request)}
		if hasText {
			edit.Request.Text = &request.Text
		} else {
			c.lang = lang
			if len(args) > 1 {
				edit.Request.Text = new("")
			}
		}
		return c.printSchedule(c.court.Schedules.Edit(ctx, args[0], edit))
	})
	completeRequest = c.addEdictFlags(command, &request)
	flags := command.Flags()
	flags.StringVar(&when, "at", "", c.localize(i18n.FlagScheduleAt))
	flags.StringVar(&zone, "zone", "", c.localize(i18n.FlagScheduleZone))
	flags.StringVar(&request.OutputParent, "out", "", c.localize(i18n.FlagScheduleOut))
	return command
}

// newRequestEdit returns the fields of request whose flags were given. An empty value clears a list.
func newRequestEdit(flags *pflag.FlagSet, request court.Request) court.RequestEdit {
	getList := func(name string, values []string) *[]string {
		return getIfChanged(flags, name, slices.DeleteFunc(values, func(value string) bool { return value == "" }))
	}
	edit := court.RequestEdit{
		Template: getIfChanged(flags, "template", request.Template), Repo: getIfChanged(flags, "repo", request.Repo),
		OutputParent: getIfChanged(flags, "out", request.OutputParent),
		Files:        getList("file", request.Files), Checks: getList("check", request.Checks), ProtectedGlobs: getList("protect", request.ProtectedGlobs),
		Fast: getIfChanged(flags, "fast", request.Fast), AllowNet: getIfChanged(flags, "allow-net", request.AllowNet),
		CandidateCount: request.CandidateCount, Budget: request.Budget,
	}
	if flags.Changed("set") {
		edit.Values = request.Values
	}
	return edit
}

// getIfChanged returns a pointer to value if the flag name was given, and otherwise nil.
func getIfChanged[T any](flags *pflag.FlagSet, name string, value T) *T {
	if !flags.Changed(name) {
		return nil
	}
	return &value
}
