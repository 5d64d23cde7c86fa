package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const cratesIOSource = "crates-io"

// cargoFile is the relevant part of Cargo's config.toml or credentials.toml.
type cargoFile struct {
	path   string
	Source map[string]struct {
		ReplaceWith string `toml:"replace-with"`
		Registry    string `toml:"registry"`
	} `toml:"source"`
	Registries map[string]struct {
		Index string `toml:"index"`
		Token string `toml:"token"`
	} `toml:"registries"`
	HTTP struct {
		Proxy  string `toml:"proxy"`
		CAInfo string `toml:"cainfo"`
	} `toml:"http"`
}

// readCargoFile reads name in directory. Cargo prefers the file without the extension ".toml".
func readCargoFile(directory, name string) (*cargoFile, error) {
	file := &cargoFile{path: selectExistingPath(joinPath(directory, name), joinPath(directory, name+".toml"))}
	data, err := readOptionalFile(file.path)
	if err != nil {
		return nil, err
	}
	err = toml.Unmarshal(data, file)
	// The parser's message can quote a secret.
	if syntaxErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntaxErr.Position()
		return nil, fmt.Errorf("%s has invalid TOML or a value of the wrong type on line %d", file.path, line)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid Cargo configuration file", file.path)
	}
	return file, nil
}

// getSetting returns the variable for a key such as "http.proxy", or else value, which f has for the key.
func (f *cargoFile) getSetting(config *settings, key, value string) setting {
	variable := config.getVariable("CARGO_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key)))
	if variable.value != "" || value == "" {
		return variable
	}
	return setting{value: value, source: key + " in " + f.path}
}

func (f *cargoFile) getIndex(config *settings, name string) setting {
	return f.getSetting(config, "registries."+name+".index", f.Registries[name].Index)
}

// resolveSource follows replace-with from crates.io, and returns the last source's name and index.
func (f *cargoFile) resolveSource(config *settings) (string, setting, error) {
	name := cratesIOSource
	for count := 0; f.Source[name].ReplaceWith != ""; count++ {
		if count == len(f.Source) {
			return "", setting{}, fmt.Errorf("replace-with in %s has a cycle", f.path)
		}
		name = f.Source[name].ReplaceWith
	}
	if name == cratesIOSource {
		return name, setting{value: "sparse+https://index.crates.io/"}, nil
	}
	index := f.getIndex(config, name)
	if address := f.Source[name].Registry; address != "" {
		index = setting{value: address, source: "source." + name + ".registry in " + f.path}
	}
	if index.value == "" {
		return "", setting{}, fmt.Errorf("source %q in %s is not a registry; only a sparse registry can replace crates.io", name, f.path)
	}
	if !strings.HasPrefix(index.value, "sparse+") {
		return "", setting{}, fmt.Errorf(`%s is a git index, which is not supported; use the registry's "sparse+https://" URL`, index.source)
	}
	return name, index, nil
}

func loadCargoProtocol(config *settings, client *client) (*cargoProtocol, error) {
	directory := cmp.Or(config.env("CARGO_HOME"), joinPath(config.home, ".cargo"))
	file, err := readCargoFile(directory, "config")
	if err != nil {
		return nil, err
	}
	credentials, err := readCargoFile(directory, "credentials")
	if err != nil {
		return nil, err
	}
	sourceName, address, err := file.resolveSource(config)
	if err != nil {
		return nil, err
	}
	index, err := config.addRegistry(setting{value: strings.TrimPrefix(address.value, "sparse+"), source: address.source})
	if err != nil {
		return nil, err
	}
	// A token belongs to the registry with the same index URL, whose name can differ from the source's.
	for _, name := range append([]string{sourceName}, slices.Sorted(maps.Keys(file.Registries))...) {
		token := file.getSetting(config, "registries."+name+".token", cmp.Or(credentials.Registries[name].Token, file.Registries[name].Token))
		if token.value != "" && file.getIndex(config, name).value == address.value {
			config.addCredential(index, token.value)
		}
	}
	config.proxy = file.getSetting(config, "http.proxy", file.HTTP.Proxy)
	if path := file.HTTP.CAInfo; path != "" && !filepath.IsAbs(path) {
		file.HTTP.CAInfo = filepath.Join(directory, "..", path)
	}
	config.exclusiveRoots = file.getSetting(config, "http.cainfo", file.HTTP.CAInfo)
	return &cargoProtocol{client: client, index: index}, nil
}
