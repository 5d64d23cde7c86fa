package config

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/goccy/go-yaml"
	"github.com/gofrs/flock"

	"sansheng/internal/support/atomicfile"
)

// editFile replaces config.yaml with the result of edit, keeping its comments. An invalid result is not written.
func (s *Settings) editFile(edit func(file *File, tree yaml.MapSlice) (yaml.MapSlice, error)) error {
	lock := flock.New(s.Home.DataPath("config.lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock %s: %w", FileName, err)
	}
	defer lock.Close()
	file, err := readFile(s.Home.Path(FileName))
	if err != nil {
		return err
	}
	var tree yaml.MapSlice
	comments := yaml.CommentMap{}
	if err := yaml.UnmarshalWithOptions(file.source, &tree, yaml.UseOrderedMap(), yaml.CommentToMap(comments)); err != nil {
		return err
	}
	var leadingComments []byte
	if len(tree) == 0 && len(file.source) > 0 { // the library keeps only comments that are attached to a key
		leadingComments = slices.Concat(bytes.TrimRight(file.source, "\n"), []byte("\n"))
	}
	tree, err = edit(&file, tree)
	if err != nil {
		return err
	}
	source, err := yaml.MarshalWithOptions(tree, yaml.WithComment(comments))
	if err != nil {
		return err
	}
	source = append(leadingComments, source...)
	if _, err := parseFile(file.path, source); err != nil {
		return err
	}
	return WriteText(file.path, source)
}

// setValue sets the value at the path keys. An empty value deletes the key.
func setValue(tree yaml.MapSlice, value string, keys ...string) yaml.MapSlice {
	index := slices.IndexFunc(tree, func(item yaml.MapItem) bool { return item.Key == keys[0] })
	if index < 0 {
		index = len(tree)
		tree = append(tree, yaml.MapItem{Key: keys[0]})
	}
	switch child, _ := tree[index].Value.(yaml.MapSlice); {
	case len(keys) > 1:
		tree[index].Value = setValue(child, value, keys[1:]...)
	case value == "":
		return slices.Delete(tree, index, index+1)
	default:
		tree[index].Value = value
	}
	return tree
}

// WriteText replaces a file atomically, so that a concurrent reader never sees a partial one.
func WriteText(path string, text []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // users link their settings from a dotfiles repository
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, text)
}
