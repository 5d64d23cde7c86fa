package i18n

// Answers from an edict's files, and the changes of a follow-up.
var (
	LookupReferenceLabel = Phrase{"Checked source", "已核实的出处"}
	LookupReference      = Phrase{"%s: edict %s, %s: “%s”", "%s：旨意 %s，%s：“%s”"}
	LookupUnsupported    = Phrase{"No passage in the files was confirmed for this answer.", "此答复没有经核实的文件出处。"}
	RevisionTitle        = Phrase{"Changes since edict %s", "相对旨意 %s 的改动"}
)
