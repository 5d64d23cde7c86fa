package demo

import (
	"fmt"
	"strings"
)

// drawSalesChart returns an SVG bar chart of the last column of table, which is CSV with a header and no markup. The demo needs no
// network, so it cannot install the packages of the document skill.
func drawSalesChart(table string) string {
	const rowHeight, labelWidth = 44, 80
	rows := strings.Split(strings.TrimSpace(table), "\n")
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="660" height="%d" font-family="sans-serif" font-size="15">`, len(rows)*rowHeight+10)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>`)
	for index, row := range rows {
		cells := strings.Split(row, ",")
		label, value, top := cells[0], cells[len(cells)-1], index*rowHeight
		if index == 0 {
			fmt.Fprintf(&svg, `<text x="%d" y="28" font-weight="bold">%s</text>`, labelWidth, value)
			continue
		}
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)"><text x="-10" y="22" text-anchor="end">%s</text>`, labelWidth, top, label)
		fmt.Fprintf(&svg, `<rect width="%[1]s" height="32" fill="#9e2a2b"/><text x="%[1]s" dx="8" y="22">%[1]s</text></g>`, value)
	}
	return svg.String() + "</svg>\n"
}
