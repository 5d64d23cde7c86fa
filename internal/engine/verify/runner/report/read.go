package report

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"syscall"
	"time"
)

// The limits on the reports of one check.
const (
	MaxTotalBytes = 256 << 20
	MaxFileCount  = 20_000
)

// junitListExtension marks a list of the JUnit XML files that a failed command wrote.
const junitListExtension = ".junit"

// parsers maps a report's extension to its parser, which returns nil for a file that is not a test run.
var parsers = map[string]func(string) *Report{
	".events": parseEvents, ".gocommand": parseGoCommand, ".gobinary": parseGoBinary, ".cargo": parseCargo,
}

// Reader reads untrusted files, within MaxTotalBytes and MaxFileCount for all of them. Its zero value is ready for use.
type Reader struct {
	byteCount int64
	fileCount int
}

// ReadFile returns the text of a regular file, as valid UTF-8. It does not block on a FIFO.
func (r *Reader) ReadFile(root *os.Root, name string) (string, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", name)
	}
	r.fileCount++
	r.byteCount += min(info.Size(), MaxTotalBytes+1)
	if r.fileCount > MaxFileCount || r.byteCount > MaxTotalBytes {
		return "", fmt.Errorf("the reports exceed %d files or %d MiB", MaxFileCount, MaxTotalBytes>>20)
	}
	data, err := io.ReadAll(io.LimitReader(file, info.Size()))
	return strings.ToValidUTF8(string(data), "\uFFFD"), err
}

// ReadReports parses the files in directory of state, and the JUnit XML files in workspace that are newer than startTime.
func (r *Reader) ReadReports(state *os.Root, directory string, workspace *os.Root, startTime time.Time) (reports []*Report, err error) {
	names, err := listDirectory(state, directory)
	if err != nil {
		return nil, err
	}
	junitCommandIDs := map[string]string{}
	for _, name := range names {
		text, err := r.ReadFile(state, path.Join(directory, name))
		if err != nil {
			return nil, err
		}
		commandID, _, _ := strings.Cut(name, "-")
		if path.Ext(name) == junitListExtension {
			for line := range strings.Lines(text) {
				junitCommandIDs[path.Clean(strings.TrimSuffix(line, "\n"))] = commandID
			}
		} else if parse, ok := parsers[path.Ext(name)]; ok {
			reports = appendReport(reports, parse(text), commandID)
		}
	}
	hasInstrumentedRunner := len(reports) > 0
	for _, name := range findJUnitFiles(workspace.FS(), startTime) {
		// `pytest --junitxml` and its like repeat an instrumented runner's results under other IDs.
		if hasInstrumentedRunner && !isJVMReport(name) {
			continue
		}
		text, err := r.ReadFile(workspace, name)
		if err != nil {
			return nil, err
		}
		reports = appendReport(reports, parseJUnit(text), junitCommandIDs[name])
	}
	return reports, nil
}

func appendReport(reports []*Report, report *Report, commandID string) []*Report {
	if report == nil {
		return reports
	}
	report.CommandID = commandID
	return append(reports, report)
}

// listDirectory returns at most one name more than MaxFileCount, which is enough to exceed that limit.
func listDirectory(root *os.Root, directory string) ([]string, error) {
	file, err := root.OpenFile(directory, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	names, err := file.Readdirnames(MaxFileCount + 1)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}
