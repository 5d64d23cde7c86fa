package llm_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
	"sansheng/internal/llm/llmtest"
)

// encodeNoise returns a PNG that does not compress.
func encodeNoise(t *testing.T, width, height int) []byte {
	grayImage := image.NewGray(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(grayImage.Pix)
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, grayImage))
	return file.Bytes()
}

func attachImage(t *testing.T, request *llm.Request, name string, file []byte) {
	reference, err := llm.DescribeImage(name, name, bytes.NewReader(file))
	require.NoError(t, err)
	request.Messages = append(request.Messages, llm.Message{Role: llm.User, Content: "See this.", Images: []llm.Image{reference}})
	request.LoadImage = func(string) ([]byte, error) { return file, nil }
}

func decodeDataURL(t *testing.T, url string) (config image.Config, byteCount int) {
	_, encoded, _ := strings.Cut(url, ";base64,")
	file, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(t, err)
	config, format, err := image.DecodeConfig(bytes.NewReader(file))
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(url, "data:image/"+format+";"))
	return config, len(file)
}

func TestImageIsSent(t *testing.T) {
	forEachCodec(t, func(t *testing.T, codec llm.Codec) {
		var received llmtest.Request
		request := newRequest(t, codec, recordRequests("00 plain", &received, llmtest.Intent{Text: "Yes."}))
		tokensBefore := llm.EstimateInput(request.Messages, nil)
		attachImage(t, &request, "inputs/shot.png", encodeNoise(t, 300, 250))
		require.GreaterOrEqual(t, llm.EstimateInput(request.Messages, nil), tokensBefore+100)

		request.Messages = storeAndLoad(t, request.Messages)
		_, err := llm.NewClient().Complete(t.Context(), request)
		require.NoError(t, err)
		last := received.Messages[len(received.Messages)-1]
		require.Contains(t, last.Content, "Image inputs/shot.png:")
		config, _ := decodeDataURL(t, last.Images[0])
		require.Equal(t, []int{300, 250}, []int{config.Width, config.Height})
	})
}

func TestImageLimits(t *testing.T) {
	var received llmtest.Request
	base := newRequest(t, chatCodec, recordRequests("00 plain", &received, llmtest.Intent{Text: "Yes."}))
	complete := func(request llm.Request) {
		_, err := llm.NewClient().Complete(t.Context(), request)
		require.NoError(t, err)
	}
	t.Run("large image is scaled down", func(t *testing.T) {
		request := base
		attachImage(t, &request, "large.png", encodeNoise(t, 3000, 1500))
		complete(request)
		config, byteCount := decodeDataURL(t, received.Messages[2].Images[0])
		require.Equal(t, config.Width/2, config.Height)
		require.LessOrEqual(t, config.Width, 2000)
		require.LessOrEqual(t, byteCount, 1<<20)
	})
	t.Run("only the latest 20 images are sent", func(t *testing.T) {
		request := base
		for i := range 21 {
			attachImage(t, &request, fmt.Sprint(i, ".png"), encodeNoise(t, 8, 8))
		}
		complete(request)
		require.Contains(t, received.Messages[2].Content, "Image 0.png is not shown")
		require.Equal(t, 20, strings.Count(string(received.Body), "base64,"))
	})
	t.Run("corrupt image is reported", func(t *testing.T) {
		request := base
		attachImage(t, &request, "cut.png", encodeNoise(t, 64, 64)[:100])
		complete(request)
		require.Contains(t, received.Messages[2].Content, "cut.png is not shown: the file is damaged")
	})
}

func TestImagesAreOmittedAfterRejection(t *testing.T) {
	for body, status := range map[string]int{
		formatError("unknown variant `image_url`, expected `text`"):                        400,
		formatError("Invalid content type. image_url is only supported by certain models"): 400,
		formatError("image input is not supported - hint: provide the mmproj"):             500,
		formatError("No endpoints found that support image input"):                         404,
	} {
		var received llmtest.Request
		handler := http.Handler(respondWith(status, body))
		request := newRequest(t, chatCodec, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.ServeHTTP(w, r) }))
		attachImage(t, &request, "shot.png", encodeNoise(t, 8, 8))
		client := llm.NewClient()
		_, err := client.Complete(t.Context(), request)
		require.Equal(t, llm.Adjusted, getKind(err), body)

		handler = recordRequests("00 plain", &received, llmtest.Intent{Text: "Yes."})
		_, err = client.Complete(t.Context(), request)
		require.NoError(t, err)
		require.Empty(t, received.Messages[2].Images)
		require.Contains(t, received.Messages[2].Content, "does not accept images")
	}
}
