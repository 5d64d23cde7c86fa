package workflows

import (
	"encoding/json"
	"strings"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
)

// orderChannel receives every signal, because Temporal keeps their order only within one channel.
const orderChannel = "order"

// SignalOrderInterceptor converts every signal to an [edict.Order] on one channel. A worker that runs [Edict] must install
// it.
type SignalOrderInterceptor struct {
	interceptor.WorkerInterceptorBase
}

// InterceptWorkflow implements [interceptor.WorkerInterceptor].
func (*SignalOrderInterceptor) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &signalOrderInbound{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type signalOrderInbound struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (s *signalOrderInbound) HandleSignal(ctx workflow.Context, in *interceptor.HandleSignalInput) error {
	arg, err := converter.GetDefaultDataConverter().ToPayloads(parseOrder(edict.Verb(in.SignalName), in.Arg))
	if err != nil {
		return err
	}
	return s.Next.HandleSignal(ctx, &interceptor.HandleSignalInput{SignalName: orderChannel, Arg: arg})
}

// parseOrder accepts any argument that a user may enter in Temporal's CLI or UI: none, a string or an object. An invalid
// argument is ignored, so that an order such as cancel still takes effect.
func parseOrder(verb edict.Verb, arg *commonpb.Payloads) (order edict.Order) {
	if payloads := arg.GetPayloads(); len(payloads) > 0 {
		data := payloads[0].GetData()
		if json.Unmarshal(data, &order.Reason) != nil {
			_ = json.Unmarshal(data, &order)
		}
	}
	order.Verb = verb
	if verb == edict.SubmitRuling && order.Ruling == "" {
		order.Ruling = edict.Ruling(order.Reason)
	}
	if verb == edict.Steer && order.Text == "" {
		order.Text = order.Reason
	}
	order.Ruling = edict.Ruling(strings.ToLower(strings.TrimSpace(string(order.Ruling))))
	return order
}
