package trace

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestRoundedFigureIsFoundAndAlteredFigureIsNot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		cents := 1e8 + random.Int64N(9e10)
		value := float64(cents) / 100
		format := []string{"%d,%03d,%03d.%02d", "%d.%03d.%03d,%02d", "%d %03d %03d,%02d"}[random.IntN(3)]
		evidence := Evidence{Sources: []Source{newSource("", "a.txt", fmt.Sprintf(format, cents/1e8, cents/1e5%1e3, cents/100%1e3, cents%100))}}
		for layout, scale := range map[string]float64{"$%.1f million": 1e6, "%.1f万元": 1e4, "%.1fk": 1e3} {
			assertMisses(t, "", fmt.Sprintf(layout, value/scale), evidence)
			altered := fmt.Sprintf(layout, value/scale+0.11)
			assertMisses(t, altered, altered, evidence)
		}
	}
}
