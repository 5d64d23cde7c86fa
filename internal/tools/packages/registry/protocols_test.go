package registry

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sansheng/internal/edict"
)

func TestPipRewritesLinks(t *testing.T) {
	registry := startUpstream(t, map[string]string{
		"/simple/a/": "-> /web/simple/a/",
		"/web/simple/a/": `<a href="../">up</a><a href="file:///a-0.whl">a</a><img src="/x">` +
			`<A HREF="../../packages/a-1%2Bcpu.whl?k=1&amp;j=2#sha256=ab" data-requires-python="&gt;=3" data-yanked rel="x">a</A>` +
			`<base href="/other/"><a href="a-2.tar.gz">a</a>`,
		"/web/packages/a-1%2Bcpu.whl?k=1&j=2": "wheel", "/web/packages/a-1%2Bcpu.whl.metadata?k=1&j=2": "metadata", "/other/a-2.tar.gz": "sdist",
	})
	gateway := openPipGateway(t, registry.URL+"/simple")
	assert.Equal(t, `<!DOCTYPE html>
<html><body>
<a data-requires-python="&gt;=3" data-yanked="" href="/files/0/a/a-1+cpu.whl#sha256=ab">a-1+cpu.whl</a>
<a href="/files/0/a/a-2.tar.gz">a-2.tar.gz</a>
</body></html>
`, getPath(gateway, "/simple/a/").Body.String())
	for name, expected := range map[string]string{"a-1%2Bcpu.whl": "wheel", "a-1+cpu.whl.metadata": "metadata", "a-2.tar.gz": "sdist"} {
		assert.Equal(t, expected, getPath(gateway, "/files/0/a/"+name).Body.String())
	}
}

func TestPipProjectInOneIndexIsNoFailure(t *testing.T) {
	registry := startUpstream(t, map[string]string{"/second/a/": ""})
	gateway := openGateway(t, edict.Pip, variables{
		"PIP_CONFIG_FILE": os.DevNull, "PIP_INDEX_URL": registry.URL, "PIP_EXTRA_INDEX_URL": registry.URL + "/second " + registry.URL + "/third",
	}.get)
	assert.Equal(t, []string{"/simple/", "/extra/1/simple/", "/extra/2/simple/"}, gateway.ListIndexPaths())
	var statuses []int
	for _, path := range gateway.ListIndexPaths() {
		statuses = append(statuses, getPath(gateway, path+"a/").Code)
	}
	assert.Equal(t, []int{404, 200, 404}, statuses)
	assert.Empty(t, gateway.ListFailures())
}

func TestNpmRewritesOnlyTarballs(t *testing.T) {
	registry := startUpstream(t, map[string]string{
		"/@s%2fa": `{"readme":"` + password + `","versions":{"../x":{"dist":{}},"2.0.0":null,` +
			`"1.0.0":{"homepage":"http://x.test/","dist":{"shasum":"ab","tarball":"http://HOST/download/1?key=2"}}}}`,
		"/download/1?key=2": "tarball", "/html": "<html>",
	})
	gateway := openGateway(t, edict.Npm, variables{"npm_config_registry": addUserinfo(registry.URL), "npm_config_@t:registry": registry.URL}.get)
	assert.Equal(t, "tarball", getPath(gateway, "/npm/@s/a/-/a-1.0.0.tgz").Body.String())
	assert.Empty(t, gateway.ListFailures())
	assert.JSONEq(t, `{"readme":"REDACTED","versions":{"1.0.0":{"homepage":"http://x.test/",`+
		`"dist":{"shasum":"ab","tarball":"/npm/@s/a/-/a-1.0.0.tgz"}}}}`, getPath(gateway, "/npm/@s%2fa").Body.String())
	assert.Contains(t, getPath(gateway, "/npm/html").Body.String(), errInvalidPackument.Error())
	assert.Contains(t, getPath(gateway, "/npm/@t%2fa").Body.String(), "npm_config_@t:registry is not supported")
}

func TestGoProxyFallback(t *testing.T) {
	urls := strings.NewReplacer(
		"missing", startUpstream(t, nil).URL,
		"broken", startServer(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }).URL,
		"working", startUpstream(t, map[string]string{"/example.com/a/@latest": "{}"}).URL,
	)
	for list, expected := range map[string]int{
		"missing,working": 200, "broken,working": 500, "broken|working": 200, "broken|missing": 500, "missing,direct,working": 404,
	} {
		gateway := openGateway(t, edict.Go, variables{"GOPROXY": urls.Replace(list)}.get)
		assert.Equal(t, expected, getPath(gateway, "/go/example.com/a/@latest").Code, list)
	}
}

func TestGoPrivateModuleIsNotSentToProxy(t *testing.T) {
	proxy := startUpstream(t, map[string]string{"/corp.test/a/@v/list": "v1.0.0"})
	env := variables{"GOPROXY": proxy.URL, "GOPRIVATE": "corp.test"}
	gateway := openGateway(t, edict.Go, env.get)
	assert.Contains(t, getPath(gateway, "/go/corp.test/a/@v/list").Body.String(), "matches GOPRIVATE")
	assert.Nil(t, proxy.getHeader("/corp.test/a/@v/list"))
	assert.Equal(t, []string{"GOSUMDB=sum.golang.org", "GONOSUMDB=corp.test", "GOPRIVATE=", "GONOPROXY=none"}, gateway.ListEnv())
	env["GONOPROXY"] = "none"
	assert.Equal(t, "v1.0.0", getPath(openGateway(t, edict.Go, env.get), "/go/corp.test/a/@v/list").Body.String())
}

func TestGoChecksumDatabase(t *testing.T) {
	const tile = "tile/8/0/x001/234.p/5"
	server := startUpstream(t, map[string]string{"/sumdb/sum.test/supported": "", "/sumdb/sum.test/" + tile: "proxy", "/db/" + tile: "explicit"})
	for sumDB, expected := range map[string]string{"sum.test+1+key": "proxy", "sum.test+1+key " + addUserinfo(server.URL) + "/db": "explicit"} {
		gateway := openGateway(t, edict.Go, variables{"GOPROXY": server.URL, "GOSUMDB": sumDB}.get)
		assert.Contains(t, gateway.ListEnv(), "GOSUMDB=sum.test+1+key")
		assert.Equal(t, http.StatusOK, getPath(gateway, "/go/sumdb/sum.test/supported").Code)
		assert.Equal(t, expected, getPath(gateway, "/go/sumdb/sum.test/"+tile).Body.String())
		for _, path := range []string{"other.test/latest", "sum.test/lookup/../../a@v1", "sum.test/admin"} {
			assert.Contains(t, getPath(gateway, "/go/sumdb/"+path).Body.String(), errInvalidPath.Error())
		}
	}
}

func TestCargoDownloadTemplate(t *testing.T) {
	registry := startUpstream(t, map[string]string{
		"/config.json": `{"dl":"http://HOST/{prefix}/{lowerprefix}/{crate}-{version}?h={sha256-checksum}"}`,
		"/De/mo/de/mo/Demo-1.0.0?h=" + strings.Repeat("a", 64): "crate",
	})
	env := createHome(t, map[string]string{".cargo/config.toml": "source.crates-io.replace-with = 'my-mirror'"})
	env["CARGO_REGISTRIES_MY_MIRROR_INDEX"] = "sparse+" + registry.URL
	assert.Equal(t, "crate", getPath(openGateway(t, edict.Cargo, env.get), crateDownload).Body.String())
}
