package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// renderChart draws each target's margin as a bar on a log2 scale. Bars right of the baseline meet their target.
func renderChart(targets []target) string {
	const width, rowHeight, top, baselineX, pixelsPerDoubling, maxDoublings = 860, 24, 48, 590, 55, 4
	targets = slices.DeleteFunc(targets, func(t target) bool { return !t.isMeasured() })
	bottom := top + rowHeight*len(targets)
	var svg strings.Builder
	writeLine := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	writeLine(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`, width, bottom+30)
	writeLine(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	writeLine(`<text x="12" y="26" font-size="15" font-weight="bold">How many times better or worse than each target</text>`)
	for n := -maxDoublings; n <= maxDoublings; n++ {
		label, colour := fmt.Sprintf("%g×", math.Exp2(math.Abs(float64(n)))), "#ddd"
		if n == 0 {
			label, colour = "target", "#222"
		}
		writeLine(`<path d="M%d %dV%d" stroke="%s"/><text x="%[1]d" y="%[5]d" text-anchor="middle">%s</text>`, baselineX+n*pixelsPerDoubling, top-6, bottom, colour, bottom+18, label)
	}
	for i, t := range targets {
		y := top + i*rowHeight
		length := pixelsPerDoubling * max(min(math.Log2(t.margin()), maxDoublings), -maxDoublings)
		colour, label, x, anchor := "#1f6fb2", fmt.Sprintf("%.2f× better", t.margin()), baselineX-6, "end"
		if length < 0 {
			colour = "#c4472b"
			label = fmt.Sprintf("%.2f× worse", 1/t.margin())
			x = baselineX + 6
			anchor = "start"
		}
		writeLine(`<text x="12" y="%d">%s</text>`, y+13, html.EscapeString(t.name))
		writeLine(`<rect x="%.1f" y="%d" width="%.1f" height="16" fill="%s"/>`, baselineX+min(length, 0), y, math.Abs(length), colour)
		writeLine(`<text x="%d" y="%d" text-anchor="%s" fill="%s">%s</text>`, x, y+13, anchor, colour, label)
	}
	writeLine(`</svg>`)
	return svg.String()
}
