package i18n

// The option --candidates.
var (
	FlagCandidates = Phrase{"attempt each step that has checks `N` times in parallel and keep the best, from 1 (the default) to 8", "对每个有检查的步骤并行尝试 `N` 次并保留最优者，取 1（默认）至 8"}

	CandidatesLabel   = Phrase{"Candidates", "候选"}
	CandidatesField   = Phrase{"Candidates: parallel attempts at each step that has checks", "候选数：对每个有检查的步骤并行尝试的次数"}
	BadCandidateCount = Code{"bad_candidate_count", Rejected, Phrase{"candidates is %d; it must be from 1 to %d", "candidates 为 %d；须在 1 至 %d 之间"}}
)

// The log of a step's candidates.
var (
	CandidatesUnused    = Phrase{"No step has a check that could compare %d candidates, so each step runs once.", "没有步骤带有可用于比较 %d 个候选的检查，因此每个步骤只执行一次。"}
	CandidatesStarted   = Phrase{"Started %d candidates.", "已启动 %d 个候选。"}
	CandidateEnded      = Phrase{"Candidate %d: %s. Findings: %d. Changed lines: %d.", "候选 %d：%s。问题 %d 个，改动 %d 行。"}
	CandidateStopped    = Phrase{"Candidate %d is stopped, because its change is already as large as that of a candidate with no findings.", "候选 %d 已停止：其改动已不小于一个没有问题的候选。"}
	CandidateSteered    = Phrase{"Candidate %d continues, because of the steering text.", "因有追加指示，候选 %d 继续执行。"}
	CandidateAbandoned  = Phrase{"Candidate %d cannot continue, and is left out: %s", "候选 %d 无法继续，不再参与比较：%s"}
	CandidateWon        = Phrase{"Candidate %d of %d is selected.", "选用候选 %d（共 %d 个）。"}
	CandidateEditsTests = Phrase{
		"The checks pass only with changes to tests that the plan does not list as this step's outputs: %s. Should those changes be kept or undone?",
		"只有改动测试，检查才能通过，而方案并未把这些测试列为本步骤的输出：%s。这些改动应保留还是撤销？",
	}
)

// The comparison of candidates.
var (
	ColCandidate     = Phrase{"Candidate", "候选"}
	ColModelExecutor = Phrase{"Model or executor", "模型或执行器"}
	ColOutcome       = Phrase{"Outcome", "结果"}
	ColFindings      = Phrase{"Findings", "问题"}
	ColDetected      = Phrase{"Detected by a check", "检查可辨别"}
	ColChangedLines  = Phrase{"Changed lines", "改动行数"}

	CandidateWinner = Phrase{"winner", "胜出"}

	// CandidateStateLabels is keyed by the values of edict.CandidateState.
	CandidateStateLabels = map[string]Phrase{
		"running":     {"unfinished", "未完成"},
		"finished":    {"finished", "已完成"},
		"blocked":     {"needs a ruling", "需要裁决"},
		"failed":      {"failed", "失败"},
		"stopped":     {"stopped", "已停止"},
		"unavailable": {"unavailable", "不可用"},
	}
)
