// Package packages installs an edict's dependencies, and caches them by content. Each package manager runs in a sandbox that has
// only the manifests, and that reaches only the user's registries. Commands get the result read-only.
//
//	installation, err := installer.Install(ctx, packages.Request{Declared: plan.Packages, Manifests: manifests, Base: command})
//	defer installation.Release()
//	installation.Apply(&command, files.Tree())
//	command.Script += script
package packages

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/tools/sandbox"
)

// DefaultMaxCacheBytes is the default of [Options.MaxCacheBytes].
const DefaultMaxCacheBytes = 5 << 30

// maxMemoEntries limits each of an Installer's in-memory caches.
const maxMemoEntries = 64

// Options configures an [Installer].
type Options struct {
	// Dir holds the cache, and is created on first use. Several processes may share it.
	Dir     string
	Sandbox *sandbox.Sandbox
	// Env reads the host's environment, to find the user's registries. Nil means os.Getenv.
	Env func(string) string
	// MaxCacheBytes limits the size of the cache. Zero means DefaultMaxCacheBytes.
	MaxCacheBytes int64
}

// Request lists what to install.
type Request struct {
	Declared edict.Packages
	// Optional packages are installed with Declared, whose versions take precedence. If that fails, the failure is a warning.
	Optional edict.Packages
	// Manifests maps each path that [SelectManifests] returned to its content.
	Manifests map[string][]byte
	// Base has the mounts of the repository's own dependencies. Declared pip packages add to the first Python environment among
	// Base.Mounts. The package manager sees that environment and its interpreter, and nothing else of Base.
	Base sandbox.Command
}

// Installer installs packages, and is safe for concurrent use.
type Installer struct {
	options Options
	cache   *cache
	now     func() time.Time

	plans    *lru.Cache[string, *plan]
	probes   *lru.Cache[string, memo[string]]
	failures *lru.Cache[string, memo[error]]

	mutex sync.Mutex
	// calls has the running installations by cache key.
	calls map[string]*sharedCall
}

// NewInstaller returns an installer. It does no I/O.
func NewInstaller(options Options) *Installer {
	if options.Env == nil {
		options.Env = os.Getenv
	}
	i := &Installer{options: options, now: time.Now, calls: map[string]*sharedCall{}}
	i.cache = &cache{directory: options.Dir, maxBytes: cmp.Or(options.MaxCacheBytes, DefaultMaxCacheBytes)}
	// lru.New fails only for a size that is not positive.
	i.plans, _ = lru.New[string, *plan](maxMemoEntries)
	i.probes, _ = lru.New[string, memo[string]](maxMemoEntries)
	i.failures, _ = lru.New[string, memo[error]](maxMemoEntries)
	return i
}

// Install installs what the cache lacks of request. It fails if a declared package cannot be installed; the failure of a manifest
// is a warning. The caller must release the result.
func (i *Installer) Install(ctx context.Context, request Request) (*Installation, error) {
	if request.Optional.Count() == 0 {
		return i.installDeclared(ctx, request)
	}
	extended := request
	extended.Declared = edict.MergePackages(request.Optional, request.Declared)
	key := extended.Declared.String()
	failure, hasFailed := i.failures.Get(key)
	if !hasFailed || i.now().After(failure.expiresAt) {
		installation, err := i.installDeclared(ctx, extended)
		if err == nil || ctx.Err() != nil {
			return installation, err
		}
		failure = memo[error]{err, i.now().Add(failureLifetime)}
		i.failures.Add(key, failure)
	}
	installation, err := i.installDeclared(ctx, request)
	if err != nil {
		i.failures.Remove(key) // the cause may be shared, and a retry must not skip the optional packages once it is fixed
		return nil, err
	}
	installation.Warnings = append(installation.Warnings, failure.value)
	return installation, nil
}

// installDeclared is Install without the optional packages.
func (i *Installer) installDeclared(ctx context.Context, request Request) (*Installation, error) {
	if err := request.Declared.Validate(); err != nil {
		return nil, err
	}
	plan := i.loadPlan(request.Manifests)
	results := make([]ecosystemResult, len(edict.Ecosystems))
	group, groupCtx := errgroup.WithContext(ctx)
	for index, ecosystem := range edict.Ecosystems {
		declared := slices.Compact(slices.Sorted(slices.Values(request.Declared[ecosystem])))
		group.Go(func() error {
			result := &results[index]
			switch ecosystem {
			case edict.Pip:
				return i.installPip(groupCtx, result, plan.pip, declared, request.Base.Mounts)
			case edict.Npm:
				return i.installNpm(groupCtx, result, plan.npm, declared)
			case edict.Go:
				return i.installSingleStore(groupCtx, result, plan.golang, declared, addGoModules)
			default:
				return i.installSingleStore(groupCtx, result, plan.cargo, declared, addCrates)
			}
		})
	}
	err := group.Wait()
	installation := newInstallation(results, plan.warnings)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		installation.Release()
		return nil, err
	}
	return installation, nil
}

// ecosystemResult accumulates the outcome of one ecosystem's jobs.
type ecosystemResult struct {
	layers     []layer
	versions   []string
	warnings   []error
	isUncached bool
}

// addDeclared runs the job for declared packages, and adds its layer to result.
func (i *Installer) addDeclared(ctx context.Context, result *ecosystemResult, j *job) error {
	entry, isCached, err := i.acquireEntry(ctx, j)
	if err != nil {
		return i18n.PackagesNotInstalled.Err(string(j.ecosystem), i18n.JoinList(i18n.English, j.declared), err)
	}
	result.layers = append(result.layers, layer{job: j, entry: entry})
	result.versions = entry.Versions
	result.isUncached = result.isUncached || !isCached
	return nil
}

// addProject runs the job for a repository's manifests, and adds its layer or its failure to result. It reports whether it added
// a layer.
func (i *Installer) addProject(ctx context.Context, result *ecosystemResult, j *job) bool {
	entry, isCached, err := i.acquireEntry(ctx, j)
	result.isUncached = result.isUncached || !isCached
	if err != nil {
		result.warnings = append(result.warnings, i18n.PackagesManifestFailed.Err(j.manifest, err))
		return false
	}
	if entry.Warning != "" {
		result.warnings = append(result.warnings, i18n.PackagesManifestFailed.Err(j.manifest, entry.Warning))
	}
	result.layers = append(result.layers, layer{job: j, entry: entry})
	return true
}

// installSingleStore installs for a toolchain that reads packages from one directory only, so one entry must have both the project's
// packages and the declared ones. project may be nil. addPackages returns a copy of its job, or a new job for nil, that also installs
// the declared packages.
func (i *Installer) installSingleStore(ctx context.Context, result *ecosystemResult, project *job, declared []string, addPackages func(*job, []string) *job) error {
	if len(declared) == 0 {
		if project != nil && !i.isSatisfiedByHost(ctx, project) {
			i.addProject(ctx, result, project)
		}
		return nil
	}
	// The declared packages are installed alone first, because only their failure is fatal.
	if err := i.addDeclared(ctx, result, addPackages(nil, declared)); err != nil {
		return err
	}
	if project != nil && i.addProject(ctx, result, addPackages(project, declared)) {
		result.layers[0].isSuperseded = true
		result.versions = result.layers[1].entry.Versions
	}
	return nil
}
