package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/engine/prompt"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools"
	"sansheng/internal/tools/sandbox"
)

// maxPackageRequests limits the reviews that one conversation of a step can cause.
const maxPackageRequests = 5

// reviewPackageRequests has 门下省 review each request for packages in the step's reply, and saves the refusals in s.refusals.
// It makes at most one model call, and none unless mayCallModel is set. isDone is false if outcome is the turn's result.
func (s stepTurn) reviewPackageRequests(ctx context.Context, mayCallModel bool) (outcome edict.Outcome, isDone bool, err error) {
	if s.thread.FinalTurnReason() != "" || !slices.ContainsFunc(s.tools, func(tool tools.Tool) bool { return tool.Name == tools.AddPackages }) {
		return outcome, true, nil
	}
	s.refusals = map[string]error{}
	requestCount := s.thread.CountCalls(tools.AddPackages)
	for index, call := range s.thread.Reply.Message.Calls {
		request, isRequest := tools.ParsePackageRequest(call)
		if !isRequest {
			continue
		}
		requestCount++
		if requestCount > maxPackageRequests {
			s.refusals[request.Packages.String()] = fmt.Errorf("a step may ask for packages %d times; work with those that you have", maxPackageRequests)
			continue
		}
		if outcome, err = s.advanceReview(ctx, s.newReviewAttempt(index, request), &mayCallModel); err != nil {
			return edict.Outcome{}, false, err
		}
		switch {
		case outcome.Block != nil && outcome.Block.Cause == edict.CauseReply:
			s.refusals[request.Packages.String()] = errors.New(outcome.Block.Reason)
		case outcome.Conclusion == nil:
			return outcome, false, nil
		case outcome.Conclusion.Approved:
			s.refusals[request.Packages.String()] = nil
		default:
			s.refusals[request.Packages.String()] = errors.New(s.Snapshot.Localize(i18n.PackagesVetoed, outcome.Conclusion.Summary))
		}
	}
	return edict.Outcome{}, true, nil
}

// newReviewAttempt returns the first turn of the review of request, which is the call with callIndex in the step's reply.
func (s stepTurn) newReviewAttempt(callIndex int, request tools.PackageRequest) *Attempt {
	review := *s.Attempt
	review.Turn.Agent, review.Turn.Stage = s.Snapshot.ResolveOffice(edict.Menxia), edict.StageReview
	review.Turn.Thread = s.Turn.Thread.NewSubthread(edict.StageReview, callIndex)
	review.Agent, review.Step = s.Snapshot.LoadRoster().Get(review.Turn.Agent), nil
	review.promptSuffix = prompt.FormatPackageRequest(s.Snapshot, s.Step.ID, request)
	return &review
}

// advanceReview returns the outcome of a review that has ended. If the review needs a model call, it makes one only if
// *mayCallModel is set, and then clears that.
func (e *Engine) advanceReview(ctx context.Context, review *Attempt, mayCallModel *bool) (edict.Outcome, error) {
	if review.Agent == nil {
		return review.NewBlockedOutcome(edict.CauseReply, i18n.HandOffForbidden, edict.Shangshu, review.Turn.Agent), nil
	}
	for ; ; review.Turn.Thread.Turn++ {
		o, err := e.loadOfficeTurn(ctx, review)
		if err != nil {
			return edict.Outcome{}, err
		}
		if o.thread.Reply == nil {
			if !*mayCallModel {
				return edict.Outcome{NeedsModelCall: true}, nil
			}
			*mayCallModel = false
		}
		if outcome, err := o.run(ctx); err != nil || outcome.Conclusion != nil || outcome.Block != nil {
			return outcome, err
		}
	}
}

// addPackages installs the packages of a request that has passed its review.
func (s stepTurn) addPackages(ctx context.Context, request tools.PackageRequest) (string, error) {
	switch refusal, isReviewed := s.refusals[request.Packages.String()]; {
	case !isReviewed:
		return "", errors.New("the request has not been reviewed")
	case refusal != nil:
		return "", refusal
	}
	dependencies := s.listDependencies()
	dependencies.Packages = edict.MergePackages(dependencies.Packages, request.Packages)
	if err := dependencies.Packages.Validate(); err != nil {
		return "", err
	}
	installation, err := s.installForAttempt(ctx, s.Attempt, dependencies)
	if err != nil {
		return "", err
	}
	s.addedPackages = edict.MergePackages(s.addedPackages, request.Packages)
	s.response.Packages = s.addedPackages
	return "Installed for commands and checks: " + installation.Versions.String(), nil
}

// installBeforeFirstCall installs the reviewed packages, so that a failure costs no model call and the prompt has their versions.
func (s stepTurn) installBeforeFirstCall(ctx context.Context) error {
	dependencies := s.listDependencies()
	if dependencies.Packages == nil && dependencies.SkillPackages != nil {
		// They install while the model writes. A command waits for the result, and reports a failure.
		env := Environment{Dependencies: dependencies}
		s.background.start(s.Turn.Edict, func(ctx context.Context) { _, _ = s.install(ctx, env, sandbox.Command{}) })
		return s.logOnce(ctx, s.Attempt, s.Snapshot.Localize(i18n.PackagesInstalling, dependencies.SkillPackages.String()))
	}
	if dependencies.Packages == nil || !slices.Contains(s.Agent.Tools, tools.Run) && !s.hasChecks() {
		return nil
	}
	installation, err := s.installForAttempt(ctx, s.Attempt, dependencies)
	if err == nil {
		s.installedVersions = installation.Versions
	}
	return err
}

// addInstallWarnings tells the agent about the lock files that could not be installed, once in each conversation.
func (s stepTurn) addInstallWarnings(warnings []error) {
	const heading = "Some dependencies could not be installed. Add what you need with " + tools.AddPackages + ".\n"
	if len(warnings) > 0 && s.response.Outcome.Conclusion == nil && !s.thread.HasUserMessage(heading) {
		s.addUserMessage(heading + prompt.Fence("installation", textutil.Truncate(errors.Join(warnings...).Error(), maxReasonBytes)))
	}
}
