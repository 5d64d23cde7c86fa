package packages

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/packages/registry"
	"sansheng/internal/tools/sandbox"
)

// maxErrorOutputBytes is how much of a package manager's output an error has.
const maxErrorOutputBytes = 2000

// requestError is a failure that other packages could avoid, unlike an outage of the registry or an error in its settings.
type requestError struct{ error }

func (e requestError) Unwrap() error { return e.error }

// IsRequestError reports whether an error of [Installer.Install] is caused by the choice of packages.
func IsRequestError(err error) bool {
	_, isRequestError := errors.AsType[requestError](err)
	return isRequestError
}

// describeFailure returns an error with the tail of the output, and with the registry's answer for a package that the output names.
// Other missing packages are normal: go tries each prefix of a path, and npm ignores a missing optional dependency.
func describeFailure(result sandbox.Result, failures []registry.Failure) error {
	output := formatOutputTail(result.Output + "\n" + result.StopReason)
	normalizedOutput := normalizePipName(output)
	isAccessFailure := func(failure registry.Failure) bool {
		return !strings.HasPrefix(failure.Answer, "404") && !strings.HasPrefix(failure.Answer, "410")
	}
	named := slices.DeleteFunc(slices.Clone(failures), func(failure registry.Failure) bool {
		return failure.Package == "" || !strings.Contains(normalizedOutput, normalizePipName(failure.Package))
	})
	accessIndex := slices.IndexFunc(failures, isAccessFailure)
	if len(named) == 0 && accessIndex >= 0 {
		named = append(named, failures[accessIndex])
	}
	err := i18n.PackagesManagerFailed.Err(result.ExitCode, output)
	if len(named) > 0 {
		failure := slices.MaxFunc(named, func(a, b registry.Failure) int { return cmp.Compare(len(a.Package), len(b.Package)) })
		err = i18n.PackagesRegistryAnswer.Err(cmp.Or(failure.Package, "/"), getHost(failure.URL), failure.Answer, output)
	}
	if accessIndex < 0 {
		return requestError{err}
	}
	return err
}

// getHost omits the path of address, in which some registries have an access token.
func getHost(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		return parsed.Host
	}
	return "-"
}

func formatOutputTail(output string) string {
	return textutil.StripControl(textutil.KeepTail(strings.TrimSpace(output), maxErrorOutputBytes))
}
