package providers

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"nullray/agent/model"
	"nullray/tests/scripted"
)

func TestAProxysRefusalIsNamedAndNotRetried(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusProxyAuthRequired) }))
	defer proxy.Close()
	k := newTalk(t, scripted.Chat, "NULLRAY_BASE_URL=https://models.invalid", "HTTPS_PROXY="+proxy.URL)
	_, err := k.try()
	failsWith(t, err, "your proxy (HTTPS_PROXY) answered 407")
	equal(t, k.told(model.DeltaRetry), "")
}
