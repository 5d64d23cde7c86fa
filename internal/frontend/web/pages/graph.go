package pages

import (
	"fmt"

	"sansheng/internal/court"
	"sansheng/internal/edict"
)

// The graph's dimensions, in pixels.
const (
	nodeWidth, nodeHeight = 196, 88
	columnGap, rowGap     = 36, 12
)

// graph is a plan laid out from left to right. Steps in one column can run concurrently.
type graph struct {
	Width, Height int
	Nodes         []node
	Edges         []edge
}

type node struct {
	court.StepView
	X, Y, Width, Height int
}

// edge is a dependency, which is Met once its source step is done.
type edge struct {
	Path string
	Met  bool
}

func buildGraph(steps []court.StepView) (g graph) {
	// A plan is acyclic, so len(steps) passes compute every depth.
	depth := map[edict.StepID]int{}
	for range steps {
		for _, step := range steps {
			for _, dependency := range step.After {
				depth[step.ID] = max(depth[step.ID], depth[dependency]+1)
			}
		}
	}
	rowCounts, nodeByID := map[int]int{}, map[edict.StepID]node{}
	for _, step := range steps {
		column := depth[step.ID]
		n := node{step, column * (nodeWidth + columnGap), rowCounts[column] * (nodeHeight + rowGap), nodeWidth, nodeHeight}
		rowCounts[column]++
		nodeByID[step.ID] = n
		g.Nodes = append(g.Nodes, n)
		g.Width, g.Height = max(g.Width, n.X+nodeWidth), max(g.Height, n.Y+nodeHeight)
	}
	for _, to := range g.Nodes {
		for _, dependency := range to.After {
			from := nodeByID[dependency]
			y1, y2, bend := from.Y+nodeHeight/2, to.Y+nodeHeight/2, to.X-columnGap/2
			// A horizontal line, a curve in the last gap, and an arrowhead.
			path := fmt.Sprintf("M%d %dH%dC%d %d %d %d %d %dh6m-5-4l5 4l-5 4", from.X+nodeWidth, y1, to.X-columnGap, bend, y1, bend, y2, to.X-7, y2)
			g.Edges = append(g.Edges, edge{path, from.State == edict.StepDone})
		}
	}
	return g
}
