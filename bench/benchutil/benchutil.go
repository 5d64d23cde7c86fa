// Package benchutil has the code that the benchmark commands share: flag handling, building the programs, and tables.
package benchutil

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Main parses the flags and calls run with a context that a signal cancels. Unless -keep is given, it then removes tempDir.
func Main(run func(ctx context.Context, tempDir string) error) {
	keepFiles := flag.Bool("keep", false, "keep the homes, results and logs")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if flag.NArg() > 0 {
		log.Fatalf("%q is not a flag; see -help", flag.Arg(0))
	}
	tempDir, err := os.MkdirTemp("", "sansheng-bench-")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if *keepFiles {
		log.Print("keeping ", tempDir)
	}
	err = run(ctx, tempDir)
	stop()
	if !*keepFiles {
		_ = os.RemoveAll(tempDir)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// ProgramPaths holds the paths of the starter and worker executables.
type ProgramPaths struct{ Starter, Worker string }

// BuildPrograms compiles starter and worker from the checkout into dir.
func BuildPrograms(ctx context.Context, dir string) (ProgramPaths, error) {
	log.Print("building starter and worker")
	output, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", dir, "sansheng/starter", "sansheng/worker").CombinedOutput()
	if err != nil {
		return ProgramPaths{}, fmt.Errorf("cannot build the programs; run this from the checkout: %w\n%s", err, output)
	}
	return ProgramPaths{filepath.Join(dir, "starter"), filepath.Join(dir, "worker")}, nil
}

// BuildEnv returns this process's environment without the user's court, API key and tracing variables, plus overrides.
func BuildEnv(overrides ...string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		prefix, _, _ := strings.Cut(pair, "_")
		return slices.Contains([]string{"SANSHENG", "OPENAI", "TEMPORAL", "LANGSMITH", "LANGCHAIN", "CREWAI", "OTEL"}, prefix)
	}), overrides...)
}

// Select returns, in their original order, the items that the comma-separated list names, either in full or by a prefix that
// is followed by a dash or a slash. An empty list selects all.
func Select[T any](list string, items []T, getName func(T) string) ([]T, error) {
	if list == "" {
		return items, nil
	}
	var known, selected []string
	for _, item := range items {
		known = append(known, getName(item))
	}
	for requested := range strings.SplitSeq(list, ",") {
		requested, previousCount := strings.TrimSpace(requested), len(selected)
		for _, name := range known {
			if name == requested || strings.HasPrefix(name, requested+"/") || strings.HasPrefix(name, requested+"-") {
				selected = append(selected, name)
			}
		}
		if len(selected) == previousCount {
			return nil, fmt.Errorf("%q is unknown; choose from %s", requested, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !slices.Contains(selected, getName(item)) }), nil
}
