package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/tools"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/credentials"
	"sansheng/internal/workspace/repo"
)

// maxExcludedPaths is how many uncollected paths are named for one command.
const maxExcludedPaths = 20

const maxRequestedTimeout = time.Hour

// Environment configures the sandbox of one step's commands.
type Environment struct {
	// DirKey identifies the working directory in the pool.
	DirKey string
	// BuildCacheKey identifies the build cache in the pool, which all commands of an edict share.
	BuildCacheKey string
	// Outputs lists the paths that are collected even if they are ignored.
	Outputs []string
	// Source is nil if the edict has no repository.
	Source *repo.Source
	Dependencies
	Skills   []agents.Skill
	AllowNet bool
	// Variables are NAME=value pairs for every command.
	Variables []string
	// Timeout limits each command. Zero selects the sandbox's default.
	Timeout time.Duration
	// Masker hides credentials in the commands' output. It may be nil.
	Masker *credentials.Masker
}

// shell runs commands for one step on one workspace, in a directory that is reused between them.
type shell struct {
	*Engine
	Environment
	files *workspace.Workspace
	// validatePath returns an error for a path whose change must not be collected.
	validatePath func(path string) error
	// adjustCommand, if set, overrides the default options of each command.
	adjustCommand func(*sandbox.Command)
	// logExcluded records a path that a command wrote and that was not collected.
	logExcluded func(path string)
	// session, if set, keeps the processes that a command leaves. They are suspended when run returns.
	session      *sandbox.Session
	isBackground bool
}

// run runs one command and collects its changes into the workspace. notes describes those that were not collected.
func (sh *shell) run(ctx context.Context, script string) (result sandbox.SessionResult, notes []string, err error) {
	notes, err = sh.useDirectory(ctx, func(command sandbox.Command, _ collectFunc) (err error) {
		command.Script += script
		if sh.session == nil {
			result.Result, err = sh.sandbox.Run(ctx, command)
		} else {
			result, err = sh.session.Run(ctx, command, sh.isBackground)
		}
		return err
	})
	result.Result = sh.maskResult(ctx, result.Result)
	return result, notes, err
}

// collectFunc collects the changes so far of a command that is still running.
type collectFunc func(context.Context) error

// useDirectory calls run with a command whose script is its prelude, and then collects the command's changes.
func (sh *shell) useDirectory(ctx context.Context, run func(sandbox.Command, collectFunc) error) (notes []string, err error) {
	command, ignorePatterns, err := sh.prepareCommand(ctx, sh.Environment, sh.files)
	if err != nil {
		return nil, err
	}
	if sh.adjustCommand != nil {
		sh.adjustCommand(&command)
	}
	var excluded []string
	var collect collectFunc
	options := workspace.DirOptions{
		Outputs: sh.Outputs, IgnorePatterns: ignorePatterns, ValidatePath: sh.validatePath, OnExcluded: func(paths []string) { excluded = paths },
		OnReady: func(collectChanges func(context.Context) error) { collect = collectChanges },
	}
	for _, mount := range command.Mounts {
		options.MountPoints = append(options.MountPoints, mount.Target)
	}
	if sh.session != nil {
		sh.session.Suspend(command)
		options.HasLiveProcesses = sh.session.HasProcesses
	}
	notes, err = sh.dirs.Use(ctx, sh.DirKey, sh.files, options, func(dir, cacheDir string) error {
		if err := sh.bindDirectories(ctx, &command, dir, cacheDir); err != nil {
			return err
		}
		return run(command, collect)
	})
	return append(notes, sh.reportExcluded(excluded, command.Mounts)...), err
}

// useCleanCopy calls run with a command for a new copy of files, which is then deleted. The command's script is its prelude.
func (e *Engine) useCleanCopy(ctx context.Context, env Environment, files *workspace.Workspace, run func(sandbox.Command) error) error {
	command, _, err := e.prepareCommand(ctx, env, files)
	if err != nil {
		return err
	}
	return e.dirs.UseOnce(ctx, env.DirKey, files, func(dir, cacheDir string) error {
		if err := env.bindDirectories(ctx, &command, dir, cacheDir); err != nil {
			return err
		}
		return run(command)
	})
}

// prepareCommand returns a command on files with its prelude and mounts, and the repository's own ignore patterns.
func (e *Engine) prepareCommand(ctx context.Context, env Environment, files *workspace.Workspace) (command sandbox.Command, ignorePatterns string, err error) {
	command, ignorePatterns = env.buildBaseCommand(ctx, files)
	installation, err := e.install(ctx, env, command)
	if err != nil {
		return command, "", err
	}
	command.AllowNetwork, command.Timeout = env.AllowNet, env.Timeout
	command.Env = slices.Concat(command.Env, env.Variables)
	installation.Apply(&command, files.Tree())
	skillMounts, err := e.mountSkills(ctx, env.Skills)
	if err != nil {
		return command, "", err
	}
	command.Mounts = append(command.Mounts, skillMounts...)
	for _, skill := range env.Skills {
		if skill.Packages != nil { // a built-in skill is also a Python package, and its name needs no quoting
			command.Script += `export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$PWD/` + path.Join(tools.SkillsDirectory, skill.Name) + `"; `
		}
	}
	if command.BuildCacheDir, err = e.createBuildCache(ctx, env.BuildCacheKey, files); err != nil {
		return command, "", fmt.Errorf("create the build cache: %w", err)
	}
	return command, ignorePatterns, nil
}

// buildBaseCommand returns a command on files with the repository's prelude and mounts, and the repository's ignore patterns.
func (env Environment) buildBaseCommand(ctx context.Context, files *workspace.Workspace) (command sandbox.Command, ignorePatterns string) {
	if env.Source == nil {
		return command, ""
	}
	source := env.Source.RefreshDependencies(ctx, files.Tree())
	addRepository(&command, source)
	return command, source.IgnorePatterns
}

// bindDirectories makes command run in dir, which it gives a git directory if the edict has a repository.
func (env Environment) bindDirectories(ctx context.Context, command *sandbox.Command, dir, cacheDir string) error {
	command.Dir, command.CacheDir = dir, cacheDir
	if env.Source == nil {
		return nil
	}
	return env.Source.CreateGitDir(ctx, dir)
}

// maskResult hides the credentials in the output of result, and appends the reason why a limit stopped it.
func (env Environment) maskResult(ctx context.Context, result sandbox.Result) sandbox.Result {
	if result.FullOutput == "" {
		result.Output = env.Masker.Mask(ctx, result.Output)
	} else if masked := env.Masker.Mask(ctx, result.FullOutput); masked != result.FullOutput {
		// Output is cut again, because the sandbox may have cut it inside a credential.
		result.Output, result.FullOutput = sandbox.ShortenOutput(masked), masked
	}
	if result.StopReason != "" {
		result.Output += "\n[" + result.StopReason + "]"
	}
	return result
}

// withTimeout returns env with the timeout that a model has requested, unless that is zero. The user's own setting is the upper
// limit, and maxRequestedTimeout if there is none.
func (env Environment) withTimeout(requested time.Duration) Environment {
	if requested > 0 {
		env.Timeout = min(requested, cmp.Or(env.Timeout, maxRequestedTimeout))
	}
	return env
}

// formatCommandResult returns the result of the run tool, and saves an output that was cut. If the command failed, the error has
// the text.
func (c *conversation) formatCommandResult(ctx context.Context, result sandbox.Result, notes []string) (string, error) {
	if result.FullOutput != "" {
		notes = append(notes, c.saveOutput(ctx, result.FullOutput))
	}
	text := strings.TrimSpace(strings.Join(append([]string{fmt.Sprintf("exit status %d", result.ExitCode), result.Output}, notes...), "\n"))
	if result.ExitCode != 0 {
		return "", errors.New(text)
	}
	return text, nil
}

// reportExcluded logs the uncollected paths for the user, and returns a note about them for the model.
func (sh *shell) reportExcluded(paths []string, mounts []sandbox.Mount) (notes []string) {
	paths = slices.DeleteFunc(paths, func(path string) bool {
		// The sandbox creates mount points itself.
		return slices.ContainsFunc(mounts, func(mount sandbox.Mount) bool { return edict.IsWithin(mount.Target, path) })
	})
	if len(paths) == 0 {
		return nil
	}
	listed := paths[:min(len(paths), maxExcludedPaths)]
	for _, path := range listed {
		sh.logExcluded(path)
	}
	list := strings.Join(listed, ", ")
	if omittedCount := len(paths) - len(listed); omittedCount > 0 {
		list += fmt.Sprintf(" and %d more", omittedCount)
	}
	return []string{"These paths are ignored or are build products, so checks and later steps will not have them and they will not be delivered: " +
		list + ". To keep a file, write it to one of your outputs or to a path that is not ignored."}
}

// addRepository gives command the mounts and environment of source.
func addRepository(command *sandbox.Command, source repo.Source) {
	command.Script = source.BuildPrelude() + command.Script
	command.DirAlias = source.Dir
	command.ScratchDirectories = source.ListScratchDirectories()
	for _, mount := range source.Mounts {
		command.Mounts = append(command.Mounts, sandbox.Mount(mount))
	}
}

// mountSkills writes the stored skills to disk. Each directory is named by its hash, and so is created once.
func (e *Engine) mountSkills(ctx context.Context, skills []agents.Skill) (mounts []sandbox.Mount, err error) {
	for _, skill := range skills {
		files, err := e.Loader.Open(ctx, edict.Layers{Base: skill.Files}, "")
		if err != nil {
			return nil, err
		}
		_, err = e.dirs.Use(ctx, path.Join("_skills", string(skill.Files)), files, workspace.DirOptions{}, func(dir, _ string) error {
			mounts = append(mounts, sandbox.Mount{Host: dir, Target: path.Join(tools.SkillsDirectory, skill.Name)})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return mounts, nil
}
