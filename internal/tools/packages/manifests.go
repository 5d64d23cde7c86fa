package packages

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// The limits on a repository's manifests.
const (
	// MaxProjects is the number of projects of one ecosystem whose dependencies are installed.
	MaxProjects = 8
	// MaxManifests is the number of paths that [SelectManifests] returns.
	MaxManifests = 1000
	// MaxManifestBytes is the total size of [Request.Manifests].
	MaxManifestBytes = 32 << 20

	maxProjectDepth = 2
	// maxMemberDepth is the depth of a workspace member's manifest.
	maxMemberDepth = 5
)

var (
	// excludedDirectoryNames are the directories that hold no project of the repository's own. So do hidden directories.
	excludedDirectoryNames = []string{
		"inputs", "testdata", "fixtures", "__fixtures__", "examples", "example", "docs", "doc", "vendor", "third_party", "node_modules",
	}

	manifestEcosystems = map[string]edict.Ecosystem{
		"pyproject.toml": edict.Pip, "pylock.toml": edict.Pip, "uv.lock": edict.Pip, "poetry.lock": edict.Pip, "Pipfile.lock": edict.Pip,
		"package.json": edict.Npm, "package-lock.json": edict.Npm, "npm-shrinkwrap.json": edict.Npm,
		"yarn.lock": edict.Npm, "pnpm-lock.yaml": edict.Npm,
		"go.mod": edict.Go, "go.sum": edict.Go, "go.work": edict.Go, "go.work.sum": edict.Go,
		"Cargo.toml": edict.Cargo, "Cargo.lock": edict.Cargo,
	}

	requirementsNamePattern = regexp.MustCompile(`^([\w.-]+[_-])?(requirements|constraints)[\w.-]*\.txt$`)
	// environmentPattern matches the mount target of a Python environment, and captures its parent directory.
	environmentPattern = regexp.MustCompile(`^(?:(.*)/)?[^/]*(?:env|conda)[^/]*(?:/bin)?$`)
)

// classifyManifest returns the ecosystem and the project directory of the manifest name, or "" if name is no manifest.
func classifyManifest(name string) (ecosystem edict.Ecosystem, directory string) {
	parent, base := path.Split(name)
	ecosystem = manifestEcosystems[base]
	if ecosystem == "" && !strings.HasSuffix(base, ".txt") {
		return "", ""
	}
	directory = path.Clean(parent)
	if ecosystem == "" && path.Base(directory) == "requirements" {
		ecosystem, directory = edict.Pip, path.Dir(directory)
	} else if requirementsNamePattern.MatchString(base) {
		ecosystem = edict.Pip
	}
	isExcluded := slices.ContainsFunc(strings.Split(directory, "/"), func(segment string) bool {
		return slices.Contains(excludedDirectoryNames, segment) || segment != "." && strings.HasPrefix(segment, ".")
	})
	if isExcluded || !filepath.IsLocal(name) || path.Clean(name) != name || getDepth(directory) > maxMemberDepth {
		return "", ""
	}
	return ecosystem, directory
}

// SelectManifests returns the paths of the lock files and manifests of the projects whose dependencies are not among mountTargets,
// which are relative to the workspace. paths is every file of the repository.
func SelectManifests(paths []string, mountTargets []string) []string {
	// installed has the directories that have their dependencies.
	installed := map[edict.Ecosystem]map[string]bool{edict.Pip: {}, edict.Npm: {}, edict.Go: {}, edict.Cargo: {}}
	for _, target := range mountTargets {
		if path.Base(target) == "node_modules" {
			installed[edict.Npm][path.Dir(target)] = true
		} else if path.Base(target) == "vendor" {
			installed[edict.Go][path.Dir(target)] = true
		} else if match := environmentPattern.FindStringSubmatch(target); match != nil {
			installed[edict.Pip][path.Clean(match[1])] = true
		}
	}
	var candidates []string
	for _, name := range paths {
		if parent, ok := strings.CutSuffix(name, "vendor/modules.txt"); ok {
			installed[edict.Go][path.Clean(parent)] = true
		} else if parent, _, ok := strings.Cut("./"+name, "/node_modules/"); ok {
			installed[edict.Npm][path.Clean(parent)] = true
		} else if strings.HasSuffix(name, "/.cargo-checksum.json") {
			installed[edict.Cargo][path.Join(name, "../../..")] = true
		} else if ecosystem, _ := classifyManifest(name); ecosystem != "" {
			candidates = append(candidates, name)
		}
	}
	var selected []string
	for ecosystem, projects := range groupProjects(candidates) {
		for _, p := range projects {
			// Every command has a Python environment on its PATH, so the environment also serves the projects below it.
			if !installed[ecosystem][p.directory] && (ecosystem != edict.Pip || findAncestor(p.directory, installed[ecosystem]) == "") {
				selected = append(selected, p.paths...)
			}
		}
	}
	slices.SortFunc(selected, compareByDepth)
	return selected[:min(len(selected), MaxManifests)]
}

// project is a directory whose dependencies are installed together.
type project struct {
	directory string
	// paths are the workspace paths of the manifests, including those of possible workspace members.
	paths []string
}

// groupProjects returns the projects that the manifests in paths belong to, shallowest first.
func groupProjects(paths []string) map[edict.Ecosystem][]*project {
	directories := map[edict.Ecosystem]map[string][]string{edict.Pip: {}, edict.Npm: {}, edict.Go: {}, edict.Cargo: {}}
	for _, name := range slices.Sorted(slices.Values(paths)) {
		if ecosystem, directory := classifyManifest(name); ecosystem != "" {
			directories[ecosystem][directory] = append(directories[ecosystem][directory], name)
		}
	}
	projects := map[edict.Ecosystem][]*project{}
	for ecosystem, manifests := range directories {
		byDirectory := map[string]*project{}
		for _, directory := range slices.SortedFunc(maps.Keys(manifests), compareByDepth) {
			parent := byDirectory[findAncestor(directory, byDirectory)]
			switch {
			case parent != nil && isWorkspaceMember(parent, manifests[directory]):
				parent.paths = append(parent.paths, manifests[directory]...)
			case getDepth(directory) <= maxProjectDepth:
				byDirectory[directory] = &project{directory: directory, paths: manifests[directory]}
				projects[ecosystem] = append(projects[ecosystem], byDirectory[directory])
			}
		}
	}
	return projects
}

// isWorkspaceMember reports whether the manifests of one directory can belong to the project above that directory.
func isWorkspaceMember(parent *project, manifests []string) bool {
	switch path.Base(manifests[0]) {
	case "go.mod":
		return slices.Contains(parent.paths, path.Join(parent.directory, "go.work"))
	case "pyproject.toml":
		return len(manifests) == 1 && slices.Contains(parent.paths, path.Join(parent.directory, "uv.lock"))
	case "package.json", "Cargo.toml":
		return len(manifests) == 1
	default:
		return false
	}
}

// findAncestor returns the nearest key of directories that is above directory, or "".
func findAncestor[V any](directory string, directories map[string]V) string {
	for directory != "." {
		directory = path.Dir(directory)
		if _, ok := directories[directory]; ok {
			return directory
		}
	}
	return ""
}

func getDepth(name string) int {
	if name == "." {
		return 0
	}
	return strings.Count(name, "/") + 1
}

func compareByDepth(a, b string) int {
	return cmp.Or(cmp.Compare(getDepth(a), getDepth(b)), cmp.Compare(a, b))
}

// plan has the jobs for a repository's manifests.
type plan struct {
	pip, npm      []*job
	golang, cargo *job
	warnings      []error
}

// loadPlan returns the plan for manifests. Plans are memoised, because parsing a lock file is much slower than hashing it.
func (i *Installer) loadPlan(manifests map[string][]byte) *plan {
	totalBytes := 0
	for _, content := range manifests {
		totalBytes += len(content)
	}
	if totalBytes > MaxManifestBytes {
		return &plan{warnings: []error{i18n.PackagesManifestSize.Err(totalBytes, MaxManifestBytes)}}
	}
	key := hashFiles(manifests)
	result, ok := i.plans.Get(key)
	if !ok {
		result = buildPlan(manifests)
		i.plans.Add(key, result)
	}
	return result
}

func buildPlan(manifests map[string][]byte) *plan {
	result := &plan{}
	projects := groupProjects(slices.Collect(maps.Keys(manifests)))
	for _, ecosystem := range edict.Ecosystems {
		if count := len(projects[ecosystem]); count > MaxProjects {
			result.warnings = append(result.warnings, i18n.PackagesTooManyProjects.Err(count, string(ecosystem), MaxProjects))
			projects[ecosystem] = projects[ecosystem][:MaxProjects]
		}
	}
	for _, p := range projects[edict.Pip] {
		result.addPipProject(p, manifests)
	}
	for _, p := range projects[edict.Npm] {
		result.addNpmProject(p, manifests)
	}
	result.addGoProjects(projects[edict.Go], manifests)
	result.addCargoProjects(projects[edict.Cargo], manifests)
	return result
}

// warnInvalid records that manifest cannot be parsed.
func (p *plan) warnInvalid(manifest string, err error) {
	p.warnings = append(p.warnings, i18n.PackagesManifestFailed.Err(manifest, err))
}

// warnSkipped records the dependencies in manifest that cannot be installed from a registry, if there are any.
func (p *plan) warnSkipped(manifest string, names []string) {
	if len(names) > 0 {
		list := strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
		p.warnings = append(p.warnings, i18n.PackagesSkipped.Err(manifest, formatOutputTail(list)))
	}
}

// getRelativePath returns the path of name, which is within the project's directory, relative to that directory.
func (p *project) getRelativePath(name string) string {
	if name == p.directory {
		return "."
	}
	return strings.TrimPrefix(name, p.directory+"/")
}
