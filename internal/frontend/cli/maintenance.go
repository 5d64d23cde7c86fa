package cli

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
	"sansheng/internal/support/shellquote"
)

func toMebibytes(size int64) float64 { return float64(size) / (1 << 20) }

func (c *cli) newBackupCmd() *cobra.Command {
	return c.newCourtCmd("backup FILE", i18n.HelpBackup, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		contents, err := c.court.Admin.Backup(ctx, args[0])
		if err != nil {
			return err
		}
		return c.printResult(contents, func(p terminal.Printer) {
			p.PrintPhrase(i18n.BackedUp, contents.File, toMebibytes(contents.SizeBytes), contents.EdictCount, contents.UnfinishedCount)
			if len(contents.OmittedEntries) > 0 {
				p.PrintPhrase(i18n.BackupOmitted, i18n.JoinList(c.lang, contents.OmittedEntries))
			}
		})
	})
}

func (c *cli) newRestoreCmd() *cobra.Command {
	return c.newCmdWithoutCourt("restore FILE", i18n.HelpRestore, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		settings, err := config.Load(c.getenv)
		if err != nil {
			return err
		}
		restored, err := court.Restore(ctx, settings, args[0])
		if err != nil {
			return err
		}
		return c.printResult(restored, func(p terminal.Printer) {
			p.PrintPhrase(i18n.Restored, restored.CreatedAt.Local().Format(time.DateTime), restored.EdictCount, restored.UnfinishedCount)
			if len(restored.WorkingEdictIDs) > 0 {
				p.PrintPhrase(i18n.RestoreResumableEdicts, c.formatIDs(restored.WorkingEdictIDs))
			}
			if restored.PreviousDir != "" {
				p.PrintPhrase(i18n.RestorePreviousMoved, restored.PreviousDir)
			}
		})
	})
}

func (c *cli) newDeleteCmd() *cobra.Command {
	return c.newEdictCmd("delete ID...", i18n.HelpDelete, cobra.MinimumNArgs(1), edict.EndStates, func(ctx context.Context, first court.View, otherIDs []string) error {
		ids := []edict.ID{first.ID}
		for _, id := range otherIDs {
			ids = append(ids, edict.ID(id))
		}
		deletion, err := c.court.Admin.DeleteEdicts(ctx, ids...)
		if err != nil {
			return err
		}
		return c.printResult(deletion, func(p terminal.Printer) {
			p.PrintPhrase(i18n.Deleted, c.formatIDs(deletion.Deleted), toMebibytes(deletion.FreedBytes))
			if deletion.DeferredCount > 0 {
				p.PrintPhrase(i18n.SweepDeferred, deletion.DeferredCount)
			}
		})
	})
}

func (c *cli) newImportCmd() *cobra.Command {
	command := c.newCmdWithoutCourt("import", i18n.HelpImport, cobra.NoArgs, nil)
	command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	command.AddCommand(c.newCourtCmd("edict DIR", i18n.HelpImportEdict, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		result, err := c.court.Imports.ImportLocal(ctx, court.ImportRequest{Dir: args[0], Lang: c.lang})
		if err != nil {
			return err
		}
		return c.printResult(result, func(p terminal.Printer) {
			for _, skipped := range result.Skipped {
				p.PrintPhrase(i18n.ImportSkipLine, skipped.Item, skipped.Reason)
			}
			if len(result.PersonaFiles) > 0 {
				p.PrintPhrase(i18n.ImportPersonas)
			}
			for _, path := range result.PersonaFiles {
				p.PrintLine("  " + path)
			}
			p.PrintPhrase(i18n.ImportTotals, len(result.Edicts), len(result.Skills), len(result.PersonaFiles), result.ExistingCount, len(result.Skipped))
		})
	}))
	return command
}

func (c *cli) newDoctorCmd() *cobra.Command {
	return c.newCourtCmd("doctor", i18n.HelpDoctor, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		var findings []court.Finding
		c.court.Admin.RunDiagnostics(ctx, cmp.Or(c.lang, i18n.English), func(finding court.Finding) {
			findings = append(findings, finding)
			c.printFinding(finding)
		})
		probeErr := checkFindings(findings)
		return cmp.Or(c.printJSON(map[string]any{"ok": probeErr == nil, "checks": findings}), probeErr)
	})
}

func (c *cli) printFinding(finding court.Finding) {
	mark := "✓ "
	if !finding.OK {
		mark = "✗ "
	}
	c.getProgressPrinter().PrintLine(mark + finding.Name + "  " + finding.Detail)
}

// checkFindings returns an error if any of the probes failed.
func checkFindings(findings []court.Finding) error {
	failedCount := 0
	for _, finding := range findings {
		if !finding.OK {
			failedCount++
		}
	}
	if failedCount == 0 {
		return nil
	}
	return i18n.DoctorFailed.Err(failedCount, len(findings))
}

func (c *cli) newEnvCmd() *cobra.Command {
	return c.newCmdWithoutCourt("env", i18n.HelpEnv, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		settings, err := config.LoadForReading(c.getenv, agents.ValidateSettings)
		if err != nil {
			return err
		}
		env, err := c.options.GetClientEnv(ctx, settings)
		if err != nil {
			return err
		}
		return c.printResult(env, func(p terminal.Printer) {
			for _, name := range slices.Sorted(maps.Keys(env)) {
				p.PrintLine("export " + name + "=" + quoteForShell(env[name]))
			}
		})
	})
}

var shellSafePattern = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func quoteForShell(value string) string {
	if shellSafePattern.MatchString(value) {
		return value
	}
	return shellquote.Quote(value)
}
