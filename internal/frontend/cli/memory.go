package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
)

func (c *cli) newMemoryCmd() *cobra.Command {
	command := c.newNotesCmd("memory [AGENT]", i18n.HelpMemory, cobra.MaximumNArgs(1), func(ctx context.Context, agent edict.AgentID, _ []string) (court.Memory, error) {
		return c.court.Memory.Get(ctx, agent, c.lang)
	})
	addCmd := c.newNotesCmd("add AGENT TEXT", i18n.HelpMemoryAdd, cobra.MinimumNArgs(2), func(ctx context.Context, agent edict.AgentID, args []string) (court.Memory, error) {
		return c.court.Memory.SaveNote(ctx, court.SaveNoteRequest{Agent: agent, Text: strings.Join(args, " "), Lang: c.lang})
	})
	correctCmd := c.newNotesCmd("correct AGENT ID TEXT", i18n.HelpMemoryCorrect, cobra.MinimumNArgs(3), func(ctx context.Context, agent edict.AgentID, args []string) (court.Memory, error) {
		ids, err := parseNoteIDs(agent, args[:1])
		if err != nil {
			return court.Memory{}, err
		}
		return c.court.Memory.SaveNote(ctx, court.SaveNoteRequest{Agent: agent, ID: ids[0], Text: strings.Join(args[1:], " "), Lang: c.lang})
	})
	var deleteAll bool
	deleteCmd := c.newNotesCmd("delete AGENT ID...|--all", i18n.HelpMemoryDelete, cobra.MinimumNArgs(1), func(ctx context.Context, agent edict.AgentID, args []string) (court.Memory, error) {
		ids, err := parseNoteIDs(agent, args)
		if err != nil {
			return court.Memory{}, err
		}
		return c.court.Memory.DeleteNotes(ctx, court.DeleteNotesRequest{Agent: agent, IDs: ids, All: deleteAll, Lang: c.lang})
	})
	deleteCmd.Flags().BoolVar(&deleteAll, "all", false, c.localize(i18n.FlagAllNotes))
	command.AddCommand(addCmd, correctCmd, deleteCmd)
	return command
}

// newNotesCmd returns a command whose first argument is an agent, and which prints the resulting notes.
func (c *cli) newNotesCmd(use string, help i18n.Phrase, args cobra.PositionalArgs, run func(context.Context, edict.AgentID, []string) (court.Memory, error)) *cobra.Command {
	return c.newCourtCmd(use, help, args, func(ctx context.Context, args []string) error {
		var agent string
		if len(args) > 0 {
			agent, args = args[0], args[1:]
		}
		c.lang = cmp.Or(c.lang, i18n.DetectLanguage(agent))
		memory, err := run(ctx, edict.AgentID(agent), args)
		if err != nil {
			return err
		}
		return c.printResult(memory, func(p terminal.Printer) {
			var rows [][]string
			for _, note := range memory.Notes {
				if !note.InPrompt {
					note.Text += " " + c.localize(i18n.NoteNotRecalled)
				}
				rows = append(rows, []string{strconv.FormatInt(note.ID, 10), string(note.Agent), note.WrittenAt.Local().Format(time.DateOnly), string(note.Edict), note.Text})
			}
			p.PrintList(i18n.NoNotes, []i18n.Phrase{i18n.ColID, i18n.ColAgent, i18n.ColTime, i18n.ColSource, i18n.ColNote}, rows)
		})
	})
}

func parseNoteIDs(agent edict.AgentID, args []string) (ids []int64, err error) {
	for _, arg := range args {
		id, err := strconv.ParseInt(arg, 10, 64)
		if err != nil || id <= 0 {
			return nil, i18n.UnknownNote.Invalid(agent, arg)
		}
		ids = append(ids, id)
	}
	return ids, nil
}
