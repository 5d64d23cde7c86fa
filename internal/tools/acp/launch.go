package acp

import (
	"bufio"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"text/template"
	"unicode"

	"sansheng/internal/llm"
	"sansheng/internal/support/shellquote"
	"sansheng/internal/tools/sandbox"
)

//go:embed lookup.sh
var lookupScript string

const (
	// missingProgramPrefix starts the output of lookup.sh if it fails.
	missingProgramPrefix = "program not found: "
	// environmentFile, in the agent's home, exports the agent's environment variables.
	environmentFile = ".sansheng-environment"
)

// launchValues is the data of a preset's templates.
type launchValues struct {
	// WorkDirectory, HomeDirectory and GatewayURL are as seen from inside the sandbox.
	WorkDirectory, HomeDirectory, GatewayURL string
	Model                                    string
	API                                      llm.API
	ContextTokens                            int
	AllowNetwork, HasImages                  bool
}

// buildLookupScript returns a script that sets the positional parameters to the agent's command line.
func (a Agent) buildLookupScript() string {
	words := make([]string, len(a.command))
	for i, word := range a.command {
		words[i] = shellquote.Quote(word)
	}
	return "set -- " + strings.Join(words, " ") + "\n" + lookupScript
}

// buildLaunchScript returns a script that prints the values for readLaunchValues, waits for one line of input while
// writeLaunchFiles runs, and then executes the agent.
func (a Agent) buildLaunchScript(prelude string) string {
	return a.buildLookupScript() + "{\n" + prelude + "\n:\n} >&2\n" +
		`printf '%s\0' "$PWD" "$HOME" "$` + sandbox.ServiceURLVariable + `"` + "\n" +
		`read -r _ && . "$HOME/` + environmentFile + `" && exec "$@"` + "\n"
}

// readLaunchValues combines request with the values that the launch script prints to stdout.
func readLaunchValues(stdout *bufio.Reader, request Request) (launchValues, error) {
	values := launchValues{
		Model: request.Model, API: request.API, ContextTokens: request.ContextTokens,
		AllowNetwork: request.Command.AllowNetwork, HasImages: len(request.Images) > 0,
	}
	for _, value := range []*string{&values.WorkDirectory, &values.HomeDirectory, &values.GatewayURL} {
		field, err := stdout.ReadSlice(0)
		if err != nil {
			return values, fmt.Errorf("read the output of the launch script: %w", err)
		}
		*value = string(field[:len(field)-1])
	}
	return values, nil
}

// writeLaunchFiles writes the preset's files and environmentFile below homeDirectory, which is a path on the host.
func (a Agent) writeLaunchFiles(homeDirectory, token string, values launchValues) error {
	files, filesErr := renderTemplates(a.preset.Files, values)
	env, envErr := renderTemplates(a.preset.Env, values)
	if err := cmp.Or(filesErr, envErr); err != nil {
		return err
	}
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	maps.Copy(env, a.userEnv)
	maps.Copy(env, map[string]string{
		"OPENAI_BASE_URL": values.GatewayURL + "/v1", "OPENAI_API_KEY": token, "OPENAI_MODEL": values.Model,
		"ANTHROPIC_BASE_URL": values.GatewayURL, "ANTHROPIC_API_KEY": token, "ANTHROPIC_MODEL": values.Model,
	})
	var exports strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		fmt.Fprintf(&exports, "export %s=%s\n", name, shellquote.Quote(env[name]))
	}
	files[environmentFile] = exports.String()

	root, err := os.OpenRoot(homeDirectory)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		file, err := createFile(root, name, 0o600)
		if err != nil {
			return err
		}
		_, err = file.WriteString(content)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// createFile creates name and its parent directories. It replaces whatever a command has left at those paths, such as a
// symlink or a FIFO.
func createFile(root *os.Root, name string, mode os.FileMode) (*os.File, error) {
	parent := "."
	for segment := range strings.SplitSeq(path.Dir(name), "/") {
		parent = path.Join(parent, segment)
		if info, err := root.Lstat(parent); err == nil && info.IsDir() {
			continue
		}
		if err := cmp.Or(root.RemoveAll(parent), root.Mkdir(parent, 0o700)); err != nil {
			return nil, err
		}
	}
	if err := root.RemoveAll(name); err != nil {
		return nil, err
	}
	return root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// removeWorkspaceFiles removes the preset's WorkspaceFiles from directory. They may not exist.
func (a Agent) removeWorkspaceFiles(directory string) {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return
	}
	defer root.Close()
	for _, name := range a.preset.WorkspaceFiles {
		_ = root.Remove(name)
	}
}

func renderTemplates(sources map[string]string, values launchValues) (map[string]string, error) {
	rendered := map[string]string{}
	for name, source := range sources {
		text, err := renderTemplate(source, values)
		if err != nil {
			return nil, fmt.Errorf("render %s: %w", name, err)
		}
		rendered[name] = text
	}
	return rendered, nil
}

func renderTemplate(source string, values launchValues) (string, error) {
	parsed, err := template.New("preset").Funcs(template.FuncMap{"quote": quoteConfigString}).Parse(source)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = parsed.Execute(&text, values)
	return text.String(), err
}

// quoteConfigString returns a string literal that is valid in both JSON and TOML. It also escapes "{", because OpenCode
// substitutes {env:NAME} and {file:PATH} before it parses its settings.
func quoteConfigString(text string) string {
	var literal strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || strings.ContainsRune(`"\{`, r) {
			fmt.Fprintf(&literal, `\u%04x`, r)
		} else {
			literal.WriteRune(r)
		}
	}
	return `"` + literal.String() + `"`
}
