package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/skills"
)

func (c *cli) newSkillsCmd() *cobra.Command {
	command := c.newListSkillsCmd("skills", i18n.HelpSkills, false)
	command.AddCommand(
		c.newListSkillsCmd("list", i18n.HelpSkills, false), c.newListSkillsCmd("list-remote", i18n.HelpSkillsRemote, true),
		c.newAddSkillCmd("add PATH"), c.newAddSkillCmd("add-remote --source URL"), c.newUpdateSkillCmd(), c.newRemoveSkillCmd(), c.newImportSkillsCmd(),
	)
	return command
}

func (c *cli) addAgentFlag(command *cobra.Command, agent *edict.AgentID) {
	command.Flags().StringVar((*string)(agent), "agent", "", c.localize(i18n.FlagAgent))
}

// requireArgOrFlag returns the argument, or else flagValue. It fails if the argument and flagValue are empty.
func requireArgOrFlag(args []string, flagValue, flagName string) (string, error) {
	flagValue = cmp.Or(strings.Join(args, ""), flagValue)
	if flagValue == "" {
		return "", i18n.ValueNeeded.Invalid(flagName)
	}
	return flagValue, nil
}

func (c *cli) newListSkillsCmd(use string, help i18n.Phrase, remoteOnly bool) *cobra.Command {
	var agent edict.AgentID
	command := c.newCourtCmd(use, help, cobra.NoArgs, func(context.Context, []string) error {
		installedSkills, err := c.court.Skills.List(agent, remoteOnly)
		if err != nil {
			return err
		}
		return c.printResult(map[string]any{"skills": installedSkills}, func(p terminal.Printer) {
			var rows [][]string
			for _, skill := range installedSkills {
				description := textutil.TruncateLine(skill.Description, 160)
				if remoteOnly {
					description = skill.Origin.Source + " " + textutil.Truncate(string(skill.Origin.Digest), 15)
				}
				if skill.Edited {
					description = c.localize(i18n.SkillIsEdited) + " " + description
				}
				if skill.Err != nil {
					description = "✗ " + i18n.LocalizeError(skill.Err, c.lang)
				}
				rows = append(rows, []string{skill.Name, cmp.Or(string(skill.Agent), c.localize(i18n.Everyone)), description})
			}
			p.PrintList(i18n.NoSkills, nil, rows)
		})
	})
	c.addAgentFlag(command, &agent)
	return command
}

func (c *cli) newAddSkillCmd(use string) *cobra.Command {
	var request skills.AddRequest
	command := c.newCourtCmd(use, i18n.HelpSkillAdd, cobra.MaximumNArgs(1), func(ctx context.Context, args []string) (err error) {
		if request.Source, err = requireArgOrFlag(args, request.Source, "--source"); err != nil {
			return err
		}
		skill, err := c.court.Skills.Add(ctx, request)
		if err != nil {
			return err
		}
		return c.printResult(skill, func(p terminal.Printer) { p.PrintPhrase(i18n.SkillInstalled, skill.Name, skill.Dir) })
	})
	c.addAgentFlag(command, &request.Agent)
	command.Flags().StringVar(&request.Source, "source", "", c.localize(i18n.FlagSource))
	command.Flags().StringVar(&request.Name, "name", "", c.localize(i18n.FlagName))
	command.Flags().StringVar(&request.Description, "description", "", c.localize(i18n.FlagDescription))
	return command
}

// newInstalledSkillCmd returns a command that acts on one installed skill.
func (c *cli) newInstalledSkillCmd(verb string, help i18n.Phrase, run func(ctx context.Context, agent edict.AgentID, name string) error) *cobra.Command {
	var agent edict.AgentID
	var name string
	command := c.newCourtCmd(verb+" --name NAME", help, cobra.MaximumNArgs(1), func(ctx context.Context, args []string) error {
		name, err := requireArgOrFlag(args, name, "--name")
		if err != nil {
			return err
		}
		return run(ctx, agent, name)
	})
	c.addAgentFlag(command, &agent)
	command.Flags().StringVar(&name, "name", "", c.localize(i18n.FlagName))
	return command
}

func (c *cli) newUpdateSkillCmd() *cobra.Command {
	return c.newInstalledSkillCmd("update-remote", i18n.HelpSkillUpdate, func(ctx context.Context, agent edict.AgentID, name string) error {
		update, err := c.court.Skills.Update(ctx, agent, name)
		if err != nil {
			return err
		}
		return c.printResult(update, func(p terminal.Printer) {
			if update.IsEmpty() {
				p.PrintPhrase(i18n.SkillIsCurrent, name)
				return
			}
			markers := []string{"+ ", "- ", "~ "}
			for i, paths := range [][]string{update.Added, update.Removed, update.Changed} {
				for _, path := range paths {
					p.PrintLine(markers[i] + path)
				}
			}
			p.PrintLine(update.Diff)
			if update.BackupDir != "" {
				p.PrintPhrase(i18n.SkillCopyKept, update.BackupDir)
			}
		})
	})
}

func (c *cli) newRemoveSkillCmd() *cobra.Command {
	return c.newInstalledSkillCmd("remove-remote", i18n.HelpSkillRemove, func(_ context.Context, agent edict.AgentID, name string) error {
		if err := c.court.Skills.Remove(agent, name); err != nil {
			return err
		}
		return c.printResult(map[string]string{"removed": name}, func(p terminal.Printer) { p.PrintPhrase(i18n.SkillUninstall, name) })
	})
}

func (c *cli) newImportSkillsCmd() *cobra.Command {
	var source string
	var owners []string
	command := c.newCourtCmd("import-official-hub", i18n.HelpSkillImport, cobra.MaximumNArgs(1), func(ctx context.Context, args []string) error {
		var agents []edict.AgentID
		for _, owner := range owners {
			agents = append(agents, edict.AgentID(strings.TrimSpace(owner)))
		}
		imported, err := c.court.Skills.Import(ctx, cmp.Or(strings.Join(args, ""), source), agents)
		if err != nil {
			return err
		}
		return c.printResult(imported, func(p terminal.Printer) {
			for _, skill := range imported.Added {
				p.PrintPhrase(i18n.SkillInstalled, skill.Name, skill.Dir)
			}
			for _, skipped := range imported.Skipped {
				p.PrintPhrase(i18n.WithReason, "– "+skipped.Name, skipped.Err)
			}
		})
	})
	command.Flags().StringVar(&source, "source", skills.DefaultImportSource, c.localize(i18n.FlagSource))
	command.Flags().StringSliceVar(&owners, "agents", nil, c.localize(i18n.FlagAgents))
	return command
}
