package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"sansheng/internal/workspace"
)

// fileVersion is the content and mode of a path. The zero value means that there is no file.
type fileVersion struct {
	exists  bool
	mode    workspace.Mode
	content string
}

func (v fileVersion) isSymlink() bool { return v.mode == workspace.Symlink }

func (v fileVersion) isText() bool {
	return v.exists && !v.isSymlink() && !strings.Contains(v.content, "\x00")
}

// hasSameContent ignores only the executable bit.
func (v fileVersion) hasSameContent(other fileVersion) bool {
	return v.exists == other.exists && v.isSymlink() == other.isSymlink() && v.content == other.content
}

// merger does three-way merges. It merges lines with git merge-file, which is stricter than the merge of steps: edits to
// adjacent lines conflict. That suits a result on which no check will run.
type merger struct {
	tempDir string
	// prefersTarget resolves each conflict between lines with the lines of the target.
	prefersTarget bool
}

// mergeHistory returns current with the stages of history that it lacks.
func (m merger) mergeHistory(ctx context.Context, history fileHistory, current fileVersion) (merged fileVersion, isClean bool, err error) {
	baseIndex := len(history.stages) - 1
	for ; baseIndex > 0; baseIndex-- {
		stage := history.stages[baseIndex]
		isApplied, err := m.containsChange(ctx, history.stages[baseIndex-1], current, stage)
		if isApplied && baseIndex > 1 {
			// A stage that only undoes earlier work also seems present in a version that has none of that work.
			isApplied, err = m.containsChange(ctx, history.stages[0], current, stage)
		}
		if err != nil {
			return fileVersion{}, false, err
		}
		if isApplied {
			break
		}
	}
	if baseIndex == 0 && len(history.stages) > 2 {
		// The snapshot may have had earlier work. If removing that work from current conflicts, current may still have it.
		if _, isClean, err := m.mergeVersions(ctx, history.snapshot, current, history.stages[0]); !isClean {
			return fileVersion{}, false, err
		}
	}
	return m.mergeVersions(ctx, history.stages[baseIndex], current, history.getFinalVersion())
}

// containsChange reports whether current is the result of merging the change from before to after into some version.
// Merging again would not show that, because among repeated lines it can insert the same lines at a second position.
func (m merger) containsChange(ctx context.Context, before, current, after fileVersion) (bool, error) {
	reverted, isClean, err := m.mergeVersions(ctx, after, current, before)
	if err != nil || !isClean || reverted == current {
		return false, err
	}
	restored, isClean, err := m.mergeVersions(ctx, before, reverted, after)
	return isClean && matchLineEndings(restored, current) == current, err
}

// mergeVersions applies the change from base to target to current.
func (m merger) mergeVersions(ctx context.Context, base, current, target fileVersion) (merged fileVersion, isClean bool, err error) {
	// A checkout can convert line endings. That is no edit, unless the change converts them too.
	if !base.exists || !target.exists || detectLineEnding(base) == detectLineEnding(target) {
		base, target = matchLineEndings(base, current), matchLineEndings(target, current)
	}
	switch {
	case current.hasSameContent(base) || current.hasSameContent(target):
		merged = target
	case target.hasSameContent(base):
		merged = current
	case !base.isText() || !current.isText() || !target.isText():
		return fileVersion{}, false, nil
	default:
		merged = current
		merged.content, isClean, err = m.mergeLines(ctx, base.content, current.content, target.content)
		if !isClean {
			return fileVersion{}, false, err
		}
	}
	if merged.exists && !merged.isSymlink() && current.exists && !current.isSymlink() {
		merged.mode = current.mode
		if target.mode != base.mode {
			merged.mode = target.mode
		}
	}
	return merged, true, nil
}

func (m merger) mergeLines(ctx context.Context, base, current, target string) (merged string, isClean bool, err error) {
	if max(len(base), len(current), len(target)) > maxTextPatchSize {
		return "", false, nil
	}
	for name, content := range map[string]string{"base": base, "current": current, "target": target} {
		if err := os.WriteFile(filepath.Join(m.tempDir, name), []byte(content), 0o600); err != nil {
			return "", false, err
		}
	}
	var out strings.Builder
	command := gitRunner{dir: m.tempDir, privateGitDir: m.tempDir}.newCommand()
	args := []string{"merge-file", "--stdout", "--quiet"}
	if m.prefersTarget {
		args = append(args, "--theirs")
	}
	err = command.Run(ctx, &out, append(args, "current", "base", "target")...)
	// The exit status is the number of conflicts, up to 127.
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok && exitErr.ExitCode() > 0 && exitErr.ExitCode() <= 127 {
		return "", false, nil
	}
	if err != nil {
		return "", false, fmt.Errorf("git merge-file: %w", errors.Join(err, ctx.Err()))
	}
	return out.String(), true, nil
}
