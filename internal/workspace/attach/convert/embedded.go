package convert

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
)

// unreadObjectMarker stands for an embedded object that has no text.
const unreadObjectMarker = "[embedded object, not read]"

// readEmbeddedText returns the data of a chart or the text of a SmartArt diagram. It returns "" for any other target.
func (o *officeFile) readEmbeddedText(ctx context.Context, target relationship) (string, error) {
	kind := path.Base(target.Type)
	if kind != "chart" && kind != "diagramData" || !o.hasPart(target.Target) {
		return "", nil
	}
	root, err := o.loadTree(ctx, target.Target)
	if err != nil {
		return "", err
	}
	if kind == "chart" {
		return formatChart(root), nil
	}
	if labels := listLabels(root); labels != nil {
		return "[diagram: " + strings.Join(labels, "; ") + "]", nil
	}
	return "", nil
}

// listLabels returns the text of each paragraph that is not empty.
func listLabels(root xmlNode) (labels []string) {
	for _, paragraph := range root.findAll("p") {
		if text := paragraph.joinText("t", ""); text != "" {
			labels = append(labels, text)
		}
	}
	return labels
}

// formatChart returns the chart's titles, and a line for each series with the values that the chart caches.
func formatChart(root xmlNode) string {
	allSeries := root.findAll("ser")
	if allSeries == nil {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "[chart: %s]", cmp.Or(strings.Join(listLabels(root), "; "), "untitled"))
	for _, series := range allSeries {
		categories := map[string][]string{} // by point index; a multi-level axis has several labels for one point
		for _, point := range findPoints(series, "cat", "xVal") {
			index := point.getAttribute("idx")
			categories[index] = append(categories[index], point.joinText("v", ""))
		}
		var values []string
		for _, point := range findPoints(series, "val", "yVal") {
			index, value := point.getAttribute("idx"), numberFormat{}.formatValue(point.joinText("v", ""), false)
			if labels := categories[index]; labels != nil {
				value = strings.Join(labels, " / ") + " = " + value
			}
			delete(categories, index) // a repeated index must not multiply a label
			values = append(values, value)
		}
		fmt.Fprintf(&text, "\n%s: %s", cmp.Or(series.findChild("tx").joinText("v", " "), "series"), strings.Join(values, "; "))
	}
	return text.String()
}

func findPoints(series xmlNode, dimensions ...string) (points []xmlNode) {
	for _, dimension := range dimensions {
		points = series.findChild(dimension).appendMatches(points, "pt")
	}
	return points
}
