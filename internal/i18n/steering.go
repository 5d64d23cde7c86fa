package i18n

// Steering, and network access that is granted after issue.
var (
	HelpSteer     = Phrase{"Send an instruction to an unfinished edict, without a redraft (- reads standard input)", "向未结束的旨意追加指示，不重新起草（- 表示读取标准输入）"}
	ChatVerbSteer = Phrase{"steer", "指示"}
	DocSteering   = Phrase{"The user's steering", "皇上途中的指示"}

	OrderSteered            = Phrase{"steering: %s", "追加指示：%s"}
	SteeringRecorded        = Phrase{"Recorded. Running steps receive it at their next turn.", "已记录。运行中的步骤会在下一轮收到。"}
	SteeringRecordedWaiting = Phrase{"Recorded. It does not resume the edict, and is delivered when work continues.", "已记录。旨意不会因此恢复；继续办理时送达。"}
	SteeredAfterStep        = Phrase{"the user sent steering after the step had finished", "步骤完成后皇上又追加了指示"}
	NetworkGranted          = Phrase{"commands may now reach the public internet", "已允许命令访问公网"}

	SteeringIsEmpty = Code{"steering_empty", Rejected, Phrase{"the steering text is empty; say what should change", "指示为空；请写明要调整什么"}}
	SteeringTooLong = Code{"steering_too_long", Rejected, Phrase{"the steering text has %d bytes, and the limit is %d; send a longer text as an amendment", "指示有 %d 字节，上限为 %d 字节；更长的文字请作为修订提交"}}
	SteeringLimit   = Code{"steering_limit", Rejected, Phrase{"edict %s already has %d steering texts, which is the limit; amend it instead", "旨意 %s 已有 %d 条指示，达到上限；请改为修订旨意"}}
	SteeringTooLate = Code{"steering_too_late", Rejected, Phrase{"the work of edict %[1]s has ended, so the text was not recorded; issue a follow-up: starter issue --after %[1]s TEXT", "旨意 %[1]s 已办理结束，指示未被记录；请续办：starter issue --after %[1]s TEXT"}}
)

var dashboardSteering = map[string]Phrase{
	"steer":      {"Steer", "追加指示"},
	"steer.hint": {"Running steps and the inspector read this at their next turn. It causes no redraft and grants nothing.", "运行中的步骤与验收官员会在下一轮读到。不会重新起草，也不授予任何权限。"},
	"steer.send": {"Send", "发送"},
	"steer.done": {"Recorded", "已记录"},
}
