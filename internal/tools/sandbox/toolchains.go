package sandbox

// systemPaths is what any program needs. Of /etc it lists only paths that are known to hold no secret.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu",
	"/etc/alternatives", "/etc/ld.so.*", "/etc/ld-musl-*", "/etc/localtime", "/etc/os-release", "/etc/debian_version",
	"/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/fonts", "/etc/terminfo",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates", "/etc/crypto-policies",
	"/etc/pki/ca-trust", "/etc/pki/java", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
	"/etc/java*", "/etc/maven/m2.conf", "/etc/maven/logging", "/etc/python3*", "/etc/perl", "/etc/php", "/etc/R",
	"/etc/texmf", "/var/lib/texmf", "/etc/ImageMagick-*", "/etc/libreoffice", "/etc/matplotlibrc",
}

// privateSystemPaths are the system subdirectories that hold users' own work and settings.
var privateSystemPaths = []string{"/usr/src", "/usr/local/src", "/usr/local/etc", "/usr/local/var", "/usr/etc/npmrc"}

// Directories that are too broad to expose entirely, although a subdirectory may be exposed.
var (
	broadPaths     = []string{"/etc", "/var", "/run", "/tmp", "/proc", "/sys", "/dev", "/home", "/root", "/mnt"}
	broadHomePaths = []string{".", ".local", ".local/share", ".local/state", ".config", ".cache", ".cargo", ".ssh", "Library"}
)

// credentialPatterns match where package managers store tokens, relative to a toolchain's directory.
var credentialPatterns = []string{
	".env", ".git", ".netrc", ".npmrc", ".pypirc", ".condarc", ".mambarc", "condarc", "condarc.d", "credentials", "credentials.toml",
	"pip.conf", "uv.toml", "etc/npmrc", "etc/gitconfig", "lib/node_modules/npm/npmrc", "cache/vcs",
	"conda-meta/state", "conda-meta/history", "pkgs", "etc/conda/activate.d", "envs/*/.condarc", "envs/*/pip.conf",
	"envs/*/conda-meta/state", "envs/*/conda-meta/history", "envs/*/etc/conda/activate.d",
	"versions/*/pip.conf", "versions/*/envs/*/pip.conf", "versions/*/.condarc", "versions/node/*/etc/npmrc",
}

// registryConfigFiles are the files, at the top of a mounted dependency directory, that can hold a registry's token.
var registryConfigFiles = []string{".netrc", ".npmrc", ".pypirc", "pip.conf", "uv.toml"}

// listMountedCredentials returns the real paths of the registryConfigFiles in mounts.
func listMountedCredentials(mounts []Mount) (paths []string) {
	for _, mount := range mounts {
		for _, path := range glob(mount.Host, registryConfigFiles) {
			paths = append(paths, resolvePath(path))
		}
	}
	return paths
}

// versionManager is a directory of toolchains, located by the variable envVar or else at homePath in the home directory.
type versionManager struct{ envVar, homePath string }

var versionManagers = []versionManager{
	{"PYENV_ROOT", ".pyenv"},
	{"RBENV_ROOT", ".rbenv"},
	{"NVM_DIR", ".nvm"},
	{"VOLTA_HOME", ".volta"},
	{"ASDF_DATA_DIR", ".asdf"},
	{"MISE_DATA_DIR", ".local/share/mise"},
	{"RUSTUP_HOME", ".rustup"},
	{"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"},
	{"GOROOT", ""},
	{"JAVA_HOME", ""},
	{"CONDA_PREFIX", ""},
}

// versionBinPatterns match the bin directory of each installed version, relative to a manager's directory.
var versionBinPatterns = []string{"versions/*/bin", "versions/node/*/bin", "toolchains/*/bin", "installs/*/*/bin"}

// versionVariables are the host's environment variables that select a toolchain version.
var versionVariables = []string{"PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "GOTOOLCHAIN"}

// installationMarkers identify a directory that contains only an installation: Go, conda or a JDK.
var installationMarkers = []string{"pkg/tool", "conda-meta", "lib/jvm.cfg"}

// binSiblingPaths are what programs need next to a bin directory on PATH whose parent has no installationMarkers.
var binSiblingPaths = []string{
	"lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "boot", "conf/logging",
	"Cellar", "opt", "Frameworks", "etc/openssl@3", "etc/ca-certificates",
}
