package gateway

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// SecretVariable is where the operator puts the secret.
const SecretVariable = "MAGI_WEBHOOK_SECRET" //nolint:gosec // only its name

const (
	// attemptTimeout is the least that the Standard Webhooks specification advises.
	attemptTimeout = 15 * time.Second
	// minSecretBytes is the least that it allows.
	minSecretBytes = 24
	maxURLBytes    = 2 << 10
)

// A Secret signs callbacks, as the Standard Webhooks specification says.
type Secret struct{ key []byte }

// ParseSecret reads a secret in the specification's form. Its libraries also take one without the prefix.
func ParseSecret(text string) (*Secret, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "whsec_"))
	if err != nil || len(key) == 0 {
		return nil, errors.New(`it must be whsec_ and a key in base64, such as "whsec_$(openssl rand -base64 32)"`)
	}
	return &Secret{key}, nil
}

func (s *Secret) sign(id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// name tells this secret from others, and gives away nothing that a signature does not.
func (s *Secret) name() string { return digest(s.sign("", "", nil)) }

func checkCallbackURL(address string) error {
	if len(address) > maxURLBytes {
		return invalid(`"callback_url" is over %d bytes: use a shorter one`, maxURLBytes)
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsRune(address, ' ') {
		return invalid(`"callback_url" must be a whole http or https URL with no spaces, such as https://example.com/hook`)
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return invalid(`the port in "callback_url" must be from 1 to 65535`)
	}
	return nil
}

// An attempt is one try at a delivery.
type attempt struct {
	at      time.Time
	status  int    // 0 if there was no answer
	problem string // empty after a success
	// retryAfter is how long the receiver asked to be left alone.
	retryAfter time.Duration
}

// callbackTransport is used without a client, so no redirect is followed. It keeps no connection,
// which a receiver could close just as the next attempt begins.
var callbackTransport = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}

// post sends body to a callback's receiver, once.
func (s *Secret) post(ctx context.Context, c callback, body []byte) attempt {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	tried := attempt{at: time.Now()}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, bytes.NewReader(body))
	if err != nil {
		tried.problem = "the URL cannot be used"
		return tried
	}
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	timestamp := strconv.FormatInt(tried.at.Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "magi")
	request.Header.Set("Webhook-Id", c.WebhookID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", s.sign(c.WebhookID, timestamp, body))
	request.Header.Set(streamHeader, c.streamID)

	response, err := callbackTransport.RoundTrip(request)
	if err != nil {
		tried.problem = describeFailure(err)
		return tried
	}
	_ = response.Body.Close() // unread: the status is the whole answer
	tried.status, tried.retryAfter = response.StatusCode, retryAfter(response.Header.Get("Retry-After"))
	switch tried.status / 100 {
	case 2:
	case 3:
		tried.problem = fmt.Sprintf("the receiver answered %d, and redirects are not followed", tried.status)
	default:
		tried.problem = fmt.Sprintf("the receiver answered %d", tried.status)
	}
	return tried
}

// describeFailure quotes nothing that the receiver sent. That may echo the result, and this is stored.
func describeFailure(err error) string {
	_, network := errors.AsType[*net.OpError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("the receiver did not answer within %v", attemptTimeout)
	case network || certificate || plain:
		return err.Error()
	}
	return "the receiver hung up, or did not answer in HTTP"
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}
