package config

// Packages configures the installation of dependencies.
type Packages struct {
	// Install is true if it is nil.
	Install *bool `yaml:"install"`
	// CacheMiB limits the cache. Zero selects the installer's default.
	CacheMiB int64 `yaml:"cache_mib"`
}

// IsEnabled reports whether the court may install packages.
func (p Packages) IsEnabled() bool { return p.Install == nil || *p.Install }
