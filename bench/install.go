package main

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
)

//go:embed peers/protocol.py peers/prompts.json peers/*/peer.* peers/*/.python-version peers/*/requirements.txt peers/*/package*.json
var peerFiles embed.FS

// uvRequirement pins uv, which finds the Python in a peer's .python-version. CrewAI needs Python 3.13 or older.
const uvRequirement = "uv==0.14.1"

// installPeer updates a peer's directory in the user's cache, and returns the command that starts it.
func installPeer(ctx context.Context, name string) (command []string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "sansheng-bench", name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	sourceFiles, _ := fs.Glob(peerFiles, path.Join("peers", name, "*")) // the pattern is well formed
	for _, file := range append(sourceFiles, "peers/protocol.py", "peers/prompts.json") {
		content, _ := peerFiles.ReadFile(file) // it is embedded
		if err := os.WriteFile(filepath.Join(dir, path.Base(file)), content, 0o644); err != nil {
			return nil, err
		}
	}

	python, uv := filepath.Join(dir, "venv", "bin", "python"), filepath.Join(dir, "uv", "bin", "uv")
	lockFile, command := "requirements.txt", []string{python, filepath.Join(dir, "peer.py")}
	steps := [][]string{
		{"python3", "-m", "venv", "--clear", "uv"},
		{filepath.Join(dir, "uv", "bin", "pip"), "install", "--quiet", uvRequirement},
		{uv, "venv", "--quiet", "--clear", "venv"},
		{uv, "pip", "install", "--quiet", "--python", python, "--requirement", lockFile},
	}
	if name == langGraphJS {
		lockFile = "package-lock.json"
		command = []string{"node", filepath.Join(dir, "peer.js")}
		steps = [][]string{{"npm", "install", "--no-audit", "--no-fund"}}
	}
	lockContent, _ := peerFiles.ReadFile(path.Join("peers", name, lockFile))
	stampFile := filepath.Join(dir, "installed")
	if installed, _ := os.ReadFile(stampFile); bytes.Equal(installed, lockContent) {
		return command, nil
	}
	log.Printf("installing %s in %s", name, dir)
	for _, step := range steps {
		stepCommand := exec.CommandContext(ctx, step[0], step[1:]...)
		stepCommand.Dir = dir
		if output, err := stepCommand.CombinedOutput(); err != nil {
			log.Printf("%s", output)
			return nil, fmt.Errorf("cannot install %s, which needs the Python in its .python-version, or Node.js 26: %s: %w", name, filepath.Base(step[0]), err)
		}
	}
	return command, os.WriteFile(stampFile, lockContent, 0o644)
}
