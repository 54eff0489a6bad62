package helm

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"text/template"
	"time"
)

// fixedTime is what now gives.
var fixedTime = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// random makes the functions that depend on chance, the clock or the machine give the same on each run.
// A result depends on the release, the file that is being rendered, the call, and how often that file has made it.
type random struct {
	release, file string
	calls         map[string]int
}

// begin is called at the top of each file.
func (r *random) begin(file string) { r.file, r.calls = file, nil }

func (r *random) source(call ...any) *rand.ChaCha8 {
	if r.calls == nil {
		r.calls = map[string]int{}
	}
	key := fmt.Sprintln(call...)
	r.calls[key]++
	return rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, r.release, r.file, key, r.calls[key])))
}

func (r *random) bytes(n int, call ...any) []byte {
	result := make([]byte, n)
	_, _ = r.source(call...).Read(result) // it cannot fail
	return result
}

func (r *random) text(alphabet string, n int, call ...any) string {
	result := r.bytes(max(n, 0), alphabet, n, call)
	for i, b := range result {
		result[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(result)
}

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func (r *random) functions() template.FuncMap {
	bcrypt := func(password string) string { return "$2a$10$" + r.text("./"+letters+digits, 53, password) }
	all := template.FuncMap{
		"randAlphaNum": func(n int) string { return r.word(letters+digits, n) },
		"randAlpha":    func(n int) string { return r.word(letters, n) },
		"randNumeric":  func(n int) string { return r.text(digits, n) },
		"randAscii":    func(n int) string { return r.word(letters+digits+"-_.+/=", n) },
		"randBytes":    func(n int) string { return base64.StdEncoding.EncodeToString(r.bytes(n, "randBytes", n)) },
		"randInt":      func(low, high int) int { return low + rand.New(r.source("randInt", low, high)).IntN(high-low) },
		"uuidv4": func() string {
			b := r.bytes(16, "uuidv4")
			b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		},
		"shuffle": func(text string) string {
			runes := []rune(text)
			rand.New(r.source("shuffle", text)).Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
			return string(runes)
		},
		"bcrypt": bcrypt,
		"htpasswd": func(user, password string) string {
			if strings.Contains(user, ":") {
				return "invalid username: " + user
			}
			return user + ":" + bcrypt(password)
		},
		"encryptAES": r.encryptAES,
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
	maps.Copy(all, r.certificateFunctions())
	maps.Copy(all, timeFunctions())
	return all
}

// word starts with a letter, so that bad luck cannot make YAML read it as a number on every run.
func (r *random) word(alphabet string, n int) string {
	if n <= 0 {
		return ""
	}
	return r.text("abcdeghijklmpqrsuvwxz", 1, alphabet, n) + r.text(alphabet, n-1)
}

// encryptAES is sprig's, with a repeatable initialization vector.
func (r *random) encryptAES(password, plain string) (string, error) {
	if plain == "" {
		return "", nil
	}
	key := make([]byte, 32)
	copy(key, password)
	block, err := aes.NewCipher(key)
	if err != nil {
		return "", err
	}
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	content, vector := append([]byte(plain), bytes.Repeat([]byte{byte(padding)}, padding)...), r.bytes(aes.BlockSize, "encryptAES")
	cipher.NewCBCEncrypter(block, vector).CryptBlocks(content, content)
	return base64.StdEncoding.EncodeToString(append(vector, content...)), nil
}

// certificate has the fields of sprig's.
type certificate struct{ Cert, Key string }

// certificateFunctions make Ed25519 keys, which take microseconds where RSA takes a second. Each certificate signs itself.
func (r *random) certificateFunctions() template.FuncMap {
	return template.FuncMap{
		"genPrivateKey": func(algorithm string) (string, error) {
			if !slices.Contains([]string{"", "rsa", "dsa", "ecdsa", "ed25519"}, algorithm) {
				return "Unknown type " + algorithm, nil
			}
			_, text, err := r.key(algorithm)
			return text, err
		},
		"genCA": func(name string, days int) (certificate, error) { return r.certify(name, nil, nil, days, true) },
		"genCAWithKey": func(name string, days int, _ string) (certificate, error) {
			return r.certify(name, nil, nil, days, true)
		},
		"genSelfSignedCert": func(name string, addresses, hosts []any, days int) (certificate, error) {
			return r.certify(name, addresses, hosts, days, false)
		},
		"genSelfSignedCertWithKey": func(name string, addresses, hosts []any, days int, _ string) (certificate, error) {
			return r.certify(name, addresses, hosts, days, false)
		},
		"genSignedCert": func(name string, addresses, hosts []any, days int, _ any) (certificate, error) {
			return r.certify(name, addresses, hosts, days, false)
		},
		"genSignedCertWithKey": func(name string, addresses, hosts []any, days int, _ any, _ string) (certificate, error) {
			return r.certify(name, addresses, hosts, days, false)
		},
	}
}

func (r *random) key(purpose string) (ed25519.PrivateKey, string, error) {
	key := ed25519.NewKeyFromSeed(r.bytes(ed25519.SeedSize, "key", purpose))
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	return key, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})), err
}

func (r *random) certify(name string, addresses, hosts []any, days int, isCA bool) (certificate, error) {
	fields := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, IsCA: isCA, BasicConstraintsValid: true,
		NotBefore: fixedTime, NotAfter: fixedTime.Add(24 * time.Hour * time.Duration(days)),
	}
	for _, address := range addresses {
		text, _ := address.(string)
		if net.ParseIP(text) == nil {
			return certificate{}, fmt.Errorf("error parsing ip: %v", address)
		}
		fields.IPAddresses = append(fields.IPAddresses, net.ParseIP(text))
	}
	for _, host := range hosts {
		text, ok := host.(string)
		if !ok {
			return certificate{}, fmt.Errorf("error processing alternate dns name: %v is not a string", host)
		}
		fields.DNSNames = append(fields.DNSNames, text)
	}
	key, keyText, err := r.key(name)
	if err != nil {
		return certificate{}, err
	}
	signed, err := x509.CreateCertificate(r.source("certificate"), fields, fields, key.Public(), key)
	return certificate{string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), keyText}, err
}

// timeFunctions are sprig's, with a clock that stands still in UTC.
func timeFunctions() template.FuncMap {
	inZone := func(layout string, date any, zone string) string {
		location, err := time.LoadLocation(zone)
		if err != nil || zone == "Local" {
			location = time.UTC
		}
		return asTime(date).In(location).Format(layout)
	}
	round := wrappable()["durationRound"].(func(any) string)
	return template.FuncMap{
		"now":            func() time.Time { return fixedTime },
		"ago":            func(date any) string { return fixedTime.Sub(asTime(date)).Round(time.Second).String() },
		"date":           func(layout string, date any) string { return inZone(layout, date, "UTC") },
		"dateInZone":     inZone,
		"date_in_zone":   inZone,
		"htmlDate":       func(date any) string { return inZone(time.DateOnly, date, "UTC") },
		"htmlDateInZone": func(date any, zone string) string { return inZone(time.DateOnly, date, zone) },
		"mustToDate":     func(layout, text string) (time.Time, error) { return time.ParseInLocation(layout, text, time.UTC) },
		"toDate": func(layout, text string) time.Time {
			date, _ := time.ParseInLocation(layout, text, time.UTC) // sprig gives the zero time
			return date
		},
		"durationRound": func(duration any) string {
			if since, ok := duration.(time.Time); ok {
				duration = int64(fixedTime.Sub(since))
			}
			return round(duration)
		},
	}
}

func asTime(date any) time.Time {
	switch date := date.(type) {
	case time.Time:
		return date
	case *time.Time:
		return *date
	case int64:
		return time.Unix(date, 0)
	case int:
		return time.Unix(int64(date), 0)
	case int32:
		return time.Unix(int64(date), 0)
	}
	return fixedTime
}
