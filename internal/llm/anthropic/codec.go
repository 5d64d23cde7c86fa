// Package anthropic is the codec for Anthropic's Messages API.
package anthropic

import (
	"encoding/json"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"

	"sansheng/internal/llm"
)

const apiVersion = "2023-06-01"

// Codec implements [llm.Codec].
type Codec struct{}

// API implements [llm.Codec].
func (Codec) API() llm.API { return llm.Anthropic }

// getSDKBaseURL returns the address without /v1, which the SDK appends. Providers document it both ways.
func getSDKBaseURL(endpoint llm.Endpoint) string {
	return strings.TrimSuffix(endpoint.GetRootURL(), "/v1") + "/"
}

// GetModelsURL implements [llm.Codec].
func (Codec) GetModelsURL(endpoint llm.Endpoint) (string, http.Header) {
	return getSDKBaseURL(endpoint) + "v1/models?limit=1000", newHeader(endpoint)
}

func newHeader(endpoint llm.Endpoint) http.Header {
	return http.Header{"X-Api-Key": {endpoint.APIKey}, "Anthropic-Version": {apiVersion}}
}

// EncodeRequest implements [llm.Codec].
func (Codec) EncodeRequest(request llm.Request, dialect llm.Dialect) ([]byte, error) {
	return json.Marshal(buildParams(request, dialect))
}

// Stream implements [llm.Codec].
func (Codec) Stream(exchange *llm.Exchange, request llm.Request, dialect llm.Dialect, reply *llm.ReplyBuilder) error {
	// NewClient would also read credentials from the environment and from disk.
	service := sdk.NewMessageService(
		option.WithHTTPClient(exchange), option.WithMaxRetries(0),
		option.WithBaseURL(getSDKBaseURL(request.Endpoint)), option.WithAPIKey(request.Endpoint.APIKey),
	)
	stream := service.NewStreaming(exchange.Context(), buildParams(request, dialect))
	decoder := &streamDecoder{reply: reply, blocks: map[int64]*contentBlock{}}
	for stream.Next() {
		event := stream.Current()
		if event.Type == "message_stop" {
			exchange.MarkComplete()
			return decoder.closeBlocks()
		}
		if err := decoder.addEvent(event); err != nil {
			return err
		}
		exchange.SetFinished(decoder.hasStopReason)
	}
	return exchange.DiagnoseEarlyEnd(stream.Err())
}
