package verify

import "slices"

// ListUndeclaredTestChanges returns the original tests, and the runner configuration, that the task's only step has changed
// although they are not among its outputs.
func (t *Task) ListUndeclaredTestChanges() []string {
	var classifiers []testClassifier
	for _, check := range t.listChecks() {
		classifiers = append(classifiers, newTestClassifier(check.Command, t.PlanOutputs))
	}
	return slices.DeleteFunc(t.getChanges().Paths(), func(path string) bool {
		isTest := slices.ContainsFunc(classifiers, func(classifier testClassifier) bool { return classifier.isTest(path) })
		affectsOriginalTests := isTest && t.Original[path].Exists() || runnerConfigPattern.MatchString(path)
		return !affectsOriginalTests || isWithinAny(path, t.Steps[0].Outputs)
	})
}
