package app

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"os"
	"time"

	"sansheng/internal/app/temporalserver"
	"sansheng/internal/config"
	"sansheng/internal/i18n"
)

const (
	addressFile = "court.json"
	temporalDir = "temporal"
	// hostStartTimeout is how long a command waits for a starting host to publish its address.
	hostStartTimeout = 30 * time.Second
)

// Address is written to the home by the host so that other processes can connect to it.
type Address struct {
	// TemporalMode is embedded or external. TemporalHostPort is the embedded server's address.
	TemporalMode     string `json:"mode"`
	TemporalHostPort string `json:"temporal,omitempty"`
	// URL is empty while the host is starting.
	URL string `json:"url,omitempty"`
	// Closed is true if the host shut down cleanly.
	Closed bool `json:"closed,omitempty"`
}

// port returns the embedded server's port. The next host reuses it, so the output of `starter env` stays valid.
func (a Address) port() int {
	address, _ := netip.ParseAddrPort(a.TemporalHostPort)
	return int(address.Port())
}

func readAddress(home config.Home) (address Address, err error) {
	data, err := os.ReadFile(home.DataPath(addressFile))
	if err == nil {
		err = json.Unmarshal(data, &address)
	}
	return address, err
}

func writeAddress(home config.Home, address Address) error {
	data, err := json.Marshal(address)
	if err != nil {
		return err
	}
	return config.WriteText(home.DataPath(addressFile), data)
}

func markClosed(home config.Home) error {
	address, err := readAddress(home)
	address.URL, address.Closed = "", true
	return errors.Join(err, writeAddress(home, address))
}

// checkTemporalMode returns an error if the running host uses a different Temporal mode than settings.
func checkTemporalMode(settings *config.Settings) error {
	if address, err := readAddress(settings.Home); err == nil && !address.Closed && address.TemporalMode != settings.Temporal {
		return i18n.TemporalMismatch.Invalid(address.TemporalMode, settings.Temporal)
	}
	return nil
}

// findAddress returns the address of the court running on home. It waits for a host that is still starting.
func findAddress(ctx context.Context, home config.Home) (Address, error) {
	for deadline := time.Now().Add(hostStartTimeout); isLocked(home.DataPath(hostLockFile)) && time.Now().Before(deadline); time.Sleep(lockPollInterval) {
		if address, err := readAddress(home); ctx.Err() != nil || err == nil && address.URL != "" {
			return address, ctx.Err()
		}
	}
	return Address{}, i18n.NoCourtOpen.Err()
}

// GetClientEnv returns the environment variables that scripts and the Temporal CLI need to connect to the running court.
func GetClientEnv(ctx context.Context, settings *config.Settings) (map[string]string, error) {
	address, err := findAddress(ctx, settings.Home)
	if err != nil {
		return nil, err
	}
	env := map[string]string{"SANSHENG_URL": address.URL, "TEMPORAL_ADDRESS": address.TemporalHostPort, "TEMPORAL_NAMESPACE": temporalserver.Namespace}
	if env["SANSHENG_TOKEN"], err = loadToken(settings); err != nil {
		return nil, err
	}
	if address.TemporalMode == config.External {
		options, err := loadExternalOptions()
		env["TEMPORAL_ADDRESS"], env["TEMPORAL_NAMESPACE"] = options.HostPort, options.Namespace
		return env, err
	}
	credentials, err := temporalserver.LoadCredentials(settings.Home.DataPath(temporalDir))
	maps.Copy(env, credentials.Env())
	return env, err
}
