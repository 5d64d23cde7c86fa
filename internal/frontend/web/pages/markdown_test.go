package pages

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDeliverableLoadsOnlyOtherDeliverables(t *testing.T) {
	html, err := renderDeliverable("e1", "docs/report.md", "![a](图%201.svg) [b](../data.csv) ![c](https://example.com/c.png) ![d](//example.com/d.png) ![e](../../e.png) ![f](/api/v1/f)")
	require.NoError(t, err)
	require.Contains(t, string(html), `<img src="/api/v1/edicts/e1/file?path=docs%2F%E5%9B%BE+1.svg"`)
	require.Contains(t, string(html), `<a href="?path=data.csv">`)
	require.Equal(t, 1, strings.Count(string(html), "<img"))
}
