package report

import (
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html/charset"
)

// maxSearchedEntries limits the search for JUnit XML files.
const maxSearchedEntries = 200_000

// These must agree with __check_list_junit_files in package strictshell.
var (
	junitFilePatterns  = []string{"TEST-*.xml", "*junit*.xml"}
	skippedDirectories = []string{"node_modules", ".git", ".venv"}
)

// jvmReportDirectories are where Maven and Gradle write their reports.
var jvmReportDirectories = []string{"surefire-reports", "failsafe-reports", "test-results"}

// findJUnitFiles returns the paths of the JUnit XML files that were modified after startTime.
func findJUnitFiles(workspace fs.FS, startTime time.Time) (paths []string) {
	entryCount := 0
	_ = fs.WalkDir(workspace, ".", func(name string, entry fs.DirEntry, err error) error { // the callback returns no error
		entryCount++
		switch {
		case entryCount > maxSearchedEntries:
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && slices.Contains(skippedDirectories, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && isJUnitFileName(entry.Name()):
			if info, err := entry.Info(); err == nil && info.ModTime().After(startTime) {
				paths = append(paths, name)
			}
		}
		return nil
	})
	return paths
}

func isJUnitFileName(name string) bool {
	return slices.ContainsFunc(junitFilePatterns, func(pattern string) bool {
		isMatch, _ := path.Match(pattern, name) // the patterns are valid
		return isMatch
	})
}

func isJVMReport(name string) bool {
	return strings.HasPrefix(path.Base(name), "TEST-") && slices.ContainsFunc(strings.Split(name, "/"), func(directory string) bool {
		return slices.Contains(jvmReportDirectories, directory)
	})
}

type junitTestCase struct {
	ClassName string    `xml:"classname,attr"`
	Name      string    `xml:"name,attr"`
	Failure   *struct{} `xml:"failure"`
	Error     *struct{} `xml:"error"`
	Skipped   *struct{} `xml:"skipped"`
}

// parseJUnit returns nil if text has no testsuite element.
func parseJUnit(text string) (report *Report) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = charset.NewReaderLabel
	for {
		token, err := decoder.Token()
		if err != nil {
			if report != nil {
				report.IsComplete = errors.Is(err, io.EOF)
			}
			return report
		}
		element, _ := token.(xml.StartElement)
		if report == nil && (element.Name.Local == "testsuite" || element.Name.Local == "testsuites") {
			report = &Report{}
		}
		if report != nil && element.Name.Local == "testcase" {
			var testCase junitTestCase
			if decoder.DecodeElement(&testCase, &element) != nil {
				return report
			}
			report.addTest(strings.TrimPrefix(testCase.ClassName+"."+testCase.Name, "."), testCase.getStatus())
		}
	}
}

func (c junitTestCase) getStatus() Status {
	switch {
	case c.Failure != nil || c.Error != nil:
		return Failed
	case c.Skipped != nil:
		return Skipped
	}
	return Passed
}
