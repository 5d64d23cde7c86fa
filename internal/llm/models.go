package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// ModelInfo is one entry of an endpoint's model list.
type ModelInfo struct {
	Name string
	// AcceptsImages is nil if the list does not say.
	AcceptsImages *bool
}

// listedModel is the union of the entries of OpenAI, Anthropic, OpenRouter, Kimi and llama.cpp.
type listedModel struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	Lifecycle    string `json:"lifecycle"`
	ImageIn      *bool  `json:"supports_image_in"`
	Capabilities struct {
		ImageInput struct {
			Supported *bool `json:"supported"`
		} `json:"image_input"`
	} `json:"capabilities"`
	Architecture struct {
		InputModalities []string `json:"input_modalities"`
	} `json:"architecture"`
}

// ListModels returns the models that endpoint serves, sorted by name. Errors are as for Complete.
func (c *Client) ListModels(ctx context.Context, endpoint Endpoint) ([]ModelInfo, error) {
	address, header := endpoint.Codec.GetModelsURL(endpoint)
	byName := map[string]ModelInfo{}
	err := c.fetch(ctx, endpoint, address, header, func(body []byte) error {
		var list struct {
			Data   []listedModel `json:"data"`
			Models []listedModel `json:"models"`
		}
		// Servers disagree on the types of the other fields, and Unmarshal skips a mismatch.
		if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
			_ = json.Unmarshal(body, &list.Data)
		} else {
			_ = json.Unmarshal(body, &list)
		}
		if list.Data == nil && list.Models == nil {
			return ParseProviderError(body, BadURL)
		}
		for _, model := range slices.Concat(list.Models, list.Data) {
			info := ModelInfo{Name: cmp.Or(model.ID, model.Name), AcceptsImages: cmp.Or(model.Capabilities.ImageInput.Supported, model.ImageIn)}
			if modalities := model.Architecture.InputModalities; modalities != nil {
				info.AcceptsImages = new(slices.Contains(modalities, "image"))
			}
			if info.Name != "" && model.Lifecycle != "retired" {
				byName[info.Name] = info
			}
		}
		return nil
	})
	return slices.SortedFunc(maps.Values(byName), func(a, b ModelInfo) int { return cmp.Compare(a.Name, b.Name) }), err
}

// GetOllamaContextWindow returns the context size, in tokens, with which Ollama has loaded endpoint's
// model, or 0 if it is not loaded. Any other server gives an error.
func (c *Client) GetOllamaContextWindow(ctx context.Context, endpoint Endpoint) (tokens int, err error) {
	address := strings.TrimSuffix(endpoint.GetRootURL(), "/v1") + "/api/ps"
	err = c.fetch(ctx, endpoint, address, NewBearerHeader(endpoint.APIKey), func(body []byte) error {
		var loaded struct {
			Models []struct {
				Name          string `json:"name"`
				ContextLength int    `json:"context_length"`
			} `json:"models"`
		}
		if json.Unmarshal(body, &loaded) != nil || loaded.Models == nil {
			return ParseProviderError(body, BadURL)
		}
		for _, model := range loaded.Models {
			if strings.EqualFold(model.Name, endpoint.Model) || strings.EqualFold(model.Name, endpoint.Model+":latest") {
				tokens = model.ContextLength
			}
		}
		return nil
	})
	return tokens, err
}

// fetch makes one GET request, and passes its response body to parse.
func (c *Client) fetch(ctx context.Context, endpoint Endpoint, address string, header http.Header, parse func([]byte) error) error {
	if err := endpoint.validate(); err != nil {
		return err
	}
	exchange := c.startExchange(ctx, endpoint, nil)
	defer exchange.close()
	var body []byte
	response, err := exchange.Send(http.MethodGet, address, header, nil)
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(response, MaxEventBytes))
	}
	if err == nil {
		err = parse(body)
	}
	if err != nil {
		return exchange.classifyError(ctx, err)
	}
	return nil
}
