package engine

import (
	"context"
	"os"

	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
)

// goSeedKey identifies the directory of the build cache from which each edict's is copied.
const goSeedKey = "_go-seed"

// goSeedFiles is a module whose test needs the packages that every Go test does.
var goSeedFiles = map[string][]byte{
	"go.mod":       []byte("module seed\n"),
	"seed_test.go": []byte("package seed\n\nimport \"testing\"\n\nfunc TestSeed(t *testing.T) {}\n"),
}

// createBuildCache returns the build cache that the commands of one edict share. For a Go module it starts as a copy of a
// cache that no model's command has written to. Otherwise each concurrent check would compile the standard library.
func (e *Engine) createBuildCache(ctx context.Context, key string, files *workspace.Workspace) (string, error) {
	if tree := files.Tree(); !tree["go.mod"].Exists() && !tree["go.work"].Exists() {
		return e.dirs.CreateSharedDirectory(ctx, key, func(string) {})
	}
	return e.dirs.CreateSharedDirectory(ctx, key+"/go", func(buildCache string) {
		// After a failure, commands compile what is missing. The test also updates the seed after an upgrade of Go.
		_, _ = e.dirs.Use(ctx, goSeedKey, files.Derive(nil, goSeedFiles), workspace.DirOptions{}, func(dir, seed string) error {
			if _, err := e.sandbox.Run(ctx, sandbox.Command{Script: "go test", Dir: dir, BuildCacheDir: seed}); err != nil {
				return err
			}
			return os.CopyFS(buildCache, os.DirFS(seed))
		})
	})
}
