package pages

import (
	"slices"
	"time"

	"sansheng/internal/edict"
)

// timeline shows which agent was working on an edict at each time, with a lane for each office and each step.
type timeline struct {
	Lanes []*lane
	// WorkingDuration is the total time in working states. HasShortenedWait is set if a wait is not drawn to scale.
	WorkingDuration  time.Duration
	HasShortenedWait bool
}

type lane struct {
	Agent    edict.AgentID
	Step     edict.StepID
	Bars     []*bar
	Duration time.Duration
}

// bar is one interval of a lane. Kind is a state of the edict, or the state in which a step ended.
type bar struct {
	Kind               string
	Duration           time.Duration
	Left, Width        float64 // percentages
	startTime, endTime time.Time
	isOpen             bool
}

var agentByState = map[edict.State]edict.AgentID{
	edict.Drafting: edict.Zhongshu, edict.Reviewing: edict.Menxia, edict.Inspecting: edict.Menxia,
	edict.AwaitingRuling: edict.Emperor, edict.Paused: edict.Emperor, edict.Blocked: edict.Emperor,
}

func buildTimeline(events []edict.Event, now time.Time) (t timeline) {
	var stateBars []*bar
	barByStep := map[edict.StepID]*bar{}
	for _, event := range events {
		newBar := &bar{Kind: event.To, startTime: event.Time, endTime: now, isOpen: true}
		switch event.Kind {
		case edict.EventStateChange:
			if len(stateBars) > 0 {
				stateBars[len(stateBars)-1].end(event.Time)
			}
			stateBars = append(stateBars, newBar)
			if agent, ok := agentByState[edict.State(event.To)]; ok {
				t.addBar(agent, "", newBar)
			}
		case edict.EventStepChange:
			if previous := barByStep[event.Step]; previous != nil && previous.isOpen {
				previous.end(event.Time)
				previous.Kind = event.To
			}
			if event.To == string(edict.StepRunning) {
				barByStep[event.Step] = newBar
				t.addBar(event.Actor, event.Step, newBar)
			}
		}
	}
	if len(stateBars) == 0 {
		return t
	}
	if last := stateBars[len(stateBars)-1]; edict.State(last.Kind).IsEnded() {
		last.end(last.startTime)
		for _, step := range barByStep {
			if step.isOpen { // the edict's workflow was terminated externally, so the step has no end event
				step.end(last.startTime)
			}
		}
	}
	t.layOutBars(stateBars)
	return t
}

func (b *bar) end(at time.Time) { b.endTime, b.isOpen = at, false }

func (t *timeline) addBar(agent edict.AgentID, step edict.StepID, b *bar) {
	i := slices.IndexFunc(t.Lanes, func(l *lane) bool { return l.Agent == agent && l.Step == step })
	if i < 0 {
		i = len(t.Lanes)
		t.Lanes = append(t.Lanes, &lane{Agent: agent, Step: step})
	}
	t.Lanes[i].Bars = append(t.Lanes[i].Bars, b)
}

// layOutBars sets each bar's position and width. A long wait would make the work invisible, so each wait is drawn as at most
// a quarter of the working time.
func (t *timeline) layOutBars(stateBars []*bar) {
	for _, s := range stateBars {
		if edict.State(s.Kind).IsWorking() {
			t.WorkingDuration += s.endTime.Sub(s.startTime)
		}
	}
	computeOffset := func(at time.Time) (total time.Duration) {
		for _, s := range stateBars {
			part := max(min(at.Sub(s.startTime), s.endTime.Sub(s.startTime)), 0)
			if !edict.State(s.Kind).IsWorking() && part > t.WorkingDuration/4 {
				part, t.HasShortenedWait = t.WorkingDuration/4, true
			}
			total += part
		}
		return total
	}
	const minBarWidth = 0.4
	scale := (100 - minBarWidth) / float64(max(computeOffset(stateBars[len(stateBars)-1].endTime), 1))
	for _, l := range t.Lanes {
		for _, b := range l.Bars {
			b.Duration, b.Left = max(b.endTime.Sub(b.startTime), 0), float64(computeOffset(b.startTime))*scale
			b.Width = max(float64(computeOffset(b.endTime))*scale-b.Left, minBarWidth)
			l.Duration += b.Duration
		}
	}
}
