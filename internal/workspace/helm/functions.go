package helm

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// wrappable holds the functions that Helm takes from sprig and text/template, and that can be costly.
var wrappable = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	// Helm removes or replaces the first line's. The others take the same time whatever they are given.
	for name := range strings.FieldsSeq(`env expandenv getHostByName fail toJson mustToJson fromJson
		default empty coalesce all any ternary hasKey get dig unset first mustFirst last mustLast typeOf typeIs typeIsLike kindOf kindIs`) {
		delete(all, name)
	}
	maps.Copy(all, template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	return all
})

// functions returns those that take the place of Helm's own.
func (s *sandbox) functions() template.FuncMap {
	all := maps.Clone(wrappable())
	maps.Copy(all, s.random.functions())
	for name, function := range all {
		all[name] = s.wrap(name, reflect.ValueOf(function))
	}
	maps.Copy(all, s.guards())
	return all
}

// wrap returns a function of the same type that charges for each call.
func (s *sandbox) wrap(name string, function reflect.Value) any {
	if rest, ok := strings.CutPrefix(name, "must"); ok {
		name = strings.ToLower(rest[:1]) + rest[1:]
	}
	call, isVariadic := function.Call, function.Type().IsVariadic()
	if isVariadic {
		call = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(given []reflect.Value) (results []reflect.Value) {
		args := given
		if last := len(given) - 1; isVariadic {
			args = given[:last:last]
			for i := range given[last].Len() {
				args = append(args, given[last].Index(i))
			}
		}
		s.work(4)
		switch name {
		case "merge", "mergeOverwrite":
			// One source at a time, since each changes what the next one meets.
			results = function.Call(args[:1])
			for _, from := range args[1:] {
				if into := results[0].Elem(); into.Kind() == reflect.Map {
					s.checkNesting(s.chargeMerge(into, from, 0))
					results = function.Call([]reflect.Value{into, from})
				}
			}
			s.measure(reflect.ValueOf(s.watched))
		case "set":
			s.allocate(64 + shallowBytes(args[1]) + shallowBytes(args[2]))
			results = call(given)
			s.measure(reflect.ValueOf(s.watched))
		default:
			s.chargeCall(name, args)
			results = call(given)
			s.expect(shallowBytes(results[0]))
			s.allocate(shallowBytes(results[0]))
		}
		return results
	}).Interface()
}

// chargeCall refuses a call that would take too long or give too much, before it is made.
func (s *sandbox) chargeCall(name string, args []reflect.Value) {
	switch name {
	case "dict", "list", "tuple", "append", "push", "prepend", "concat", "rest", "initial", "reverse", "compact", "slice", "chunk",
		"keys", "values", "pick", "omit", "pluck":
		// These look only at the top of a value, which is often the whole chart.
		bytes := 0
		for i, arg := range args {
			if bytes += shallowBytes(arg); name == "dict" && i%2 == 0 {
				s.measure(arg)
			}
			if arg.Kind() == reflect.Interface && arg.Elem().Kind() == reflect.String {
				s.allocate(arg.Elem().Len()) // it may be a fresh copy of a file
			}
		}
		s.expect(bytes)
		s.work(bytes / 64)
		return
	}
	var total size
	for _, arg := range args {
		one := s.measure(arg)
		total = size{values: total.values + one.values, bytes: total.bytes + one.bytes}
		s.expect(total.bytes)
	}
	steps, bytes := s.predict(name, args, total)
	s.expect(int(min(bytes, math.MaxInt32)))
	s.work(int(min(steps, math.MaxInt32)))
}

// predict is for the functions whose work or result can be far larger than their arguments. Floats cannot overflow.
func (s *sandbox) predict(name string, args []reflect.Value, total size) (steps, bytes float64) {
	number := func(i int) float64 { return float64(args[i].Int()) }
	length := func(i int) float64 { return float64(args[i].Len()) }
	count := func(in int, text string) float64 { return float64(strings.Count(args[in].String(), text)) }
	values := float64(total.values)
	switch name {
	case "until":
		return 0, 8 * math.Abs(number(0))
	case "untilStep":
		return 0, 8 * terms(number(0), number(1), number(2))
	case "seq":
		switch len(args) {
		case 1:
			steps = terms(1, number(0), math.Copysign(1, number(0)-1))
		case 2:
			steps = terms(number(0), number(1), math.Copysign(1, number(1)-number(0)))
		case 3:
			steps = terms(number(0), number(2), number(1))
		}
		return steps, 48 * steps
	case "repeat":
		return 0, number(0) * length(1)
	case "indent", "nindent":
		return 0, number(0)*(count(1, "\n")+1) + length(1)
	case "randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes":
		return 10 + max(number(0), 0)/8, number(0)
	case "replace":
		return 0, count(2, args[0].String())*length(1) + length(2)
	case "wrapWith":
		return 0, (2*length(2)/max(number(0), 1) + 1) * length(1)
	case "join":
		return values, values * length(0)
	case "splitList":
		return 0, 16 * count(1, args[0].String())
	case "split", "splitn":
		return 0, 64 * count(len(args)-1, args[0].String())
	case "printf":
		return 0, formatted(args[0].String(), total)
	case "uniq":
		return values * values / 16, 0
	case "without":
		return values * float64(len(args)) / 8, 0
	case "trimAll", "trimall":
		return length(0) * length(1) / 256, 0
	case "deepCopy", "toPrettyJson", "toRawJson", "toStrings", "sortAlpha":
		s.allocate(total.bytes + 32*total.values)
		return 4 * values, 0
	case "fromJson":
		s.allocate(16 * total.bytes)
		return length(0) / 2, 16 * length(0)
	case "regexMatch", "regexFind":
		return matching(args[0].String(), length(1)), 0
	case "regexFindAll", "regexSplit":
		return matching(args[0].String(), length(1)), 16 * length(1)
	case "regexReplaceAll", "regexReplaceAllLiteral":
		s.work(int(min(matching(args[0].String(), length(1)), math.MaxInt32)))
		matches := length(1) + 1
		if pattern, err := regexp.Compile(args[0].String()); err == nil && matches*length(2) > maxValue/8 {
			matches = 0
			pattern.ReplaceAllStringFunc(args[1].String(), func(string) string { matches++; return "" })
		}
		return 0, matches*length(2) + (count(2, "$")+1)*length(1)
	case "semver", "semverCompare", "uuidv4", "htpasswd", "bcrypt", "encryptAES", "decryptAES", "addf", "add1f", "subf", "mulf", "divf":
		return 40*values + float64(total.bytes), 0
	case "genPrivateKey", "genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey", "buildCustomCert":
		return 2000, 0
	case "derivePassword":
		return 500_000, maxValue // scrypt
	}
	return float64(total.bytes / 32), 0
}

// terms counts the numbers from start to stop. Near the end of the integers, sprig's loop would wrap around.
func terms(start, stop, step float64) float64 {
	if step == 0 {
		return 0
	}
	if math.Abs(stop)+math.Abs(step) >= math.MaxInt {
		return math.MaxInt32
	}
	return max((stop-start)/step, 0) + 1
}

var repetition = lazyregexp.New(`\{\d*,?(\d+),?\}`)

// matching estimates the steps of compiling a regular expression and running it over a text.
func matching(pattern string, length float64) float64 {
	states := float64(len(pattern))
	for _, match := range repetition().FindAllStringSubmatch(pattern, -1) {
		states += min(math.Pow10(len(match[1])), 1000)
	}
	return 20 + states + states*length/128
}

var verb = lazyregexp.New(`%[-+# 0-9.*\[\]]+`)

// formatted bounds what printf gives. A width applies to each item of a list, and an index repeats an argument.
func formatted(format string, arguments size) (bytes float64) {
	const widest = 1e6 // fmt's own limit
	for _, flags := range verb().FindAllString(format, -1) {
		if strings.Contains(flags, "[") {
			bytes += float64(arguments.bytes - len(format))
		}
		width := widest * float64(strings.Count(flags, "*"))
		for digits := range strings.FieldsFuncSeq(flags, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.ParseFloat(digits, 64)
			width += min(n, 10*widest)
		}
		// The format and the argument itself are two of the values.
		bytes += width * float64(max(arguments.values-strings.Count(format, "%"), 1))
	}
	return bytes
}
