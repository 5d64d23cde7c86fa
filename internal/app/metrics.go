package app

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/store"
	"sansheng/internal/support/version"
)

// metricsRecorder records metrics and logs for this process. It observes store commits, so only saved changes are counted
// and workflow replay counts nothing twice. No label contains an edict id, and no user or model text is recorded.
type metricsRecorder struct {
	registry *prometheus.Registry
	log      *zap.Logger

	transitions, calls, tokens, cost, temporalFailures *prometheus.CounterVec
	callDuration, queueLatency                         *prometheus.HistogramVec
}

func newMetricsRecorder(db *store.Store, log *zap.Logger) *metricsRecorder {
	m := &metricsRecorder{registry: prometheus.NewRegistry(), log: log}
	newCounter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	newHistogram := func(name, help string, firstBucket float64, labels ...string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(firstBucket, 2, 13)
		return promauto.With(m.registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	m.transitions = newCounter("sansheng_edict_moves_total", "Times that an edict entered a state.", "state")
	m.calls = newCounter("sansheng_model_calls_total", "Calls to models, by outcome: ok, aborted, or the kind of failure.", "provider", "model", "agent", "outcome")
	m.tokens = newCounter("sansheng_model_tokens_total", "Tokens by kind: input, output, and the part of input that was cached.", "provider", "model", "agent", "kind")
	m.cost = newCounter("sansheng_model_cost_total", "The cost of calls to models that have a price.", "provider", "model", "agent")
	m.callDuration = newHistogram("sansheng_model_call_seconds", "How long calls to models took.", 0.125, "provider", "model")
	m.queueLatency = newHistogram("sansheng_temporal_queue_seconds", "How long Temporal's tasks waited for a worker.", 0.005, "task")
	m.temporalFailures = newCounter("sansheng_temporal_failures_total", "Failures of workflow tasks, and of local activities, which write to the store.", "task")
	for _, state := range edict.States {
		m.transitions.WithLabelValues(string(state)) // rate() misses the first increase of an absent series
	}
	for _, task := range sdkCounterLabels {
		m.temporalFailures.WithLabelValues(task)
	}
	db.SetObserver(m.recordCommit)
	return m
}

func (m *metricsRecorder) recordCommit(commit store.Commit) {
	for _, event := range commit.Events {
		if event.Kind != edict.EventStateChange || event.Number == 0 {
			continue
		}
		m.transitions.WithLabelValues(event.To).Inc()
		m.log.Info("an edict has moved", zap.String("edict", string(event.Edict)),
			zap.String("from", event.From), zap.String("to", event.To), zap.String("actor", string(event.Actor)))
	}
	for _, call := range commit.Calls {
		m.recordCall(call)
	}
}

func (m *metricsRecorder) recordCall(call store.SettledCall) {
	agent, usage, duration := string(call.Agent), call.Usage, time.Since(call.StartedAt)
	outcome, level := "ok", zap.DebugLevel
	if call.FailureKind != "" {
		outcome, level = call.FailureKind, zap.WarnLevel
	} else if call.Aborted {
		outcome = "aborted"
	}
	m.calls.WithLabelValues(call.Provider, call.Model, agent, outcome).Inc()
	m.callDuration.WithLabelValues(call.Provider, call.Model).Observe(duration.Seconds())
	for kind, tokens := range map[string]*int{"input": &usage.InputTokens, "output": &usage.OutputTokens, "cached": usage.CachedTokens, "cache_write": usage.CacheWriteTokens} {
		if tokens != nil && *tokens > 0 {
			m.tokens.WithLabelValues(call.Provider, call.Model, agent, kind).Add(float64(*tokens))
		}
	}
	if usage.Cost != nil && *usage.Cost > 0 {
		m.cost.WithLabelValues(call.Provider, call.Model, agent).Add(*usage.Cost)
	}
	if entry := m.log.Check(level, "model call finished"); entry != nil {
		entry.Write(zap.String("edict", string(call.Edict)), zap.String("agent", agent), zap.String("stage", string(call.Stage)),
			zap.String("step", string(call.Step)), zap.String("provider", call.Provider), zap.String("model", call.Model),
			zap.String("outcome", outcome), zap.Duration("seconds", duration), zap.Int("tokens", usage.Tokens()))
	}
}

// newHandler serves the recorded metrics, and gauges that are read at each scrape.
func (m *metricsRecorder) newHandler(db *store.Store, progress *engine.ProgressTracker) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), edictStateCollector{db})
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name: "sansheng_build_info", Help: "The version of this process.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "sansheng_turns_open", Help: "Calls and commands that this process has under way or queued for a provider.",
	}, func() float64 { return float64(len(progress.ListTurns(""))) })
	// The counters matter most during a store outage, so a failed store query must not fail the scrape.
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, registry}, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: zap.NewStdLog(m.log),
	})
}

// edictStateCollector queries the store on each scrape, so every worker of a fleet reports the same values.
type edictStateCollector struct{ store *store.Store }

var activeEdictsDesc = prometheus.NewDesc("sansheng_edicts", "Edicts of the whole court that have not ended.", []string{"state"}, nil)

func (edictStateCollector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- activeEdictsDesc
}

func (c edictStateCollector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	counts, err := c.store.CountUnfinishedByState(ctx)
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(activeEdictsDesc, err)
		return
	}
	for _, state := range slices.Concat(edict.WorkingStates, edict.WaitingStates) {
		metrics <- prometheus.MustNewConstMetric(activeEdictsDesc, prometheus.GaugeValue, float64(counts[state]), string(state))
	}
}

// These map the name of each exported SDK metric to its "task" label. A metric is exported only if an operator can act on
// it, by adding workers, rolling back or checking the store.
var (
	sdkTimerLabels   = map[string]string{"temporal_workflow_task_schedule_to_start_latency": "workflow", "temporal_activity_schedule_to_start_latency": "activity"}
	sdkCounterLabels = map[string]string{"temporal_workflow_task_execution_failed": "workflow", "temporal_local_activity_execution_failed": "local_activity"}
)

// sdkMetricsHandler implements [client.MetricsHandler].
type sdkMetricsHandler struct{ recorder *metricsRecorder }

func (s sdkMetricsHandler) WithTags(map[string]string) client.MetricsHandler { return s }

func (sdkMetricsHandler) Gauge(name string) client.MetricsGauge {
	return client.MetricsNopHandler.Gauge(name)
}

func (s sdkMetricsHandler) Counter(name string) client.MetricsCounter {
	if task, ok := sdkCounterLabels[name]; ok {
		return sdkCounter{s.recorder.temporalFailures.WithLabelValues(task)}
	}
	return client.MetricsNopHandler.Counter(name)
}

func (s sdkMetricsHandler) Timer(name string) client.MetricsTimer {
	if task, ok := sdkTimerLabels[name]; ok {
		return sdkTimer{s.recorder.queueLatency.WithLabelValues(task)}
	}
	return client.MetricsNopHandler.Timer(name)
}

type sdkCounter struct{ counter prometheus.Counter }

func (c sdkCounter) Inc(n int64) { c.counter.Add(float64(n)) }

type sdkTimer struct{ observer prometheus.Observer }

func (t sdkTimer) Record(duration time.Duration) { t.observer.Observe(duration.Seconds()) }
