package packages

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// poetryConstraintPattern matches one operator and version in Poetry's syntax.
var poetryConstraintPattern = regexp.MustCompile(`(\^|~=|~|[<>!=]=|[<>]|)\s*(\d[\w.*+!]*)`)

func getProjectName(pyproject map[string]any) string {
	return getPipName(cmp.Or(getString(getTable(pyproject, "project")["name"]), getString(getTable(pyproject, "tool", "poetry")["name"])))
}

// addSourceDirectories makes the packages in the project's directory importable.
func (r *pipResolver) addSourceDirectories(directory string, pyproject map[string]any) {
	tools := getTable(pyproject, "tool")
	sources := getStrings(getTable(tools, "setuptools", "packages", "find")["where"])
	sources = append(sources, "src", ".", getString(getTable(tools, "setuptools", "package-dir")[""]), getString(getTable(tools, "maturin")["python-source"]))
	for _, item := range getList(getTable(tools, "poetry")["packages"]) {
		sources = append(sources, getString(getTable(item)["from"]))
	}
	for _, source := range sources {
		if joined := path.Join(directory, source); filepath.IsLocal(joined) && !slices.Contains(r.SourceDirectories, joined) {
			r.SourceDirectories = append(r.SourceDirectories, joined)
		}
	}
}

// addLocalProject gives the package in directory the sources, metadata and entry points of an editable installation.
func (r *pipResolver) addLocalProject(directory string, pyproject map[string]any) {
	r.addSourceDirectories(directory, pyproject)
	name := getProjectName(pyproject)
	if name == "" || r.pyprojects[name] != nil {
		return
	}
	r.pyprojects[name] = pyproject
	standard, poetry := getTable(pyproject, "project"), getTable(pyproject, "tool", "poetry")
	groups := map[string]any{"console_scripts": poetry["scripts"]}
	if standard["scripts"] != nil {
		groups["console_scripts"] = standard["scripts"]
	}
	maps.Copy(groups, getTable(standard, "entry-points"))
	var entryPoints strings.Builder
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(&entryPoints, "[%s]\n", group)
		for _, key := range slices.Sorted(maps.Keys(getTable(groups, group))) {
			if target := getString(getTable(groups, group)[key]); target != "" {
				fmt.Fprintf(&entryPoints, "%s = %s\n", key, target)
			}
		}
	}
	version := cmp.Or(getString(standard["version"]), getString(poetry["version"]), r.lockedVersions[name], "0.0.0")
	r.Projects = append(r.Projects, localProject{Name: name, Version: version, EntryPoints: entryPoints.String()})
}

// addPyproject adds the main dependencies, and those of the development groups and extras.
func (r *pipResolver) addPyproject(pyproject map[string]any) {
	r.addExtra(pyproject, "")
	for _, requirement := range getStrings(getTable(pyproject, "tool", "uv")["dev-dependencies"]) {
		r.addRequirement(requirement)
	}
	r.addPoetryDependencies(getTable(pyproject, "tool", "poetry", "dev-dependencies"))
	for _, group := range developmentGroups {
		r.addExtra(pyproject, group)
		r.addGroup(pyproject, group)
		r.addPoetryDependencies(getTable(pyproject, "tool", "poetry", "group", group, "dependencies"))
	}
}

// addExtra adds the dependencies of extra, or the main dependencies if extra is empty.
func (r *pipResolver) addExtra(pyproject map[string]any, extra string) {
	isFirst := r.markVisited("extra", getProjectName(pyproject), extra)
	if !isFirst {
		return
	}
	requirements := getTable(pyproject, "project", "optional-dependencies")[extra]
	if extra == "" {
		requirements = getTable(pyproject, "project")["dependencies"]
		r.addPoetryDependencies(getTable(pyproject, "tool", "poetry", "dependencies"))
	}
	for _, requirement := range getStrings(requirements) {
		r.addRequirement(requirement)
	}
}

// addGroup adds a dependency group of PEP 735.
func (r *pipResolver) addGroup(pyproject map[string]any, group string) {
	isFirst := r.markVisited("group", getProjectName(pyproject), group)
	if !isFirst {
		return
	}
	for _, item := range getList(getTable(pyproject, "dependency-groups")[group]) {
		if requirement, ok := item.(string); ok {
			r.addRequirement(requirement)
		} else {
			r.addGroup(pyproject, getString(getTable(item)["include-group"]))
		}
	}
}

// addPoetryDependencies adds the dependencies in one of Poetry's tables, except the optional ones.
func (r *pipResolver) addPoetryDependencies(dependencies map[string]any) {
	for name, value := range dependencies {
		alternatives := getList(value)
		if alternatives == nil {
			alternatives = []any{value}
		}
		for _, alternative := range alternatives {
			detail := getTable(alternative)
			isOptional, _ := detail["optional"].(bool)
			switch {
			case name == "python" || isOptional:
			case detail["git"] != nil || detail["path"] != nil || detail["url"] != nil:
				r.skipPackage(name)
			default:
				r.addRequirement(formatPoetryRequirement(name, cmp.Or(getString(alternative), getString(detail["version"])), detail))
			}
		}
	}
}

func formatPoetryRequirement(name, constraint string, detail map[string]any) string {
	if extras := getStrings(detail["extras"]); len(extras) > 0 {
		name += "[" + strings.Join(extras, ",") + "]"
	}
	var markers []string
	if marker := getString(detail["markers"]); marker != "" {
		markers = append(markers, "("+marker+")")
	}
	if platform := getString(detail["platform"]); platform != "" {
		markers = append(markers, "sys_platform == '"+platform+"'")
	}
	for _, bound := range convertPoetryConstraint(getString(detail["python"])) {
		markers = append(markers, poetryConstraintPattern.ReplaceAllString(bound, "python_version $1 '$2'"))
	}
	return formatRequirement(name, strings.Join(convertPoetryConstraint(constraint), ","), strings.Join(markers, " and "))
}

// convertPoetryConstraint returns constraint as clauses of PEP 440. A union has no such form, and permits any version.
func convertPoetryConstraint(constraint string) (clauses []string) {
	if strings.Contains(constraint, "|") {
		return nil
	}
	for _, match := range poetryConstraintPattern.FindAllStringSubmatch(constraint, -1) {
		operator, version := match[1], match[2]
		if operator != "^" && operator != "~" {
			clauses = append(clauses, cmp.Or(operator, "==")+version)
			continue
		}
		// A tilde fixes the minor version, and a caret fixes the first component that is not zero.
		components := strings.Split(version, ".")
		index := min(1, len(components)-1)
		if operator == "^" {
			for index = 0; index < len(components)-1 && components[index] == "0"; {
				index++
			}
		}
		clauses = append(clauses, ">="+version)
		if number, err := strconv.Atoi(components[index]); err == nil {
			clauses = append(clauses, "<"+strings.Join(append(components[:index], strconv.Itoa(number+1)), "."))
		}
	}
	return clauses
}
