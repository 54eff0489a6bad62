package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var hostsToBind = []string{loopback}

// ownSockets tells the sockets of a process and its children from those of other programs.
type ownSockets struct {
	mu sync.Mutex
	// known spares the search while a port's socket stays open.
	known map[int32]openSocket
}

// openSocket is a link in /proc/PID/fd, and what it reads.
type openSocket struct{ link, name string }

func (s openSocket) isOpen() bool {
	name, err := os.Readlink(s.link)
	return err == nil && name == s.name
}

// listenerOn says who would answer on 127.0.0.1. session is the id of the first process.
func (s *ownSockets) listenerOn(port int32, session int, wasFree bool) listener {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known[port].isOpen() {
		return ownProcess
	}
	names, err := listeningSockets(port)
	switch {
	case err != nil && wasFree:
		return ownProcess
	case err == nil && len(names) == 0:
		return nobody
	}
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		if id, err := unix.Getsid(pid); err != nil || id != session {
			continue
		}
		links, _ := filepath.Glob("/proc/" + process.Name() + "/fd/*")
		for _, link := range links {
			if name, _ := os.Readlink(link); slices.Contains(names, name) {
				if s.known == nil {
					s.known = map[int32]openSocket{}
				}
				s.known[port] = openSocket{link, name}
				return ownProcess
			}
		}
	}
	return otherProgram
}

// listeningSockets names the sockets that listen on a port of 127.0.0.1, or else of every address.
func listeningSockets(port int32) ([]string, error) {
	ipv4, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		return nil, err
	}
	ipv6, _ := os.ReadFile("/proc/net/tcp6") // absent without IPv6
	const listening = "0A"
	var onLoopback, onAll []string
	suffix := fmt.Sprintf(":%04X", port)
	for line := range strings.Lines(string(ipv4) + string(ipv6)) {
		// The fields are a number, the local and remote address, the state, five more, and the inode.
		fields := strings.Fields(line)
		if len(fields) < 10 || fields[3] != listening || !strings.HasSuffix(fields[1], suffix) {
			continue
		}
		name := "socket:[" + fields[9] + "]"
		// The address is in hexadecimal, in the machine's byte order.
		switch address := strings.TrimSuffix(fields[1], suffix); {
		case strings.HasSuffix(address, "0100007F") || strings.HasSuffix(address, "7F000001"):
			onLoopback = append(onLoopback, name)
		case strings.Trim(address, "0") == "":
			onAll = append(onAll, name)
		}
	}
	if len(onLoopback) > 0 {
		return onLoopback, nil
	}
	return onAll, nil
}
