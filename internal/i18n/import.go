package i18n

// Importing from cft0808/edict.
var (
	HelpImport      = Phrase{"Import data from another program", "从其他程序迁入"}
	HelpImportEdict = Phrase{"Import the task history, skills and personas of a cft0808/edict installation", "导入 cft0808/edict 的任务历史、技能与人设"}

	ImportedAs     = Phrase{"imported from cft0808/edict, where its state was %s", "自 cft0808/edict 导入，原状态为 %s"}
	ImportTotals   = Phrase{"Imported: edicts %d, skills %d, personas %d. Already present: %d. Skipped: %d.", "已导入：旨意 %d，技能 %d，人设 %d。此前已有：%d。跳过：%d。"}
	ImportSkipLine = Phrase{"Skipped %s: %s", "跳过 %s：%s"}
	ImportPersonas = Phrase{"These personas are inactive. To adopt one, remove its instructions to run the old board's scripts, and rename it SOUL.md:", "下列人设尚未启用。如要采用，请删去其中调用旧看板脚本的指令，再改名为 SOUL.md："}

	ImportUnreadable   = Code{"import_unreadable", Rejected, Phrase{"the installation cannot be read: %v", "无法读取该安装目录：%v"}}
	ImportFoundNothing = Code{"import_found_nothing", Rejected, Phrase{"%s has no data/tasks_source.json, agents/*/SOUL.md or skills; give the directory of a cft0808/edict installation", "%s 中没有 data/tasks_source.json、agents/*/SOUL.md 或技能；请指定 cft0808/edict 的安装目录"}}
	ImportTooBig       = Code{"import_too_big", Rejected, Phrase{"%s is larger than the limit of %d MiB", "%s 超过 %d MiB 的上限"}}
	ImportBadJSON      = Code{"import_bad_json", Rejected, Phrase{"line %d is not valid JSON: %v", "第 %d 行不是有效的 JSON：%v"}}
	ImportNotAList     = Code{"import_not_a_list", Rejected, Phrase{"it should be a JSON array of tasks", "内容应为任务的 JSON 数组"}}
	ImportBadField     = Code{"import_bad_field", Rejected, Phrase{"%s cannot be a JSON %s", "%s 不能是 JSON %s"}}
	ImportAbsent       = Code{"import_absent", Rejected, Phrase{"it is not on this machine", "本机上不存在"}}
	ImportNotAnEdict   = Code{"import_not_an_edict", Rejected, Phrase{"it records an agent's conversation, not an edict", "这是会话记录，不是旨意"}}
	ImportRepeatedID   = Code{"import_repeated_id", Rejected, Phrase{"an earlier task in the file has the same id", "文件中已有同编号的任务"}}
	ImportIDTaken      = Code{"import_id_taken", Rejected, Phrase{"another edict here has that id", "此处已有另一道同编号的旨意"}}
	ImportStateChanged = Code{"import_state_changed", Rejected, Phrase{"its state has changed since it was imported, and the earlier copy is kept", "导入后其状态有变，仍保留先前导入的记录"}}
	ImportDiffers      = Code{"import_differs", Rejected, Phrase{"this file exists and differs; remove it to import again", "此文件已存在且内容不同；删除后可重新导入"}}
	ImportNoOwner      = Code{"import_no_owner", Rejected, Phrase{"this court has no agent %s; adopt its persona, then import again", "本朝没有官员 %s；请先采用其人设，再重新导入"}}
)
