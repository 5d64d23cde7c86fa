// Package engine implements the side effects of an edict: model calls, tool calls, checks, merging, and storing and
// delivering its record. It does not depend on Temporal.
//
//	attempt, err := e.LoadAttempt(ctx, turn, jobID)
//	outcome, err := e.RunTurn(ctx, attempt)
//
// An operation may run more than once. Each saves its model reply before it returns, and checks for a saved one first,
// so a retry repeats no call whose reply was recorded.
package engine

import (
	"context"
	"sync/atomic"

	"sansheng/internal/tools/packages"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/llm/router"
	"sansheng/internal/tools/mcp"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/tools/skills"
	"sansheng/internal/workspace"
)

// Engine holds the state that the turns of one worker share.
type Engine struct {
	*snapshot.Reader
	// Progress tracks the turns in this process that have not been saved yet.
	Progress *ProgressTracker
	// Settings.Reload returns the last valid version while config.yaml is invalid.
	Settings *config.Settings

	executor    Executor
	runCheck    checkFunc
	orgs        OrgRegistry
	modelCaller *router.Caller
	homeID      string
	sandbox     *sandbox.Sandbox
	dirs        *workspace.DirPool
	skills      *skills.Library
	installer   *packages.Installer
	// manifests caches the results of loadManifests.
	manifests  *lru.Cache[string, map[string][]byte]
	mcpServers *mcp.Pool
	// checkRuns lets concurrent requests for one run of a check share it.
	checkRuns  singleflight.Group
	background backgroundTasks
	sessions   *sessionPool
	// programs caches the result of getPrograms.
	programs     atomic.Pointer[string]
	environments *environmentCache
	// storedHashes maps the digest of a stored skill or roster to its hash in the store.
	storedHashes *lru.Cache[edict.Hash, edict.Hash]
}

// New returns the engine of the worker whose home directory has the ID homeID.
func New(settings *config.Settings, reader *snapshot.Reader, caller *router.Caller, orgs OrgRegistry, homeID string) *Engine {
	e := &Engine{
		Reader: reader, Progress: newProgressTracker(), Settings: settings.WithFallback(), modelCaller: caller, orgs: orgs, homeID: homeID,
		sandbox: NewSandbox(settings),
		dirs:    workspace.NewDirPool(settings.Home.DataPath("work"), reader.Store),
		skills:  skills.Open(settings.Home), mcpServers: mcp.NewPool(settings.Home, settings.Env),
	}
	e.storedHashes, _ = lru.New[edict.Hash, edict.Hash](1024) // fails only for a size below one
	e.manifests, _ = lru.New[string, map[string][]byte](16)
	e.installer = packages.NewInstaller(packages.Options{
		Dir: settings.Home.DataPath("packages"), Sandbox: e.sandbox, Env: settings.Env, MaxCacheBytes: settings.Packages.CacheMiB << 20,
	})
	e.environments = newEnvironmentCache()
	e.sessions = e.newSessionPool()
	e.executor, e.runCheck = toolLoop{e}, e.runSandboxedCheck
	return e
}

// NewSandbox returns the sandbox that settings describes.
func NewSandbox(settings *config.Settings) *sandbox.Sandbox {
	return sandbox.New(sandbox.Options{HiddenPaths: []string{string(settings.Home)}, ToolchainDirs: settings.Sandbox.Toolchains, Env: settings.Env})
}

// WarmUp fills the caches of programs and of the host's environment, so that the first edict does not wait for them.
func (e *Engine) WarmUp() {
	if _, err := e.getPrograms(context.Background()); err == nil {
		e.getEnvironment(context.Background(), "")
	}
}

// Close stops the background checks, the steps' background processes and the MCP servers.
func (e *Engine) Close() error {
	e.background.stopAll()
	return e.mcpServers.Close()
}
