package app

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/types/known/durationpb"

	"sansheng/internal/i18n"
)

// namespaceRetention is how long Temporal retains a closed edict's history. The store retains the edict indefinitely.
const namespaceRetention = 30 * 24 * time.Hour

const namespacePollInterval = 200 * time.Millisecond

// ensureNamespace creates the namespace if it is missing. Other errors are left to the first real call, because an API key
// may be authorised to use a namespace but not to describe it.
func ensureNamespace(ctx context.Context, c client.Client, name string) error {
	service := c.WorkflowService()
	isNotFound := func(err error) bool {
		_, missing := errors.AsType[*serviceerror.NamespaceNotFound](err)
		return missing
	}
	if _, err := service.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: name}); !isNotFound(err) {
		return nil
	}
	_, err := service.RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
		Namespace: name, Description: "Sansheng", WorkflowExecutionRetentionPeriod: durationpb.New(namespaceRetention),
	})
	if _, alreadyExists := errors.AsType[*serviceerror.NamespaceAlreadyExists](err); err != nil && !alreadyExists {
		return i18n.NoNamespace.Invalid(name, err)
	}
	// Wait for the namespace to propagate: each service refreshes its cache independently.
	for {
		if _, err := c.DescribeWorkflowExecution(ctx, "_namespace", ""); !isNotFound(err) {
			return ctx.Err()
		}
		time.Sleep(namespacePollInterval)
	}
}
