package tools

import (
	"context"
	"encoding/json"
	"errors"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
)

// AddPackages is the name of the tool with which a step asks for more packages. It comes with the grant of [Run].
const AddPackages = "add_packages"

// PackageRequest is a valid call of [AddPackages].
type PackageRequest struct {
	Packages edict.Packages
	Reason   string
}

type addPackagesArgs struct {
	Manager  string   `json:"manager" jsonschema:"pip, npm, go or cargo."`
	Packages []string `json:"packages" jsonschema:"Registry names, with optional versions."`
	Reason   string   `json:"reason"`
}

func (a addPackagesArgs) toRequest() (PackageRequest, error) {
	request := PackageRequest{Packages: edict.MergePackages(edict.Packages{edict.Ecosystem(a.Manager): a.Packages}), Reason: a.Reason}
	if request.Packages == nil {
		return request, errors.New("packages is empty")
	}
	return request, request.Packages.Validate()
}

// NewAddPackagesTool returns the tool [AddPackages], which passes each valid request to install.
func NewAddPackagesTool(install func(context.Context, PackageRequest) (string, error)) Tool {
	handler := func(ctx context.Context, _ *ExecutionContext, args addPackagesArgs) (string, error) {
		request, err := args.toRequest()
		if err != nil {
			return "", err
		}
		return install(ctx, request)
	}
	return withHandler(handler, Tool{Name: AddPackages, Slow: true, Description: "Have packages reviewed and installed, or their versions changed. Commands cannot install any."})
}

// ParsePackageRequest returns the request in call, if it is a valid call of [AddPackages].
func ParsePackageRequest(call llm.ToolCall) (request PackageRequest, isValid bool) {
	var args addPackagesArgs
	if call.Name != AddPackages || json.Unmarshal(call.Arguments, &args) != nil {
		return request, false
	}
	request, err := args.toRequest()
	return request, err == nil
}
