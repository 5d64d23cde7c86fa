package temporalserver

import (
	"time"

	"go.temporal.io/server/common/dynamicconfig"
)

// unlimitedRate is a rate that one machine cannot reach. The defaults protect a multi-tenant cluster; here they would only
// replace queueing with backoff.
const unlimitedRate = 100_000

// newDynamicConfig returns the settings that differ from Temporal's defaults.
func newDynamicConfig() dynamicconfig.StaticClient {
	return dynamicconfig.StaticClient{
		// The version check would contact Temporal's servers.
		dynamicconfig.EnableServerVersionCheck.Key(): false,

		// The history service polls its queues 20 times a second by default, which delays each task by up to 50 ms.
		dynamicconfig.TransferProcessorMaxPollRPS.Key(): 1000,
		dynamicconfig.TimerProcessorMaxPollRPS.Key():    50,
		dynamicconfig.OutboundProcessorMaxPollRPS.Key(): 1000,
		// The minimum delay of a timer, and so of a retry. The default of one second allows for clock skew between hosts.
		dynamicconfig.TimerProcessorMaxTimeShift.Key(): 10 * time.Millisecond,

		// External payload storage is unused, so events need not be scanned for references.
		dynamicconfig.ExternalPayloadsEnabled.Key(): false,

		// Closed workflows stay cached too, so the default of 128,000 entries would use gigabytes of memory.
		dynamicconfig.HistoryCacheHostLevelMaxSize.Key(): 2048,

		// Allow concurrent writes, so that they can be batched into one commit.
		dynamicconfig.ShardIOConcurrency.Key(): 64,

		// With several partitions, a task and its poller can wait in different partitions.
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,

		// Eager tasks are returned in the response that scheduled them, saving a poll and a commit.
		dynamicconfig.EnableActivityEagerExecution.Key(): true,
		dynamicconfig.EnableEagerWorkflowStart.Key():     true,

		// The server completes a stopping worker's polls. If the worker disconnected instead, a task already dispatched
		// would be lost until it timed out.
		dynamicconfig.EnableCancelWorkerPollsOnShutdown.Key(): true,

		// An id may be used again as soon as its run has ended.
		dynamicconfig.WorkflowIdReuseMinimalInterval.Key(): time.Duration(0),

		// Deleting a run that has just closed would wait for the queue's next checkpoint, 30 s away.
		dynamicconfig.TransferProcessorEnsureCloseBeforeDelete.Key(): false,

		// Allows a thousand concurrent workflows, each with a client waiting on it.
		dynamicconfig.FrontendRPS.Key():                                         unlimitedRate,
		dynamicconfig.FrontendMaxNamespaceRPSPerInstance.Key():                  unlimitedRate,
		dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key():        unlimitedRate,
		dynamicconfig.FrontendMaxConcurrentLongRunningRequestsPerInstance.Key(): unlimitedRate,
		dynamicconfig.HistoryRPS.Key():                                          unlimitedRate,
		dynamicconfig.MatchingRPS.Key():                                         unlimitedRate,
		dynamicconfig.FrontendPersistenceMaxQPS.Key():                           unlimitedRate,
		dynamicconfig.HistoryPersistenceMaxQPS.Key():                            unlimitedRate,
		dynamicconfig.MatchingPersistenceMaxQPS.Key():                           unlimitedRate,

		// The worker service does not run, so the history service takes over the two of its jobs that are needed: firing
		// schedules, and closing the children of a closed workflow.
		dynamicconfig.EnableCHASMSchedulerCreation.Key():         true,
		dynamicconfig.CHASMSchedulerCreationRolloutPercent.Key(): 100,
		dynamicconfig.EnableParentClosePolicyWorker.Key():        false,

		// Each pool has 512 goroutines by default, all of which would contend for the single database connection.
		dynamicconfig.TransferProcessorSchedulerWorkerCount.Key():   64,
		dynamicconfig.TimerProcessorSchedulerWorkerCount.Key():      32,
		dynamicconfig.VisibilityProcessorSchedulerWorkerCount.Key(): 4,
		// There is no other cluster to replicate from.
		dynamicconfig.ReplicationProcessorSchedulerWorkerCount.Key():            1,
		dynamicconfig.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,
	}
}
