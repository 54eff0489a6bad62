package nodes

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

var (
	shells     = []string{"sh", "bash", "ash", "dash"}
	shellFlags = lazyregexp.New(`^-[eux]*c[eux]*$`)
	// quotedText is text in which the shell expands nothing.
	quotedText  = lazyregexp.New("'[^']*'|\"[^\"$`\\\\]*\"")
	sleepLength = lazyregexp.New(`^(\d+(?:\.\d+)?)([smhd]?)$`)
	sleepUnits  = map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
)

// readCommand returns what a command does, if it is made only of sleep, true,
// false, exit and echo, alone or in a shell script that joins them with ";",
// "&&" or new lines.
func readCommand(words []string) (b behavior, plain bool) {
	if len(words) == 3 && slices.Contains(shells, path.Base(words[0])) && shellFlags().MatchString(words[1]) {
		return readScript(words[2], strings.Contains(words[1], "e"))
	}
	return readSimpleCommand(words)
}

func readScript(script string, exitOnError bool) (total behavior, plain bool) {
	script = quotedText().ReplaceAllString(script, "_")
	if strings.ContainsAny(strings.ReplaceAll(script, "&&", ""), "$`\\'\"|&<>(){}#") {
		return behavior{}, false
	}
	for list := range strings.FieldsFuncSeq(script, func(r rune) bool { return r == ';' || r == '\n' }) {
		if strings.TrimSpace(list) == "" {
			continue
		}
		commands := strings.Split(list, "&&")
		for i, command := range commands {
			words := strings.Fields(command)
			b, ok := readSimpleCommand(words)
			if !ok {
				return behavior{}, false
			}
			plain = true
			total.runFor, total.exitCode = total.runFor+min(b.runFor, forever-total.runFor), b.exitCode
			if words[0] == "exit" || b.exitCode != 0 && exitOnError && i == len(commands)-1 {
				return total, true
			}
			if b.exitCode != 0 {
				break
			}
		}
	}
	return total, plain
}

func readSimpleCommand(words []string) (b behavior, plain bool) {
	if len(words) == 0 {
		return behavior{}, false
	}
	switch name, args := path.Base(words[0]), words[1:]; {
	case name == "echo", name == "true" && len(args) == 0:
		return behavior{}, true
	case name == "false" && len(args) == 0:
		return behavior{exitCode: 1}, true
	case name == "exit" && len(args) == 1:
		code, err := strconv.ParseUint(args[0], 10, 8)
		return behavior{exitCode: int32(code)}, err == nil
	case name == "sleep" && len(args) == 1:
		if args[0] == "infinity" || args[0] == "inf" {
			return behavior{runFor: forever}, true
		}
		if match := sleepLength().FindStringSubmatch(args[0]); match != nil {
			count, err := strconv.ParseFloat(match[1], 64)
			return behavior{runFor: time.Duration(min(count*float64(sleepUnits[match[2]]), float64(forever)))}, err == nil
		}
	}
	return behavior{}, false
}
