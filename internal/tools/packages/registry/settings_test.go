package registry

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

// createHome writes files to a new home directory, and returns the variables that select it.
func createHome(t *testing.T, files map[string]string) variables {
	home := t.TempDir()
	for name, content := range files {
		path := filepath.Join(home, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return variables{"HOME": home, "USERPROFILE": home, "GOENV": filepath.Join(home, "goenv")}
}

func TestSettingsSelectRegistriesAndCredentials(t *testing.T) {
	for name, test := range map[string]struct {
		ecosystem      edict.Ecosystem
		files          map[string]string
		env            variables
		identity       string
		authorizations map[string]string
	}{
		"pip files": {
			ecosystem: edict.Pip,
			files: map[string]string{
				".pip/pip.conf":        "[install]\nindex_url = https://a.test/simple\n",
				".config/pip/pip.conf": "[global]\nindex-url = https://unused.test\nextra-index-url =\n  https://b.test\n  # https://x.test\n  https://c.test\n",
				".netrc":               "machine a.test\n login alice\n password " + password + "\nmachine x.test login x password y\nmachine",
			},
			identity:       "https://a.test/simple/ https://b.test/ https://c.test/",
			authorizations: map[string]string{"https://a.test:443/f": basicAuth, "http://a.test/f": "", "https://b.test/": "", "https://x.test/": ""},
		},
		"uv": {
			ecosystem: edict.Pip, env: variables{"PIP_CONFIG_FILE": os.DevNull, "UV_DEFAULT_INDEX": "mirror=https://a.test/feed@Release/simple"},
			identity: "https://a.test/feed@Release/simple/",
		},
		"npmrc": {
			ecosystem: edict.Npm, env: variables{"TOKEN": "first", "NPM_CONFIG_REGISTRY": "https://a.test/x/y"},
			files: map[string]string{".npmrc": "; comment\nregistry=https://unused.test\n//a.test/x/:_authToken=${TOKEN}${UNSET?}\n" +
				"//a.test/z/:_auth=\"c2Vjb25k\"\n@s:registry = https://b.test:8443\n//b.test:8443/:username=alice\n" +
				"//b.test:8443/:_password=" + base64.StdEncoding.EncodeToString([]byte(password)) + "\n//c.test/:_authToken=third\n"},
			identity: "https://a.test/x/y/ @s=https://b.test:8443/",
			authorizations: map[string]string{
				"https://a.test/x/y/p": "Bearer first", "https://a.test/z/p": "Basic c2Vjb25k", "https://b.test:8443/p": basicAuth,
				"https://b.test/p": "", "https://c.test/p": "",
			},
		},
		"go env": {
			ecosystem: edict.Go,
			files:     map[string]string{"goenv": "GOPROXY=a.test|https://b.test/go,direct\n", ".netrc": "machine b.test login alice password " + password},
			identity:  "https://a.test/ https://b.test/go/", authorizations: map[string]string{"https://b.test/go/x": basicAuth},
		},
		"cargo": {
			ecosystem: edict.Cargo,
			files: map[string]string{
				".cargo/config.toml": "source.crates-io.replace-with = 'm'\nsource.m.registry = 'sparse+https://a.test/i/'\n" +
					"registries.a.index = 'sparse+https://b.test/'\nregistries.b.index = 'sparse+https://a.test/i/'\n",
				".cargo/credentials.toml": "registries.a.token = 'other'\nregistries.b.token = 'expected'\n",
			},
			identity: "https://a.test/i/", authorizations: map[string]string{"https://a.test/i/x": "expected"},
		},
		"npm default":   {ecosystem: edict.Npm, identity: "https://registry.npmjs.org/"},
		"go default":    {ecosystem: edict.Go, identity: "https://proxy.golang.org/"},
		"cargo default": {ecosystem: edict.Cargo, identity: "https://index.crates.io/"},
	} {
		t.Run(name, func(t *testing.T) {
			env := createHome(t, test.files)
			maps.Copy(env, test.env)
			gateway := openGateway(t, test.ecosystem, env.get)
			assert.Equal(t, test.identity, gateway.Identity())
			for address, expected := range test.authorizations {
				assert.Equal(t, expected, findAuthorization(gateway.client.transport.credentials, resolveLink(&url.URL{}, address)), address)
			}
		})
	}
}

func TestSettingsErrorsNameTheSourceAndNoSecret(t *testing.T) {
	const replacement = "source.crates-io.replace-with = 'm'\n"
	for _, test := range []struct {
		ecosystem                        edict.Ecosystem
		file, variable, content, message string
	}{
		{edict.Pip, "", "PIP_INDEX_URL", "https://a:" + password + "/@a.test", "PIP_INDEX_URL is not an http"},
		{edict.Pip, "", "PIP_INDEX_URL", "https://a:1/" + password + "@a.test", "PIP_INDEX_URL is not an http"},
		{edict.Pip, "", "PIP_CERT", "missing.pem", "PIP_CERT is not the path"},
		{edict.Pip, "", "PIP_NO_INDEX", "1", "PIP_NO_INDEX disables"},
		{edict.Pip, ".pip/pip.conf", "", "[global]\n" + password, "pip.conf is not a valid INI"},
		{edict.Npm, "", "HTTPS_PROXY", "ftp://a:" + password + "@a.test", "HTTPS_PROXY is not"},
		{edict.Npm, ".npmrc", "", "registry=" + password, "registry in "},
		{edict.Go, "", "GOPROXY", "direct", "GOPROXY lists no module proxy"},
		{edict.Cargo, ".cargo/credentials.toml", "", "token = " + password, "on line 1"},
		{edict.Cargo, ".cargo/config.toml", "", replacement + "source.m.registry = 'https://" + password + "@a.test'", "is a git index"},
		{edict.Cargo, ".cargo/config.toml", "", replacement + "source.m.replace-with = 'crates-io'", "has a cycle"},
		{edict.Cargo, ".cargo/config.toml", "", replacement + "source.m.directory = 'vendor'", "is not a registry"},
	} {
		env := variables{test.variable: test.content}
		if test.file != "" {
			env = createHome(t, map[string]string{test.file: test.content})
		}
		_, err := NewGateway(test.ecosystem, env.get)
		require.ErrorContains(t, err, test.message)
		assert.NotContains(t, err.Error(), password)
	}
}

func TestProxySettings(t *testing.T) {
	const address = "http://registry.test/a"
	for _, name := range []string{"HTTP_PROXY", "all_proxy", "npm_config_https_proxy"} {
		proxy := startUpstream(t, map[string]string{address: "{}"})
		env := variables{name: addUserinfo(proxy.URL), "npm_config_registry": "http://registry.test", "NO_PROXY": "direct.test"}
		gateway := openGateway(t, edict.Npm, env.get)
		assert.Equal(t, http.StatusOK, getPath(gateway, "/npm/a").Code, name)
		assert.Equal(t, basicAuth, proxy.getHeader(address).Get("Proxy-Authorization"))
		selected, err := gateway.client.transport.verified.Proxy(httptest.NewRequest(http.MethodGet, "http://direct.test/", nil))
		require.NoError(t, err)
		assert.Nil(t, selected)
	}
}

func TestCertificateSettings(t *testing.T) {
	plain := startUpstream(t, nil)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/downgrade/" {
			http.Redirect(w, r, plain.URL, http.StatusFound)
		} else if r.URL.Path == "/mutual/" && len(r.TLS.PeerCertificates) == 0 {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write([]byte("{}"))
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "bundle.pem")
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, os.WriteFile(path, append(bundle, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	for _, test := range []struct {
		ecosystem edict.Ecosystem
		env       variables
		path      string
		status    int
	}{
		{edict.Pip, variables{"PIP_TRUSTED_HOST": "other.test"}, "/simple/a/", statusPermanentFailure},
		{edict.Pip, variables{"PIP_TRUSTED_HOST": "127.0.0.1"}, "/simple/a/", 200},
		{edict.Pip, variables{"REQUESTS_CA_BUNDLE": path}, "/simple/mutual/", 403},
		{edict.Pip, variables{"PIP_CERT": path, "PIP_CLIENT_CERT": path}, "/simple/mutual/", 200},
		{edict.Pip, variables{"PIP_CERT": filepath.Dir(path)}, "/simple/downgrade/", statusPermanentFailure},
		{edict.Npm, variables{"npm_config_cafile": path}, "/npm/a", 200},
		{edict.Npm, variables{"npm_config_strict_ssl": "false"}, "/npm/a", 200},
	} {
		maps.Copy(test.env, variables{"PIP_CONFIG_FILE": os.DevNull, "PIP_INDEX_URL": server.URL, "npm_config_registry": server.URL})
		assert.Equal(t, test.status, getPath(openGateway(t, test.ecosystem, test.env.get), test.path).Code, test.env)
	}
}
