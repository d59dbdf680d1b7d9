package guest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"
)

const shellSocket, monitorSocket = "shell.sock", "monitor.sock"

// lineConn is a connection on which a line is answered with lines.
type lineConn struct {
	net.Conn
	reader *bufio.Reader
}

func (g *Guest) dial(socket string) (*lineConn, error) {
	var conn net.Conn
	err := g.await("QEMU listens on "+socket, func(context.Context) bool {
		var err error
		conn, err = net.Dial("unix", g.path(socket))
		return err == nil
	})
	return &lineConn{Conn: conn, reader: bufio.NewReader(conn)}, err
}

// ask sends a request, and passes each line that follows to last until that returns true.
func (c *lineConn) ask(timeout time.Duration, request string, last func(line string) bool) error {
	if err := c.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(c, request); err != nil {
		return err
	}
	for {
		line, err := c.reader.ReadString('\n')
		if err != nil || last(line) {
			return err
		}
	}
}

// Run runs a shell command in the guest, as root, and returns its output. It waits
// for a guest that is booting. An exit status other than 0 is an error.
func (g *Guest) Run(command string) (string, error) { return g.runWithin(patience, command) }

func (g *Guest) runWithin(timeout time.Duration, command string) (string, error) {
	var output strings.Builder
	var status string
	marker := rand.String(16)
	err := g.shell.ask(timeout, fmt.Sprintf("(%s) </dev/null; echo %s$?", command, marker), func(line string) (found bool) {
		line, status, found = strings.Cut(line, marker)
		output.WriteString(line)
		return found
	})
	if status = strings.TrimSpace(status); err == nil && status != "0" {
		err = fmt.Errorf("exit status %s: %s", status, &output)
	}
	if err != nil {
		return "", fmt.Errorf("run %.60q in the guest: %w", command, err)
	}
	return output.String(), nil
}

// command runs a command of the QEMU Machine Protocol, and returns its result.
func (g *Guest) command(name string, arguments map[string]string) (json.RawMessage, error) {
	request, err := json.Marshal(struct {
		Execute   string            `json:"execute"`
		Arguments map[string]string `json:"arguments,omitempty"`
	}{name, arguments})
	if err != nil {
		return nil, err
	}
	var reply struct{ Return, Error json.RawMessage }
	err = g.monitor.ask(patience, string(request), func(line string) bool {
		// Any other line is the greeting or an event.
		return json.Unmarshal([]byte(line), &reply) == nil && (reply.Return != nil || reply.Error != nil)
	})
	if err != nil {
		return nil, fmt.Errorf("QEMU command %s: %w", name, err)
	}
	if reply.Error != nil {
		return nil, fmt.Errorf("QEMU command %s: %s", name, reply.Error)
	}
	return reply.Return, nil
}

// ForwardedPorts returns the addresses of this machine that QEMU forwards into the guest.
func (g *Guest) ForwardedPorts() ([]string, error) {
	result, err := g.command("human-monitor-command", map[string]string{"command-line": "info usernet"})
	if err != nil {
		return nil, err
	}
	var table string
	if err := json.Unmarshal(result, &table); err != nil {
		return nil, err
	}
	var addresses []string
	for row := range strings.Lines(table) {
		if fields := strings.Fields(row); len(fields) > 3 && strings.HasSuffix(fields[0], "[HOST_FORWARD]") {
			addresses = append(addresses, net.JoinHostPort(fields[2], fields[3]))
		}
	}
	return addresses, nil
}
