package repo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sansheng/internal/workspace/credentials"
)

// Limits on the search of a repository's history, which bound the time that it adds to issuing an edict.
const (
	maxSearchedCommits = 2000
	maxHistoricalFiles = 200
)

// FindHistoricalSecrets returns the secrets in the credential files of the newest commits and of the stashes.
// Commands can read those files, and a scan of their output would miss a value with no recognisable format.
// It returns none if the repository is not on this machine.
func (s Source) FindHistoricalSecrets(ctx context.Context) (secrets []credentials.Secret, err error) {
	g := gitRunner{dir: s.Dir}
	for id, name := range listHistoricalFiles(ctx, g) {
		content, err := g.runWithLimit(ctx, credentials.MaxScannedSize, "cat-file", "blob", id)
		if err != nil || strings.Contains(content, "\x00") {
			continue // a blob missing from a partial clone is unreadable to commands too
		}
		found, err := credentials.Find(ctx, name, content)
		if err != nil {
			return nil, err
		}
		secrets = append(secrets, found...)
	}
	return secrets, ctx.Err()
}

// listHistoricalFiles returns the path of each version of a credential file, by its blob ID.
func listHistoricalFiles(ctx context.Context, g gitRunner) map[string]string {
	// A stash is a merge of the index and the untracked files, so its parents are needed too.
	stashes := g.runOptional(ctx, "rev-list", "--walk-reflogs", "--parents", "refs/stash", "--")
	commits := g.runOptional(ctx, "rev-list", fmt.Sprint("--max-count=", maxSearchedCommits), "--all", "--")
	g.stdin = strings.Join(strings.Fields(stashes+" "+commits), "\n") + "\n"
	args := []string{"diff-tree", "--stdin", "--root", "-r", "-m", "-z", "--no-commit-id", "--no-renames", "--no-abbrev", "--"}
	for _, glob := range credentials.ListFileGlobs() {
		args = append(args, ":(glob,icase)**/"+glob)
	}
	pathsByID := map[string]string{}
	// Each change is ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", and then its path.
	for change := range slices.Chunk(strings.Split(g.runOptional(ctx, args...), "\x00"), 2) {
		fields := strings.Fields(change[0])
		if len(change) < 2 || len(fields) < 5 || len(pathsByID) >= maxHistoricalFiles {
			break
		}
		pathsByID[fields[2]] = change[1]
		pathsByID[fields[3]] = change[1]
	}
	maps.DeleteFunc(pathsByID, func(id, _ string) bool { return strings.Trim(id, "0") == "" })
	return pathsByID
}
