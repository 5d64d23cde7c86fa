package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"sansheng/agents/org"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/terminal"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

func (c *cli) newCallOrgCmd() *cobra.Command {
	return c.newOrgScopedCmd("call ORG METHOD JSON|-", i18n.HelpOrgCall, cobra.ExactArgs(3), func(ctx context.Context, id edict.OrgID, args []string) error {
		params, err := c.readText(args[1:])
		if err != nil {
			return err
		}
		return c.printOrgResult(c.court.Orgs.Call(ctx, id, org.Method(args[0]), json.RawMessage(params)))
	})
}

func (c *cli) printOrgResult(result registry.Result, err error) error {
	if err != nil {
		return err
	}
	return c.printResult(result, func(p terminal.Printer) { p.PrintOrgResult(result) })
}

func (c *cli) printOrgVersion(version org.Version, err error) error {
	return c.printOrgResult(registry.Result{Org: c.chart.ID, Version: &version}, err)
}

// addReasonFlag adds --reason to command, and returns command.
func (c *cli) addReasonFlag(command *cobra.Command, reason *string) *cobra.Command {
	command.Flags().StringVar(reason, "reason", "", c.localize(i18n.FlagOrgReason))
	return command
}

func (c *cli) newOrgReferenceCmd() *cobra.Command {
	var sourcePath, reason string
	var remove bool
	var version int
	command := c.newOrgScopedCmd("reference ORG NAME", i18n.HelpOrgReference, cobra.ExactArgs(2), func(ctx context.Context, id edict.OrgID, args []string) error {
		var content io.Reader
		switch {
		case sourcePath == "-":
			content = c.options.Stdin
		case sourcePath != "":
			file, err := os.Open(sourcePath)
			if err != nil {
				return i18n.OrgCannotRead.Invalid(sourcePath, err)
			}
			defer file.Close()
			content = file
		case !remove:
			text, err := c.court.Orgs.GetReference(ctx, id, args[0], version)
			if err != nil {
				return err
			}
			return c.printResult(map[string]string{"name": args[0], "content": string(text)}, func(terminal.Printer) {
				if isTerminal(c.options.Stdout) {
					text = []byte(textutil.StripControl(string(text)))
				}
				_, _ = c.options.Stdout.Write(text) // verbatim, so that it can be edited and uploaded again
			})
		}
		return c.printOrgVersion(c.court.Orgs.SetReference(ctx, id, args[0], content, reason))
	})
	flags := command.Flags()
	flags.StringVar(&sourcePath, "from", "", c.localize(i18n.FlagOrgFrom))
	flags.BoolVar(&remove, "remove", false, c.localize(i18n.FlagOrgRemove))
	flags.IntVar(&version, "version", 0, c.localize(i18n.FlagOrgVersion))
	command.MarkFlagsMutuallyExclusive("from", "remove", "version")
	return c.addReasonFlag(command, &reason)
}

func (c *cli) newRollBackOrgCmd() *cobra.Command {
	var reason string
	return c.addReasonFlag(c.newOrgScopedCmd("rollback ORG VERSION", i18n.HelpOrgRollback, cobra.ExactArgs(2), func(ctx context.Context, id edict.OrgID, args []string) error {
		version, err := strconv.Atoi(args[0])
		if err != nil {
			return i18n.OrgUnknownVersion.Invalid(id, args[0], c.chart.Version)
		}
		return c.printOrgVersion(c.court.Orgs.RollBack(ctx, id, version, reason))
	}), &reason)
}

func (c *cli) newDissolveOrgCmd() *cobra.Command {
	var reason string
	return c.addReasonFlag(c.newOrgScopedCmd("dissolve ORG", i18n.HelpOrgDissolve, cobra.ExactArgs(1), func(ctx context.Context, id edict.OrgID, _ []string) error {
		version, err := c.court.Orgs.Dissolve(ctx, id, reason)
		if err == nil && version.Change.State == org.Dissolved {
			defer c.stderr().PrintPhrase(i18n.OrgHintRevive, id, version.Number-1)
		}
		return c.printOrgVersion(version, err)
	}), &reason)
}

func (c *cli) newExportOrgCmd() *cobra.Command {
	var outputDir string
	var force bool
	command := c.newOrgScopedCmd("export ORG [--out DIR]", i18n.HelpOrgExport, cobra.ExactArgs(1), func(ctx context.Context, id edict.OrgID, _ []string) error {
		export, err := c.court.Orgs.Export(ctx, id, cmp.Or(outputDir, string(id)), force)
		if err != nil {
			return err
		}
		return c.printResult(export, func(p terminal.Printer) {
			for _, name := range export.Files {
				p.PrintLine(filepath.Join(export.Dir, name))
			}
			if len(export.ExtraFiles) > 0 {
				p.PrintPhrase(i18n.OrgUntrackedFiles, i18n.JoinList(c.lang, export.ExtraFiles))
			}
		})
	})
	command.Flags().StringVar(&outputDir, "out", "", c.localize(i18n.FlagOrgOut))
	command.Flags().BoolVar(&force, "force", false, c.localize(i18n.FlagOrgForce))
	return command
}

func (c *cli) newImportOrgCmd() *cobra.Command {
	var id, reason string
	command := c.newCourtCmd("import DIR", i18n.HelpOrgImport, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		result, err := c.court.Orgs.Import(ctx, args[0], edict.OrgID(id), reason)
		if err == nil {
			c.lang = cmp.Or(c.lang, result.Version.Change.Lang)
		}
		return c.printOrgResult(result, err)
	})
	command.Flags().StringVar(&id, "id", "", c.localize(i18n.FlagOrgImportID))
	return c.addReasonFlag(command, &reason)
}
