package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/tools/packages"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
)

// Dependencies is what the court installs for commands.
type Dependencies struct {
	// Packages have passed a review.
	Packages edict.Packages
	// SkillPackages let commands import a built-in skill. A command runs without them if they cannot be installed.
	SkillPackages edict.Packages
	// RepoFiles is the tree of the user's repository, whose lock files are installed. No step's changes are in it.
	RepoFiles edict.Hash
}

func (d Dependencies) isEmpty() bool {
	return d.RepoFiles == "" && d.Packages == nil && d.SkillPackages == nil
}

// canInstallPackages also reads the current settings, so that turning installation off applies to running edicts.
func (a *Attempt) canInstallPackages() bool {
	settings, _ := a.loadSettings() // the next model call reports the error
	return a.Snapshot.LoadRoster().CanInstallPackages && settings.Packages.IsEnabled()
}

// listDependencies returns the dependencies of the attempt's step, or of the whole edict for an office.
func (a *Attempt) listDependencies() (dependencies Dependencies) {
	snap := a.Snapshot
	if !a.canInstallPackages() {
		return dependencies
	}
	steps := snap.Steps
	if a.Step != nil {
		steps = append(steps.FilterByID(steps.FindDependencies(a.Step.ID)), *a.Step)
	}
	dependencies.Packages = edict.MergePackages(snap.LoadPackages(steps), a.addedPackages)
	if snap.Request.Repo != "" && !checksInstallDependencies(snap) {
		dependencies.RepoFiles = snap.Request.Base
	}
	if snap.Request.Repo == "" { // they would change the versions that a repository's tests use
		dependencies.SkillPackages = listSkillPackages(snap.LoadRoster(), steps)
	}
	return dependencies
}

// installCommandPattern matches a command that writes to node_modules or to a Python environment.
var installCommandPattern = regexp.MustCompile(`\b((npm|pnpm|yarn|bun) (ci|i|install)|(uv|poetry|pdm) (sync|install|venv)|pip3? install|-m venv|virtualenv)\b`)

// checksInstallDependencies reports whether a check installs the repository's dependencies itself, which read-only ones would prevent.
func checksInstallDependencies(snap *snapshot.Snapshot) bool {
	if !snap.Request.AllowNet {
		return false
	}
	return slices.ContainsFunc(snap.Request.Checks, installCommandPattern.MatchString) ||
		slices.ContainsFunc(snap.LoadApprovedPlan().Steps, func(task edict.Task) bool { return slices.ContainsFunc(task.Checks, installCommandPattern.MatchString) })
}

// install installs the dependencies of env that base, a command with the repository's mounts, lacks. They stay in the cache
// until ctx ends.
func (e *Engine) install(ctx context.Context, env Environment, base sandbox.Command) (*packages.Installation, error) {
	manifests, err := e.loadManifests(ctx, env.RepoFiles, base.Mounts)
	if err != nil {
		return nil, err
	}
	request := packages.Request{Declared: env.Packages, Optional: env.SkillPackages, Manifests: manifests, Base: base}
	installation, err := e.installer.Install(ctx, request)
	if err != nil {
		return nil, installError{err}
	}
	context.AfterFunc(ctx, installation.Release)
	return installation, nil
}

// getInstallationKey returns what identifies the packages that a command of env on files gets. A lock file whose installation
// failed once may succeed later.
func (e *Engine) getInstallationKey(ctx context.Context, env Environment, files *workspace.Workspace) (string, error) {
	if env.isEmpty() {
		return "", nil
	}
	base, _ := env.buildBaseCommand(ctx, files)
	installation, err := e.install(ctx, env, base)
	if err != nil {
		return "", err
	}
	return installation.Key, nil
}

// installError is a failure of a package manager or a registry, as opposed to one of the store.
type installError struct{ error }

func (e installError) Unwrap() error { return e.error }

// loadManifests returns the manifests in the tree repoFiles whose dependencies are not among mounts. The caller must not modify
// the result.
func (e *Engine) loadManifests(ctx context.Context, repoFiles edict.Hash, mounts []sandbox.Mount) (map[string][]byte, error) {
	if repoFiles == "" {
		return nil, nil
	}
	var targets []string
	for _, mount := range mounts {
		targets = append(targets, mount.Target)
	}
	key := fmt.Sprintf("%s %q", repoFiles, targets)
	if manifests, ok := e.manifests.Get(key); ok {
		return manifests, nil
	}
	files, err := e.Loader.Open(ctx, edict.Layers{Base: repoFiles}, "")
	if err != nil {
		return nil, fmt.Errorf("open the repository's files: %w", err)
	}
	manifests := map[string][]byte{}
	for _, path := range packages.SelectManifests(files.Tree().Paths(), targets) {
		if file := files.Tree()[path]; file.Mode == workspace.Symlink || file.Size > packages.MaxManifestBytes {
			continue
		}
		if manifests[path], err = files.Read(ctx, path); err != nil {
			return nil, fmt.Errorf("read the manifest %s: %w", path, err)
		}
	}
	e.manifests.Add(key, manifests)
	return manifests, nil
}

// installForAttempt installs dependencies for the commands of attempt, and logs the installation once for each edict.
func (e *Engine) installForAttempt(ctx context.Context, attempt *Attempt, dependencies Dependencies) (*packages.Installation, error) {
	if dependencies.isEmpty() {
		return &packages.Installation{}, nil
	}
	snap := attempt.Snapshot
	if requested := edict.MergePackages(dependencies.SkillPackages, dependencies.Packages); requested != nil {
		if err := e.logOnce(ctx, attempt, snap.Localize(i18n.PackagesInstalling, requested.String())); err != nil {
			return nil, err
		}
	}
	env := Environment{Source: snap.LoadRepo(), Dependencies: dependencies}
	base, _ := env.buildBaseCommand(ctx, attempt.Files)
	manifests, err := e.loadManifests(ctx, env.RepoFiles, base.Mounts)
	if err == nil && len(manifests) > 0 {
		err = e.logOnce(ctx, attempt, snap.Localize(i18n.ManifestsInstalling))
	}
	if err != nil {
		return nil, err
	}
	installation, err := e.install(ctx, env, base)
	if err != nil {
		return nil, err
	}
	var notes []string
	if installation.Versions.Count() > 0 {
		notes = append(notes, snap.Localize(i18n.PackagesInstalled, installation.Versions.String()))
	}
	for _, warning := range installation.Warnings {
		notes = append(notes, i18n.LocalizeError(warning, snap.Lang))
	}
	for _, note := range notes {
		if err := e.logOnce(ctx, attempt, note); err != nil {
			return nil, err
		}
	}
	return installation, nil
}

// logOnce adds note to the edict's log immediately, unless the log has it.
func (e *Engine) logOnce(ctx context.Context, attempt *Attempt, note string) error {
	effectName := "note/" + string(edict.HashOf([]byte(note)))
	if state, err := e.Store.Turns.BeginEffect(ctx, attempt.Turn.Edict, effectName, new(bool)); err != nil || state != store.EffectNotStarted {
		return err
	}
	event := attempt.Turn.NewEvent(edict.EventNote, note)
	event.Actor, event.Step = attempt.Snapshot.ResolveOffice(edict.Shangshu), ""
	return e.Store.Turns.FinishEffect(ctx, attempt.Turn.Edict, effectName, true, []edict.Event{event})
}

// blockOnInstallError converts the failure of an installation to an outcome that blocks the edict. It returns other errors.
func (a *Attempt) blockOnInstallError(ctx context.Context, err error) (edict.Outcome, error) {
	failure, isInstallError := errors.AsType[installError](err)
	if !isInstallError || ctx.Err() != nil {
		return edict.Outcome{}, err
	}
	outcome := a.NewBlockedOutcome(edict.CausePackages, i18n.PackagesBlocked, failure.error)
	outcome.Block.NeedsRedraft = packages.IsRequestError(failure.error)
	return outcome, nil
}

// describeEnvironment implements [prompt.EnvironmentFunc]. It adds the conversation's dependencies to what the host has.
func (c *conversation) describeEnvironment(ctx context.Context, repoHash edict.Hash) prompt.Environment {
	environment, dependencies := c.getEnvironment(ctx, repoHash), c.listDependencies()
	environment.CanInstall, environment.Packages = c.canInstallPackages(), c.installedVersions
	if c.Turn.Stage != edict.StageExecute {
		environment.Packages = c.Snapshot.LoadHistory().Packages
	}
	base, _ := Environment{Source: c.Snapshot.LoadRepo()}.buildBaseCommand(ctx, c.Files)
	manifests, err := c.loadManifests(ctx, dependencies.RepoFiles, base.Mounts)
	c.Snapshot.RecordError(err)
	environment.Manifests = slices.Sorted(maps.Keys(manifests))
	return environment
}
