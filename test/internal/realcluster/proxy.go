package realcluster

import (
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// Proxy is a TCP proxy in front of the API server, for breaking connections.
type Proxy struct {
	// Access goes through the proxy.
	Access

	server string
	wg     sync.WaitGroup

	mu      sync.Mutex
	down    bool
	clients map[net.Conn]struct{}
}

// Proxy starts a proxy for a user, such as c.Access. It stops when the test ends.
func (c *Cluster) Proxy(t testing.TB, user Access) *Proxy {
	t.Helper()
	server, err := url.Parse(c.Config.Host)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	require.NoError(t, err)

	p := &Proxy{server: server.Host, clients: map[net.Conn]struct{}{}}
	p.wg.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.wg.Go(func() { p.relay(client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.SetDown(true)
		p.wg.Wait()
	})

	config := rest.CopyConfig(user.Config)
	config.Host = "https://" + listener.Addr().String()
	p.Access, err = c.newAccess(user.Username, config)
	require.NoError(t, err)
	return p
}

// Cut closes every open connection, and returns how many there were. A request
// in flight may still take effect. New connections are served.
func (p *Proxy) Cut() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := len(p.clients)
	for client := range p.clients {
		_ = client.Close()
	}
	clear(p.clients)
	return n
}

// SetDown starts or ends an outage, in which every connection is closed at once.
func (p *Proxy) SetDown(down bool) {
	p.mu.Lock()
	p.down = down
	p.mu.Unlock()
	if down {
		p.Cut()
	}
}

func (p *Proxy) admit(client net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.down {
		p.clients[client] = struct{}{}
	}
	return !p.down
}

func (p *Proxy) release(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.clients, client)
	_ = client.Close()
}

func (p *Proxy) relay(client net.Conn) {
	defer p.release(client)
	if !p.admit(client) {
		return
	}
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	p.wg.Go(func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	})
	_, _ = io.Copy(client, server)
}
