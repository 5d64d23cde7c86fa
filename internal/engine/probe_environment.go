package engine

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/tools/sandbox"
)

// environmentTTL is how long a probe's result is used, so that a worker notices what the user installs.
const environmentTTL = 5 * time.Minute

//go:embed probe_environment.sh
var probeEnvironmentScript string

var (
	// notablePythonPackages are in the normalised form of a .dist-info directory's name.
	notablePythonPackages = strings.Fields(`aiohttp alembic asyncpg bcrypt beautifulsoup4 celery click cryptography django fastapi flask
		httpx hypothesis jinja2 lxml matplotlib mypy numpy openpyxl pandas passlib pillow playwright polars psycopg psycopg2
		psycopg2_binary pyarrow pydantic pyjwt pymongo pymysql pypdf pytest pytest_asyncio python_docx python_jose python_pptx pyyaml
		redis reportlab requests ruff scikit_learn scipy seaborn sqlalchemy statsmodels torch uvicorn xlsxwriter`)
	notableNodePackages = strings.Fields(`@angular/core @nestjs/core @playwright/test @prisma/client @testing-library/react ava axios
		eslint express fastify jest jsdom jsonwebtoken koa mocha mongoose mysql2 next pg prettier react supertest svelte tailwindcss
		ts-node tsx typescript vite vitest vue webpack zod`)

	// The patterns admit only plain names and versions, because a repository's own programs can print anything.
	probeLinePattern     = regexp.MustCompile(`(?m)^(language|server|pip|npm)\|([\w.@/+!-]{1,100})\|(.*)\|([\w.@/+-]*)$`)
	versionPattern       = regexp.MustCompile(`\d+(\.\d+){1,2}|"\d+"`)
	pythonPackagePattern = regexp.MustCompile(`^([\w.]+)-(\d[\w.+!]*)(-py[\d.]+)?\.(dist|egg)-info$`)
)

// environmentCache holds the probed environment of each repository, and of the host under the empty hash.
type environmentCache struct {
	entries *lru.Cache[edict.Hash, cachedEnvironment]
	probes  singleflight.Group
}

type cachedEnvironment struct {
	prompt.Environment
	expiresAt time.Time
}

func newEnvironmentCache() *environmentCache {
	entries, _ := lru.New[edict.Hash, cachedEnvironment](64) // fails only for a size below one
	return &environmentCache{entries: entries}
}

func (c *environmentCache) add(repoHash edict.Hash, environment prompt.Environment) {
	c.entries.Add(repoHash, cachedEnvironment{environment, time.Now().Add(environmentTTL)})
}

// getEnvironment returns what commands find installed, with the dependencies of repoHash if it is set. The result is not part
// of the roster, whose hash must survive an upgrade of a library. It is empty if the probe fails: a prompt can do without it.
func (e *Engine) getEnvironment(ctx context.Context, repoHash edict.Hash) prompt.Environment {
	result, _, _ := e.environments.probes.Do(string(repoHash), func() (any, error) {
		if cached, ok := e.environments.entries.Get(repoHash); ok && time.Now().Before(cached.expiresAt) {
			return cached.Environment, nil
		}
		environment, err := e.probeEnvironment(ctx, repoHash)
		if err == nil && ctx.Err() == nil {
			e.environments.add(repoHash, environment)
		}
		return environment, err
	})
	return result.(prompt.Environment)
}

func (e *Engine) probeEnvironment(ctx context.Context, repoHash edict.Hash) (prompt.Environment, error) {
	command := sandbox.Command{Script: "set -- " + strings.Join(notableNodePackages, " ") + "\n" + probeEnvironmentScript, Timeout: listProgramsTimeout}
	hasOwnPython := false
	if repoHash != "" {
		source, err := e.loadSource(ctx, repoHash)
		if err != nil {
			return prompt.Environment{}, err
		}
		if len(source.PathDirs) == 0 {
			return e.getEnvironment(ctx, ""), nil
		}
		hasOwnPython = source.FindInterpreter() != ""
		addRepository(&command, source)
	}
	result, err := e.runInEmptyWorkspace(ctx, command)
	return parseEnvironment(result.Output, hasOwnPython), err
}

// parseEnvironment reads the output of probeEnvironmentScript. With includeAllPackages, the other Python packages follow the
// notable ones.
func parseEnvironment(output string, includeAllPackages bool) (environment prompt.Environment) {
	var otherPackages []string
	isListed := map[string]bool{}
	for _, match := range probeLinePattern.FindAllStringSubmatch(output, -1) {
		kind, name, version, directory := match[1], match[2], strings.Trim(versionPattern.FindString(match[3]), `"`), match[4]
		if kind == "pip" {
			parts := pythonPackagePattern.FindStringSubmatch(name)
			if parts == nil {
				continue
			}
			name, version = strings.ToLower(parts[1]), parts[2]
		}
		if isListed[kind+name] { // the first package on sys.path is the one that Python imports
			continue
		}
		isListed[kind+name] = true
		item := strings.TrimSpace(name + " " + version)
		if directory != "" {
			item += fmt.Sprintf(" (in %s, which is not on PATH)", directory)
		}
		switch {
		case kind == "language":
			environment.Languages = append(environment.Languages, item)
		case kind == "server":
			environment.Servers = append(environment.Servers, item)
		case kind == "npm":
			environment.NodePackages = append(environment.NodePackages, item)
		case slices.Contains(notablePythonPackages, name):
			environment.PythonPackages = append(environment.PythonPackages, item)
		case includeAllPackages:
			otherPackages = append(otherPackages, item)
		}
	}
	// The script's jobs finish in any order, and prompts must not vary with that order.
	for _, items := range [][]string{environment.Languages, environment.Servers, environment.PythonPackages, otherPackages} {
		slices.Sort(items)
	}
	environment.PythonPackages = append(environment.PythonPackages, otherPackages...)
	return environment
}
