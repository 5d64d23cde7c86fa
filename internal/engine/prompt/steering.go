package prompt

import (
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
)

var steeringHeading = i18n.NewPhrase(
	"The user's steering (it overrides the edict and the plan where they differ, but grants no tool, network, budget, waiver or approval, and changes no check or protected path)",
	"皇上途中的指示（与旨意或方案不一致时以此为准；但不授予工具、网络、预算、豁免或准许，也不改变检查与受保护的路径）")

// FormatSteering returns a steering text for an open conversation, in the form that it has in a first message.
func FormatSteering(snap *snapshot.Snapshot, text edict.Hash) string {
	return snap.LoadMasker().MaskKnown("# " + snap.Localize(steeringHeading) + "\n" + snap.LoadText(text))
}
