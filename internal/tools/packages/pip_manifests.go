package packages

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var (
	// developmentGroups are the dependency groups and extras that tests and checks need.
	developmentGroups = []string{"dev", "develop", "development", "test", "tests", "testing", "lint", "typing"}
	// mainRequirementNames are the other names of requirements files that are installed, such as requirements/base.txt.
	mainRequirementNames = []string{"", "base", "common", "main"}

	commentPattern = regexp.MustCompile(`(^|\s)#.*`)
	includePattern = regexp.MustCompile(`^(-r|-c|--requirement|--constraint)[\s=]*(\S+)$`)
	hashPattern    = regexp.MustCompile(`--hash[\s=]+(\w+:\w+)`)
	// localPathPattern matches a requirement for a directory of the repository, and captures the directory and the extras.
	localPathPattern = regexp.MustCompile(`^(?:(?:-e|--editable)[\s=]*(?:file:)?([\w./-]+)|(\.[\w./-]*))(?:\[([^\]]*)\])?$`)
	// registryRequirementPattern matches a name, extras, version constraints and a marker. It matches no URL, path or option.
	registryRequirementPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*\s*(\[[\w\s.,-]*\])?\s*(\(?\s*[<>=!~][\w\s.,*+!<>=~()]*)?(;[\w\s.,*+!<>=~()'"-]*)?$`)
)

// pipResolver translates one project's manifests to a pipRequest.
type pipResolver struct {
	pipRequest
	manifests map[string][]byte
	// pyprojects maps the normalized name of each package in the repository to its pyproject.toml.
	pyprojects map[string]map[string]any
	// visited has the files, groups and extras that have been added.
	visited map[string]bool
	// skipped has the names of the dependencies that are not in a registry.
	skipped map[string]bool
	// lockedVersions maps the normalized name of each workspace member in uv.lock to its version.
	lockedVersions map[string]string
}

// addPipProject adds a job for the project, unless it has neither dependencies nor a package of its own.
func (p *plan) addPipProject(current *project, manifests map[string][]byte) {
	r := &pipResolver{
		manifests: manifests, pyprojects: map[string]map[string]any{}, lockedVersions: map[string]string{},
		visited: map[string]bool{}, skipped: map[string]bool{},
	}
	manifest, isLocked, err := r.addProject(current)
	if err != nil {
		p.warnInvalid(manifest, err)
		return
	}
	p.warnSkipped(manifest, slices.Collect(maps.Keys(r.skipped)))
	if len(r.Requirements) == 0 && len(r.Projects) == 0 {
		return
	}
	for _, list := range []*[]string{&r.Requirements, &r.HashedRequirements, &r.Constraints} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	j := newPipJob(r.pipRequest, nil)
	j.manifest, j.directory, j.apply, j.isPinned = manifest, current.directory, applyPipProject, j.isPinned || isLocked
	if len(r.Requirements) > 0 {
		j.hostCheckScript = j.script + " --check-parent"
		j.hostJob = newPipJob(pipRequest{Projects: r.Projects, SourceDirectories: r.SourceDirectories}, nil)
		j.hostJob.manifest, j.hostJob.directory, j.hostJob.apply = j.manifest, j.directory, j.apply
	}
	p.pip = append(p.pip, j)
}

// addProject returns the manifest that decides the versions, or the one that has caused err.
func (r *pipResolver) addProject(current *project) (manifest string, isLocked bool, err error) {
	documents := map[string]map[string]any{}
	for _, name := range current.paths {
		if path.Ext(name) == ".txt" {
			continue
		}
		decode := toml.Unmarshal
		if path.Base(name) == "Pipfile.lock" {
			decode = json.Unmarshal
		}
		var document map[string]any
		if err := decode(trimByteOrderMark(r.manifests[name]), &document); err != nil {
			return name, false, err
		}
		documents[current.getRelativePath(name)] = document
	}
	lockName := ""
	for _, name := range []string{"uv.lock", "poetry.lock", "pylock.toml", "Pipfile.lock"} {
		if lockName == "" && documents[name] != nil {
			lockName = name
		}
	}
	if lockName == "uv.lock" || lockName == "poetry.lock" {
		r.addLockConstraints(documents[lockName])
	}
	r.addSourceDirectories(current.directory, nil)
	var pyprojects []map[string]any
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		// uv.lock lists the members of its workspace.
		if name == "pyproject.toml" || path.Base(name) == "pyproject.toml" && r.lockedVersions[getProjectName(documents[name])] != "" {
			r.addLocalProject(path.Join(current.directory, path.Dir(name)), documents[name])
			pyprojects = append(pyprojects, documents[name])
		}
	}
	switch lockName {
	case "pylock.toml":
		r.addPylock(documents[lockName])
	case "Pipfile.lock":
		r.addPipfileLock(documents[lockName])
	default:
		for _, pyproject := range pyprojects {
			r.addPyproject(pyproject)
		}
	}
	if lockName != "" {
		return path.Join(current.directory, lockName), true, nil
	}
	files := selectRequirementsFiles(current.paths)
	for _, name := range files {
		r.addRequirementsFile(name, current.directory, false)
	}
	return slices.Concat(files, current.paths)[0], false, nil
}

// selectRequirementsFiles returns the main and development requirements files among paths. If there are none, it returns the first
// other one: such files are often alternatives, which conflict.
func selectRequirementsFiles(paths []string) (selected []string) {
	var others []string
	for _, name := range paths {
		stem, isText := strings.CutSuffix(path.Base(name), ".txt")
		group := strings.Trim(strings.Replace(stem, "requirements", "", 1), "-_.")
		switch {
		case !isText || strings.Contains(stem, "constraints"):
		case slices.Contains(mainRequirementNames, group) || slices.Contains(developmentGroups, group):
			selected = append(selected, name)
		default:
			others = append(others, name)
		}
	}
	if len(selected) == 0 {
		return others[:min(len(others), 1)]
	}
	return selected
}

// markVisited reports whether this is the first call with keys.
func (r *pipResolver) markVisited(keys ...string) (isFirst bool) {
	key := strings.Join(keys, "\x00")
	isFirst = !r.visited[key]
	r.visited[key] = true
	return isFirst
}

// addRequirementsFile adds a file in pip's format. It ignores pip's options, because the user's settings select the index.
func (r *pipResolver) addRequirementsFile(name, projectDirectory string, isConstraint bool) {
	isFirst := r.markVisited("file", name, fmt.Sprint(isConstraint))
	if !isFirst {
		return
	}
	content, ok := r.manifests[name]
	if !ok {
		r.skipped[name] = true
	}
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(string(trimByteOrderMark(content)))) {
		line = strings.TrimSpace(commentPattern.ReplaceAllString(line, ""))
		requirement, _, _ := strings.Cut(line, " --")
		requirement = strings.TrimSpace(requirement)
		include, local := includePattern.FindStringSubmatch(line), localPathPattern.FindStringSubmatch(line)
		switch {
		case include != nil && !strings.Contains(include[2], "://"):
			r.addRequirementsFile(path.Join(path.Dir(name), include[2]), projectDirectory, isConstraint || strings.Contains(include[1], "-c"))
		case local != nil:
			r.addLocalPath(path.Join(projectDirectory, local[1]+local[2]), local[3])
		case include != nil || strings.HasPrefix(line, "-e") || strings.HasPrefix(line, "--editable"):
			r.skipped[name+" (URL)"] = true
		case line == "" || line[0] == '-':
		case isConstraint:
			r.addConstraint(requirement)
		default:
			isAdded := r.addRequirement(requirement)
			if hashes := hashPattern.FindAllString(line, -1); isAdded && len(hashes) > 0 {
				r.HashedRequirements = append(r.HashedRequirements, requirement+" "+strings.Join(hashes, " "))
			}
		}
	}
}

// addLocalPath handles a requirement such as "-e .[extras]".
func (r *pipResolver) addLocalPath(directory, extras string) {
	var pyproject map[string]any
	_ = toml.Unmarshal(r.manifests[path.Join(directory, "pyproject.toml")], &pyproject) // the file is optional, and its own project reports errors
	r.addLocalProject(directory, pyproject)
	if name := getProjectName(pyproject); name != "" {
		r.addRequirement(name + "[" + extras + "]")
	}
}

// addRequirement adds a PEP 508 requirement, and reports whether it is for a registry. A package of the repository is replaced by
// its dependencies.
func (r *pipResolver) addRequirement(requirement string) (isAdded bool) {
	requirement = strings.Join(strings.Fields(requirement), " ")
	name := getPipName(requirement)
	if pyproject := r.pyprojects[name]; pyproject != nil {
		r.addExtra(pyproject, "")
		for extra := range strings.SplitSeq(pipNamePattern.FindStringSubmatch(requirement)[2], ",") {
			r.addExtra(pyproject, strings.TrimSpace(extra))
		}
		return false
	}
	if !registryRequirementPattern.MatchString(requirement) {
		r.skipped[cmp.Or(name, "(path)")] = true // the rest may be a URL with a credential
		return false
	}
	if r.skipped[name] {
		return false
	}
	r.Requirements = append(r.Requirements, requirement)
	return true
}

// skipPackage omits a package that is not in a registry. A registry's package with the same name may be unrelated.
func (r *pipResolver) skipPackage(name string) {
	r.skipped[normalizePipName(name)] = true
}

// addConstraint adds constraint without its extras, which pip rejects in a constraint.
func (r *pipResolver) addConstraint(constraint string) {
	constraint = strings.Join(strings.Fields(constraint), " ")
	if registryRequirementPattern.MatchString(constraint) {
		r.Constraints = append(r.Constraints, pipNamePattern.ReplaceAllString(constraint, "$1"))
	}
}

// addLockConstraints pins the packages in uv.lock or poetry.lock. A package with several versions is pinned only if each has a marker.
func (r *pipResolver) addLockConstraints(lock map[string]any) {
	versionCounts := map[string]int{}
	for _, item := range getList(lock["package"]) {
		versionCounts[getString(getTable(item)["name"])]++
	}
	for _, item := range getList(lock["package"]) {
		locked, source := getTable(item), getTable(item, "source")
		name, version := getString(locked["name"]), getString(locked["version"])
		marker := cmp.Or(strings.Join(getStrings(locked["resolution-markers"]), " or "), getString(locked["markers"]))
		switch {
		case source["editable"] != nil || source["virtual"] != nil:
			r.lockedVersions[normalizePipName(name)] = cmp.Or(version, "0.0.0")
		case source != nil && source["registry"] == nil && source["type"] != "legacy":
			r.skipPackage(name)
		case versionCounts[name] == 1:
			r.addConstraint(name + "==" + version)
		case marker != "":
			r.addConstraint(formatRequirement(name, "=="+version, marker))
		}
	}
}

// lockSelectorPattern matches the part of a pylock.toml marker that selects an extra or a dependency group.
var lockSelectorPattern = regexp.MustCompile(`['"]([\w.-]+)['"] in (extras|dependency_groups)`)

func (r *pipResolver) addPylock(lock map[string]any) {
	groups := slices.Concat(developmentGroups, getStrings(lock["default-groups"]))
	for _, item := range getList(lock["packages"]) {
		locked := getTable(item)
		name := getString(locked["name"])
		// pip evaluates no selector in a requirement, so each becomes a constant.
		marker := lockSelectorPattern.ReplaceAllStringFunc(getString(locked["marker"]), func(selector string) string {
			if slices.Contains(groups, lockSelectorPattern.FindStringSubmatch(selector)[1]) {
				return "python_version >= '0'"
			}
			return "python_version < '0'"
		})
		switch {
		case r.pyprojects[normalizePipName(name)] != nil:
		case locked["vcs"] != nil || locked["directory"] != nil || locked["archive"] != nil:
			r.skipPackage(name)
		default:
			r.addRequirement(formatRequirement(name, "=="+getString(locked["version"]), marker))
		}
	}
}

func (r *pipResolver) addPipfileLock(lock map[string]any) {
	// A package in both sections has its version in "default".
	locked := map[string]any{}
	maps.Copy(locked, getTable(lock, "develop"))
	maps.Copy(locked, getTable(lock, "default"))
	for name := range locked {
		detail := getTable(locked, name)
		if version := getString(detail["version"]); version != "" {
			r.addRequirement(formatRequirement(name, version, getString(detail["markers"])))
		} else if detail["path"] != "." {
			r.skipPackage(name)
		}
	}
}

func formatRequirement(name, constraint, marker string) string {
	if marker == "" {
		return name + constraint
	}
	return name + constraint + "; " + marker
}
