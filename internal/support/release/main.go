// Release builds the archives of a release, and their checksums. Run it from the root of the checkout:
//
//	go run ./internal/support/release -version v0.1.0 [linux/amd64 ...]
//
// With no targets it builds all six. The output is reproducible for a given commit, version and Go toolchain.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	targets  = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	programs = []string{"./starter", "./worker"}
	// docPatterns match the documents that are packaged with the programs.
	docPatterns = []string{"LICENSE", "README*.md", "CHANGELOG.md", "docs/*.md", "docs/*/*.md"}
)

type release struct {
	version, outputDir string
	quick              bool
}

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.version, "version", "", "the release's name, such as v0.1.0")
	flag.StringVar(&r.outputDir, "out", "dist", "the output directory for the archives")
	flag.BoolVar(&r.quick, "quick", false, "compile as `go build` does here, to reuse its cache: for trying an archive, not for publishing")
	flag.Parse()
	selectedTargets := flag.Args()
	if len(selectedTargets) == 0 {
		selectedTargets = targets
	}
	if err := r.buildAll(selectedTargets); err != nil {
		log.Fatal("release: ", err)
	}
}

var versionPattern = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[\w.-]+)?$`)

func (r release) buildAll(selectedTargets []string) error {
	if !versionPattern.MatchString(r.version) {
		return fmt.Errorf("-version is %q; give one such as v0.1.0", r.version)
	}
	for _, target := range selectedTargets {
		if !slices.Contains(targets, target) {
			return fmt.Errorf("%q is not a target; choose from %s", target, strings.Join(targets, ", "))
		}
	}
	if _, err := os.Stat("go.mod"); err != nil {
		return errors.New("run it from the root of the checkout")
	}
	if err := os.MkdirAll(r.outputDir, 0o777); err != nil {
		return err
	}
	for _, target := range selectedTargets {
		log.Print("building ", target)
		if err := r.build(target); err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	return r.writeChecksums()
}

func (r release) build(target string) error {
	goos, goarch, _ := strings.Cut(target, "/")
	env := append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch)
	flags := []string{"-ldflags=-s -w -X sansheng/internal/support/version.release=" + r.version}
	if !r.quick {
		env, flags = append(env, "CGO_ENABLED=0"), append(flags, "-trimpath")
	}
	tempDir, err := os.MkdirTemp("", "sansheng-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)
	if _, err := runGo(env, slices.Concat([]string{"build", "-o", tempDir}, flags, programs)); err != nil {
		return err
	}

	files := map[string]entry{}
	built, _ := filepath.Glob(filepath.Join(tempDir, "*")) // the patterns are well formed
	for _, path := range built {
		files[filepath.Base(path)] = entry{path, 0o755}
	}
	for _, pattern := range docPatterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			files[filepath.ToSlash(path)] = entry{path, 0o644}
		}
	}
	licenses, err := collectLicenses(env)
	if err != nil {
		return err
	}
	maps.Copy(files, licenses)

	name := strings.Join([]string{"sansheng", r.version, goos, goarch}, "_")
	if goos == "windows" {
		return writeArchive(filepath.Join(r.outputDir, name+".zip"), name, files, newZip)
	}
	return writeArchive(filepath.Join(r.outputDir, name+".tar.gz"), name, files, newTarball)
}

var licensePattern = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)[^.]*(\.md|\.txt)?$`)

// collectLicenses returns the notices of every linked module, since most licenses require their redistribution.
func collectLicenses(env []string) (map[string]entry, error) {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{else}}go {{.Root}}{{end}}`
	listed, err := runGo(env, append([]string{"list", "-deps", "-f", format}, programs...))
	files := map[string]entry{}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(listed))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, _ := os.ReadDir(dir)
		for _, file := range entries {
			if file.Type().IsRegular() && licensePattern.MatchString(file.Name()) {
				files["licenses/"+module+"/"+file.Name()] = entry{filepath.Join(dir, file.Name()), 0o644}
			}
		}
	}
	return files, err
}

func runGo(env, args []string) (string, error) {
	command := exec.Command("go", args...)
	command.Env, command.Stderr = env, os.Stderr
	output, err := command.Output()
	return string(output), err
}

// writeChecksums covers every archive of this version in r.outputDir, so targets may be built one at a time.
func (r release) writeChecksums() error {
	entries, err := os.ReadDir(r.outputDir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, file := range entries {
		if !strings.HasPrefix(file.Name(), "sansheng_"+r.version+"_") || file.IsDir() {
			continue
		}
		content, err := os.ReadFile(filepath.Join(r.outputDir, file.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), file.Name())
	}
	return os.WriteFile(filepath.Join(r.outputDir, "SHA256SUMS"), sums, 0o666)
}
