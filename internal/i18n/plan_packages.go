package i18n

// The packages of a plan, in the log and the documents.
var (
	PackagesInstalling  = Phrase{"installing packages (%s)", "正在安装依赖包（%s）"}
	ManifestsInstalling = Phrase{"preparing the repository's dependencies", "正在准备仓库的依赖"}
	PackagesInstalled   = Phrase{"packages installed (%s)", "依赖包已安装（%s）"}
	PackagesVetoed      = Phrase{"the review refused these packages: %s", "门下省封驳了这些依赖包：%s"}
	PackagesBlocked     = Phrase{"%s\nResume to try again, or amend the edict to use other packages.", "%s\n可 resume 重试，或修订旨意以改用其他依赖包。"}
	PackagesRedraft     = Phrase{"the plan goes back to drafting, because its packages cannot be installed: %s", "方案的依赖包无法安装，发回重拟：%s"}
	DocPackages         = Phrase{"Packages", "依赖包"}
)
