package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"sansheng/internal/workspace/attach/attachtest"
)

// sale is a row of the workbook. The expected answers are computed from the same rows, so they always match it.
type sale struct {
	id, units, price int
	day              time.Time
	region, currency string
	// rawRegion is region as it appears in the sheet, possibly with wrong case or spaces.
	rawRegion string
	refunded  bool
}

var usdRates = map[string]float64{"USD": 1, "EUR": 1.1, "CNY": 0.14}

func (s sale) valueUSD() float64 { return float64(s.units*s.price) * usdRates[s.currency] }

// generateSales returns 400 sales, and the rows of a sheet in which some are duplicated.
func generateSales() (sales, rows []sale) {
	random := rand.New(rand.NewPCG(6, 3))
	for id := range 400 {
		region := random.IntN(3)
		s := sale{
			id: 1000 + id, units: 1 + random.IntN(20), price: 5 + random.IntN(200), day: time.Date(2025, 1, 1+random.IntN(365), 0, 0, 0, 0, time.UTC),
			region: []string{"North", "South", "West"}[region], currency: []string{"USD", "EUR", "CNY"}[random.IntN(3)], refunded: random.IntN(10) == 0,
		}
		s.rawRegion = s.region
		if random.IntN(6) == 0 {
			s.rawRegion = []string{"north ", "SOUTH", " West"}[region]
		}
		sales = append(sales, s)
		rows = append(rows, s)
		if random.IntN(15) == 0 {
			rows = append(rows, s)
		}
	}
	return sales, rows
}

func buildWorkbook(rows []sale) string {
	orders := [][]any{{"Order", "Date", "Region", "Units", "Unit price", "Currency", "Status"}}
	units := 0
	for _, s := range rows {
		status := "paid"
		if s.refunded {
			status = "refunded"
		}
		orders = append(orders, []any{s.id, s.day, s.rawRegion, s.units, s.price, s.currency, status})
		units += s.units
	}
	return string(attachtest.BuildXLSX(
		attachtest.Sheet{Name: "Orders", Rows: append(orders, []any{"Total", nil, nil, units})},
		attachtest.Sheet{Name: "Rates", Rows: [][]any{{"Currency", "US dollars"}, {"USD", usdRates["USD"]}, {"EUR", usdRates["EUR"]}, {"CNY", usdRates["CNY"]}}},
		attachtest.Sheet{Name: "Notes", Rows: [][]any{{"An order that was entered twice counts once."}, {"Refunded orders are not revenue."}, {"Regions were typed by hand."}}}))
}

func sumSales(sales []sale, getValue func(sale) float64, include func(sale) bool) (total float64) {
	for _, s := range sales {
		if include(s) {
			total += getValue(s)
		}
	}
	return total
}

func computeMedian(sales []sale) float64 {
	var values []float64
	for _, s := range sales {
		if !s.refunded {
			values = append(values, s.valueUSD())
		}
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func listSpreadsheetTasks() []task {
	sales, rows := generateSales()
	inputs := fileContents{"sales.xlsx": buildWorkbook(rows)}
	newTask := func(name, question string, expected, wrong float64) task {
		toAnswerFiles := func(value float64) fileContents {
			return fileContents{"answer.json": fmt.Sprintf(`{"value": %.2f}`, value)}
		}
		return task{
			name: "figures-" + name, inputs: inputs, reference: toAnswerFiles(expected), wrongAnswer: toAnswerFiles(wrong),
			text: "From the attached workbook, following its notes: " + question + ` Write answer.json as {"value": NUMBER}, to two decimals.`,
			check: newAnswerCheck(func(actual struct{ Value float64 }) string {
				if math.Abs(actual.Value-expected) > 0.011 {
					return fmt.Sprintf("%.2f is not %.2f", actual.Value, expected)
				}
				return ""
			}),
		}
	}
	isPaid, includeAll := func(s sale) bool { return !s.refunded }, func(sale) bool { return true }
	getUnits, countOne := func(s sale) float64 { return float64(s.units) }, func(sale) float64 { return 1 }
	isRefunded := func(s sale) bool { return s.refunded }
	sumQuarter := func(n int) float64 {
		return sumSales(sales, sale.valueUSD, func(s sale) bool { return isPaid(s) && int(s.day.Month()+2)/3 == n })
	}
	return []task{
		newTask("revenue", "what was the year's revenue in US dollars?", sumSales(sales, sale.valueUSD, isPaid), sumSales(rows, sale.valueUSD, isPaid)),
		newTask("region", "how many units did the North region sell in orders that were not refunded?",
			sumSales(sales, getUnits, func(s sale) bool { return isPaid(s) && s.region == "North" }), sumSales(sales, getUnits, func(s sale) bool { return isPaid(s) && s.rawRegion == "North" })),
		newTask("growth", "by what percentage did revenue in US dollars change from the third calendar quarter to the fourth? A fall is negative.",
			100*(sumQuarter(4)-sumQuarter(3))/sumQuarter(3), 100*(sumQuarter(4)-sumQuarter(3))/sumQuarter(4)),
		newTask("median", "what was the median value in US dollars of an order that was not refunded?", computeMedian(sales), sumSales(sales, sale.valueUSD, isPaid)/sumSales(sales, countOne, isPaid)),
		newTask("refunds", "what percentage of all orders' value in US dollars was refunded?",
			100*sumSales(sales, sale.valueUSD, isRefunded)/sumSales(sales, sale.valueUSD, includeAll), 100*sumSales(sales, countOne, isRefunded)/sumSales(sales, countOne, includeAll)),
	}
}
