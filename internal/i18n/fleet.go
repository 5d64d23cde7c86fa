package i18n

// Fleets, and disk or database failures.
var (
	StoreUnavailable = Code{"store_unavailable", StorageFailure, Phrase{"the store is temporarily unavailable: %s", "存储暂时不可用：%s"}}
	DiskFull         = Code{"disk_full", StorageFailure, Phrase{"the disk that holds %s is full; free some space, and the work resumes where it stopped", "%s 所在的磁盘已满；腾出空间后，各项事务会从中断处继续"}}
	BadDatabaseURL   = Code{"bad_database_url", Rejected, Phrase{"SANSHENG_DATABASE_URL cannot be read; write it as postgres://user:password@host:5432/database, with any special characters percent-encoded", "无法解析 SANSHENG_DATABASE_URL；请写成 postgres://user:password@host:5432/database，特殊字符须作百分号编码"}}
	BadSlots         = Code{"bad_slots", Rejected, Phrase{"SANSHENG_SLOTS is %q; give a whole number from 1 to %d", "SANSHENG_SLOTS 的值为 %q；请填 1 到 %d 的整数"}}
	NoNamespace      = Code{"no_namespace", Rejected, Phrase{"Temporal has no namespace %q, and it could not be created (%s); create it, or name another in TEMPORAL_NAMESPACE", "Temporal 中没有命名空间 %q，且未能创建（%s）；请先创建，或用 TEMPORAL_NAMESPACE 另选一个"}}

	HomeFileReplaced      = Code{"home_replaced", Rejected, Phrase{"%s differed from the fleet's, which has replaced it; yours is now %s", "%s 与集群中的版本不同，已换成集群的版本；你的那份现存于 %s"}}
	HomeFileNotSynced     = Code{"home_file_not_synced", Rejected, Phrase{"%s is not shared with the fleet: %s", "%s 未与集群同步：%s"}}
	HomeFileNotRegular    = Code{"home_link", Rejected, Phrase{"it is a link or a special file; replace it with a copy", "它是链接或特殊文件；请改放一份副本"}}
	HomeFileTooLarge      = Code{"home_too_large", Rejected, Phrase{"it is larger than %d MiB", "它超过了 %d MiB"}}
	HomeSyncLimitExceeded = Code{"home_sync_limit_exceeded", Rejected, Phrase{"the directories that a fleet shares are limited to %d files and %d MiB; remove some from %s", "集群同步的目录最多容纳 %d 个文件、%d MiB；请从 %s 中移走一些"}}
)
