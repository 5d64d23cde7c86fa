package edict

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// MaxPackages limits the packages that an edict names. Their dependencies do not count.
const MaxPackages = 200

// Ecosystem is a package manager with its registry.
type Ecosystem string

// The ecosystems from which packages can be installed.
const (
	Pip   Ecosystem = "pip"
	Npm   Ecosystem = "npm"
	Go    Ecosystem = "go"
	Cargo Ecosystem = "cargo"
)

// Ecosystems lists every [Ecosystem].
var Ecosystems = []Ecosystem{Pip, Npm, Go, Cargo}

// Packages lists package specifiers: a name, and optionally a version constraint.
type Packages map[Ecosystem][]string

const pipConstraint = `(===?|[~!<>]=|[<>]) ?[\w.*+!]+`

// specifierSyntax admits only names in a registry: no URL, path, alias or option of the package manager.
var specifierSyntax = map[Ecosystem]struct {
	pattern *regexp.Regexp
	example string
}{
	Pip:   {regexp.MustCompile(`^[A-Za-z0-9][\w.-]*(\[[\w.-]+(, ?[\w.-]+)*\])?( ?` + pipConstraint + `(, ?` + pipConstraint + `)*)?$`), `"fastapi" or "psycopg[binary]>=3.2"`},
	Npm:   {regexp.MustCompile(`^(@[A-Za-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*(@[\w^~<>=*][\w.^~<>=*+| -]*)?$`), `"express" or "@types/node@^26"`},
	Go:    {regexp.MustCompile(`^[a-z0-9][a-z0-9-]*(\.[a-z0-9-]+)+(/[\w~-][\w.~-]*)*(@\w[\w.+-]*)?$`), `"github.com/google/uuid" or "golang.org/x/text@v0.30.0"`},
	Cargo: {regexp.MustCompile(`^[A-Za-z][\w-]*(\[[\w+-]+(, ?[\w+-]+)*\])?(@[\d^~<>=*][\w.^~<>=*+, -]*)?$`), `"itoa" or "serde[derive]@1"`},
}

// archiveSuffixPattern matches a specifier that pip or npm would read as a local file.
var archiveSuffixPattern = regexp.MustCompile(`(?i)\.(whl|zip|tgz|tar|tar\.\w+)$`)

// Validate returns every invalid specifier, worded for the model that wrote it.
func (p Packages) Validate() error {
	const maxSpecifierBytes = 200
	if count := p.Count(); count > MaxPackages {
		return fmt.Errorf("%d packages are named, and the limit is %d", count, MaxPackages)
	}
	var errs []error
	for _, ecosystem := range slices.Sorted(maps.Keys(p)) {
		syntax, isKnown := specifierSyntax[ecosystem]
		if !isKnown {
			errs = append(errs, fmt.Errorf("packages cannot be installed with %.40q; the package managers are %q", ecosystem, Ecosystems))
			continue
		}
		for _, specifier := range p[ecosystem] {
			if len(specifier) > maxSpecifierBytes || !syntax.pattern.MatchString(specifier) || archiveSuffixPattern.MatchString(specifier) {
				errs = append(errs, fmt.Errorf("%s package %.200q must be a name in the registry with an optional version, such as %s", ecosystem, specifier, syntax.example))
			}
		}
	}
	return errors.Join(errs...)
}

// Count returns the number of specifiers.
func (p Packages) Count() (count int) {
	for _, specifiers := range p {
		count += len(specifiers)
	}
	return count
}

// MergePackages returns the union of lists, sorted and with no empty ecosystem. Where two specifiers name the same package, the
// one in the later list replaces the other.
func MergePackages(lists ...Packages) Packages {
	var merged Packages
	for _, list := range lists {
		for ecosystem, specifiers := range list {
			if len(specifiers) == 0 {
				continue
			}
			if merged == nil {
				merged = Packages{}
			}
			kept := slices.DeleteFunc(merged[ecosystem], func(earlier string) bool {
				return slices.ContainsFunc(specifiers, func(later string) bool { return ecosystem.trimVersion(later) == ecosystem.trimVersion(earlier) })
			})
			merged[ecosystem] = slices.Compact(slices.Sorted(slices.Values(append(kept, specifiers...))))
		}
	}
	return merged
}

// trimVersion returns specifier without its version constraint. Extras remain, because they add to each other.
func (e Ecosystem) trimVersion(specifier string) string {
	separators := "@"
	if e == Pip {
		separators = "=~!<>"
	}
	if index := strings.IndexAny(specifier[min(1, len(specifier)):], separators); index >= 0 { // an npm scope starts with @
		specifier = specifier[:index+1]
	}
	return strings.TrimSpace(specifier)
}

// String formats the specifiers on one line, such as "pip: fastapi, pytest; npm: zod".
func (p Packages) String() string {
	var groups []string
	for _, ecosystem := range Ecosystems {
		if len(p[ecosystem]) > 0 {
			groups = append(groups, string(ecosystem)+": "+strings.Join(p[ecosystem], ", "))
		}
	}
	return strings.Join(groups, "; ")
}
