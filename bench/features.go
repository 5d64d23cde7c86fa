package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sansheng/bench/provider"
	"sansheng/internal/config"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace/attach/attachtest"
)

const (
	featuresWorkload = "features"
	courtEdictCount  = 20
)

// featureTiming holds a feature's formatted durations: on a typical input, and on an input ten times that size.
type featureTiming struct {
	name, sizeLabel    string
	formattedDurations [2]string
	err                error
}

// feature is a starter command, or an HTTP path to GET. In command, "N", "JOB" and "TEXT" are placeholders.
type feature struct {
	command, sizeLabel string
	// readOnly features run three times, and the median is reported.
	readOnly bool
}

const (
	planSizeLabel  = "6 steps"
	courtSizeLabel = "20 edicts"
	textSizeLabel  = "4 KB of text"
)

var featureList = []feature{
	{"issue JOB --id planN", planSizeLabel, false},
	{"show planN", planSizeLabel, true},
	{"log planN", planSizeLabel, true},
	{"export planN --out exportN", planSizeLabel, false},
	{"/api/v1/edicts/planN", planSizeLabel, true},
	{"/edicts/planN", planSizeLabel, true},
	{"issue JOB --after planN", planSizeLabel, false},
	{"issue JOB TEXT", textSizeLabel, false},
	{"issue JOB --fast", "", false},
	{"issue JOB --file salesN.xlsx", "2,000 rows", false},
	{"issue JOB --repo repoN", "300 files", false},
	{"say TEXT", textSizeLabel, false},
	{"say TEXT --to hubu", textSizeLabel, false},
	{"debate TEXT", textSizeLabel, false},
	{"list", courtSizeLabel, true},
	{"list --search launch", courtSizeLabel, true},
	{"/api/v1/edicts", courtSizeLabel, true},
	{"/api/v1/edicts?search=launch", courtSizeLabel, true},
	{"/", courtSizeLabel, true},
	{"report", courtSizeLabel, true},
	{"agents", courtSizeLabel, true},
	{"skills", "", true},
	{"templates", "", true},
	{"schedule list", "", true},
	{"adjourn", courtSizeLabel, false},
}

// timeFeatures times each feature on a warm worker with a zero-latency model, so that only Sansheng's overhead is measured.
func (b *bench) timeFeatures(ctx context.Context) []featureTiming {
	ctx, cancel := b.withTimeout(ctx)
	defer cancel()
	inst, err := b.startInstance(ctx, sansheng)
	if err != nil {
		return []featureTiming{{name: featuresWorkload, formattedDurations: [2]string{"**failed**"}, err: err}}
	}
	defer inst.close()
	c, timings := inst.system.(*court), make([]featureTiming, len(featureList))
	for column, scale := range []int{1, 10} {
		if b.quick && scale > 1 {
			break
		}
		log.Printf("%s at %d times the usual size", featuresWorkload, scale)
		missingCount := courtEdictCount * (scale - column) // the second pass (column 1) keeps the first pass's edicts
		_, setupErr := runBatch(ctx, inst, workload{name: fmt.Sprint("fill", scale), job: provider.NewParallelJob(1, 1), jobCount: missingCount})
		setupErr = cmp.Or(setupErr, writeInputs(ctx, c.dir, scale))
		for i, f := range featureList {
			t := &timings[i]
			t.name, t.sizeLabel = "`"+strings.ReplaceAll(f.command, "N", "")+"`", f.sizeLabel
			if f.sizeLabel == "" && scale > 1 {
				continue
			}
			inst.provider.StartSession(provider.NewParallelJob(1, 1), provider.Latency{})
			if f.sizeLabel == planSizeLabel {
				job := provider.NewParallelJob(6*scale, 1)
				job.IsFollowUp = strings.Contains(f.command, "--after")
				inst.provider.StartSession(job, provider.Latency{})
			}
			elapsed, err := f.measureDuration(ctx, c, scale)
			t.formattedDurations[column] = formatDuration(elapsed)
			if err := cmp.Or(setupErr, err); err != nil {
				t.formattedDurations[column] = "**failed**: " + textutil.TruncateLine(err.Error(), 80)
				t.err = err
			}
		}
	}
	return timings
}

// measureDuration times the feature. A non-zero exit code is an error, so an issued edict must end in the state done.
func (f feature) measureDuration(ctx context.Context, c *court, scale int) (time.Duration, error) {
	replacer := strings.NewReplacer("JOB", provider.FormatJobText(featuresWorkload), "TEXT", strings.Repeat("Weigh the cost of it against the gain. ", 100*scale), "N", fmt.Sprint(scale))
	args := strings.Fields(f.command)
	for i := range args {
		args[i] = replacer.Replace(args[i])
	}
	var durations []time.Duration
	for len(durations) == 0 || f.readOnly && len(durations) < 3 {
		var err error
		startTime := time.Now()
		if strings.HasPrefix(f.command, "/") {
			err = c.callAPI(ctx, http.MethodGet, args[0], nil, nil)
		} else {
			err = c.runStarter(ctx, new(any), args...)
		}
		if err != nil {
			return 0, err
		}
		durations = append(durations, time.Since(startTime))
	}
	slices.Sort(durations)
	return durations[len(durations)/2], nil
}

func writeInputs(ctx context.Context, dir string, scale int) error {
	sheet := attachtest.Sheet{Name: "Sales"}
	for i := range 2000 * scale {
		sheet.Rows = append(sheet.Rows, []any{i, fmt.Sprint("Customer ", i%97), i % 13, float64(i) * 1.25, "paid"})
	}
	err := config.WriteText(filepath.Join(dir, fmt.Sprintf("sales%d.xlsx", scale)), attachtest.BuildXLSX(sheet))
	repo := filepath.Join(dir, fmt.Sprint("repo", scale))
	for i := range 300 * scale {
		dir := filepath.Join(repo, fmt.Sprint("part", i/30))
		source := strings.Repeat(fmt.Sprintf("print('line of module %d')\n", i), 150)
		err = cmp.Or(err, os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, fmt.Sprintf("m%d.py", i)), []byte(source), 0o644))
	}
	return cmp.Or(err, exec.CommandContext(ctx, "git", "init", "--quiet", repo).Run())
}
