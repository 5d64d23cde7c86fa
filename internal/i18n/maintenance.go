package i18n

// Backups, upgrades and permanent deletion.
var (
	HelpBackup  = Phrase{"Write the whole court to one file, even while it is running", "将整个朝廷备份为一个文件，办事期间也可进行"}
	HelpRestore = Phrase{"Restore a backup into the home, and keep the previous contents in another directory", "从备份恢复，原有内容另存一旁"}
	HelpDelete  = Phrase{"Permanently delete edicts that have ended, and free their space", "永久删除已结束的旨意，并释放其空间"}

	BackedUp               = Phrase{"Wrote %s (%.1f MiB). Edicts: %d, of which unfinished: %d.", "已写入 %s（%.1f MiB）。旨意 %d 道，其中未结 %d 道。"}
	BackupOmitted          = Phrase{"Not in the backup, so copy or link these again after a restore: %s", "以下内容不在备份中，恢复后请重新复制或链接：%s"}
	Restored               = Phrase{"Restored the court as it was at %s. Edicts: %d, of which unfinished: %d.", "已恢复到 %s 时的朝廷。旨意 %d 道，其中未结 %d 道。"}
	RestorePreviousMoved   = Phrase{"The previous contents of the home are in %s.", "原有内容已移至 %s。"}
	RestoreResumableEdicts = Phrase{"These were in progress, and resume when the court next opens: %s", "以下旨意当时正在办理，下次开朝时继续：%s"}
	Deleted                = Phrase{"Deleted %s, and freed %.1f MiB of files.", "已删除 %s，释放文件 %.1f MiB。"}
	SweepDeferred          = Phrase{"Files that were stored again in the last hour, and so remain until a later garbage collection: %d.", "有 %d 个文件在一小时内被再次存入，留待之后清理。"}

	DeleteNotTerminal     = Code{"delete_not_terminal", Rejected, Phrase{"edict %s is %s; cancel it before you delete it", "旨意 %s 当前为%s；请先取消，再删除"}}
	HistoryDeleteFailed   = Code{"history_delete_failed", Rejected, Phrase{"Temporal did not delete the history of %s (%v), so the edict has been kept; try again", "Temporal 未能删除 %s 的历史（%v），旨意仍然保留；请重试"}}
	UpgradeInUse          = Code{"upgrade_in_use", Rejected, Phrase{"an older version of the program has this home open; stop it, so that this one can upgrade the store", "旧版本程序正在使用此目录；请先停止它，本程序才能升级存储"}}
	RestoreInUse          = Code{"restore_in_use", Rejected, Phrase{"the court is open on this home; stop the worker and any other starter, or restore to another SANSHENG_HOME", "此目录下的朝廷尚未关闭；请先停止 worker 和其他 starter，或恢复到另一个 SANSHENG_HOME"}}
	BackupOfPostgres      = Code{"backup_of_postgres", Rejected, Phrase{"the store is in PostgreSQL; back it up with pg_dump, as docs/guides/operations.md describes", "存储位于 PostgreSQL；请按 docs/guides/operations.md 所述用 pg_dump 备份"}}
	RestoreToFleet        = Code{"restore_to_fleet", Rejected, Phrase{"a backup is restored only with the embedded Temporal and no SANSHENG_DATABASE_URL; for a fleet, see docs/guides/operations.md", "备份只能在使用内置 Temporal 且未设 SANSHENG_DATABASE_URL 时恢复；集群请见 docs/guides/operations.md"}}
	BackupPathExists      = Code{"backup_path_exists", Rejected, Phrase{"%s exists and is not a backup; choose another name", "%s 已存在且不是备份文件；请另选文件名"}}
	BackupFailed          = Code{"backup_failed", Rejected, Phrase{"cannot write the backup %s: %v", "无法写入备份 %s：%v"}}
	BackupUnusable        = Code{"backup_unusable", Rejected, Phrase{"cannot restore %s, so the home is unchanged: %v", "无法恢复 %s，目录未作改动：%v"}}
	NotABackup            = Code{"not_a_backup", Rejected, Phrase{"it was not made by starter backup", "该文件不是 starter backup 生成的"}}
	BackupDamaged         = Code{"backup_damaged", Rejected, Phrase{"it is corrupt or truncated (%v)", "文件已损坏或不完整（%v）"}}
	BackupUnexpectedEntry = Code{"backup_unexpected_entry", Rejected, Phrase{"it contains the unexpected entry %q", "其中含有不属于备份的 %q"}}
	BackupTooNew          = Code{"backup_too_new", Rejected, Phrase{"it was made by a later version, %s; upgrade the program", "该备份由更新的版本 %s 生成；请升级程序"}}
	RestoreInterrupted    = Code{"restore_interrupted", Rejected, Phrase{"the restore was interrupted (%v); run it again. The previous contents are in the home or in %s", "恢复中途停止（%v）；请再运行一次。原有内容仍在原处或在 %s"}}
)

// TemporalDatabasesReplaced is the notice after an upgrade has changed the schema of the embedded server.
var TemporalDatabasesReplaced = Code{"temporal_databases_replaced", Rejected, Phrase{
	"this version uses a different Temporal schema, so Temporal starts with new databases. Unfinished edicts and schedules continue from the store. The previous databases are in %s, which you may delete",
	"此版本的 Temporal 表结构已变，因此改用新的数据库。未结的旨意和定时任务将依据存储的记录继续。原数据库已移至 %s，可以删除",
}}
