package helm

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

var (
	secretKind    = lazyregexp.New(`(?i)kind["']?\s*:\s*["']?Secret\b`)
	credentialKey = lazyregexp.New(`(?i)pass(word|wd|phrase|code|$|[^a-z])|pwd|secret|token|credential|key($|[^a-z])|dsn$|salt$|^pin$|auth$|webhook.?url$`)
	passwordKey   = lazyregexp.New(`(?i)(password|passwd|token)$`)
	referenceKey  = lazyregexp.New(`(?i)^(existing|use|create|enable)|(name|names|ref|file|path|user|type|enabled|ttl|url_file)$|^key$|(topology|label|password|user)key$`)
	plainWord     = lazyregexp.New(`^(\pL{1,20}|\d{1,5}|[\pL\d]{1,4})$`)
	wordPattern   = lazyregexp.New(`[\pL\d]+`)
	userInURL     = lazyregexp.New(`://[^/\s:]*:([^/\s]+)@`)
	// setting is a line of a configuration file.
	setting = lazyregexp.New(`^[\s-]*(?:export )?["']?([\w./-]+)["']?\s*(?:=\s+|=([^=])|:\s+|:$)(.*?)[,;]?\s*$`)
)

func mayMakeSecret(template string) bool {
	// The pattern is slow on a large CRD, so it is tried only around the word.
	const around = 64
	for end := 0; ; {
		found := strings.Index(template[end:], "ecret")
		if found < 0 {
			return false
		}
		end += found + len("ecret")
		if near := template[max(end-around, 0):min(end+1, len(template))]; strings.Contains(strings.ToLower(near), "kind") && secretKind().MatchString(near) {
			return true
		}
	}
}

func namesCredential(key string) bool {
	return credentialKey().MatchString(key) && !referenceKey().MatchString(key)
}

// secretFinder sorts the values that land in Secrets. A password is hidden wherever it shows. An
// ordinary word, such as a user name, is hidden only where the user wrote it.
type secretFinder struct {
	secrets *report.Secrets
	// data holds the decoded entries of the Secrets, and public the other documents.
	data   []secretEntry
	public []string
	// common holds words that show anyway, such as the release's name.
	common   map[string]bool
	searched int
}

// maxSearchedBytes bounds the search of large Secrets for many values. The rest are assumed to be in them.
const maxSearchedBytes = 1 << 30

type secretEntry struct{ key, text string }

// findSecrets returns the values that land in a Secret. For a run that failed, it returns those that might.
func (in *install) findSecrets(ctx context.Context, out *output) *report.Secrets {
	f := secretFinder{secrets: new(report.Secrets), common: map[string]bool{in.Name: true, in.Namespace: true}}
	f.read(out.documents)
	r, values := newReads(), out.values
	if values == nil {
		values = in.Values
	}
	if out.failure != nil && out.parts != nil {
		for _, p := range out.parts.all() {
			for _, template := range p.templates {
				if text := string(template.Data); mayMakeSecret(text) {
					r.add(text, p.scope)
				}
			}
		}
		if len(r.paths)+len(r.names) > 0 && out.step >= executing && !IsLimit(out.failure) {
			f.read(in.run(ctx, in.Values, keepTemplates(func(_, text string) bool { return mayMakeSecret(text) })).documents)
		}
	}
	if out.failure == nil && len(f.data) == 0 {
		values = in.Values // only their excerpts are at stake
	}

	type landing struct {
		text       string
		credential bool
	}
	var landed []landing
	visit := func(path []string, content any) {
		text, _ := scalarText(content)
		if _, isBool := content.(bool); isBool || strings.TrimSpace(text) == "" {
			return
		}
		credential, printed := namesCredential(lastKey(path)), fmt.Sprint(content)
		lands, whole := f.lands(text)
		if !lands && printed != text {
			lands, whole = f.lands(printed) // a large number gets an exponent
		}
		switch {
		case lands || out.failure != nil && (credential || r.covers(path)):
			credential = credential || namesCredential(whole)
			if landed = append(landed, landing{text, credential}); printed != text {
				landed = append(landed, landing{printed, credential})
			}
		case credential && passwordKey().MatchString(lastKey(path)):
			f.secrets.AddWord(text) // another set of values may put it in a Secret
		default:
			f.addCommon(text)
		}
	}
	walkValues(values, nil, visit)
	if out.values == nil && out.parts != nil {
		for _, p := range out.parts.all() {
			walkValues(p.defaults, p.scope, visit)
		}
	}
	for _, l := range landed {
		if !l.credential && plainWord().MatchString(l.text) {
			f.common[l.text] = true
		}
	}
	for _, l := range landed {
		f.add(l.text, l.credential)
	}
	return f.secrets
}

// Passwords returns the values in a release's declaration that are named as passwords or tokens, or nil.
// It is for a release that was not rendered, of which it is not known what lands in a Secret.
func Passwords(declaration *manifest.Object) (secrets *report.Secrets) {
	if !slices.ContainsFunc([]string{"assword", "asswd", "oken", "PASSW", "TOKEN"}, declaration.Document().Mentions) {
		return nil
	}
	secrets = new(report.Secrets)
	add := func(key string, content any) {
		text, _ := scalarText(content)
		if _, isBool := content.(bool); !isBool && passwordKey().MatchString(key) && namesCredential(key) && !strings.Contains(text, "${") && text != "true" && text != "false" {
			secrets.AddWord(text)
		}
	}
	walkValues(declaration.Content["spec"], nil, func(path []string, content any) {
		add(lastKey(path), content)
		if parameter, ok := asMap(content); ok {
			add(fmt.Sprint(parameter["name"]), parameter["value"])
		}
		text, _ := content.(string)
		for line := range strings.Lines(text) {
			if match := setting().FindStringSubmatch(line); match != nil {
				add(match[1], strings.Trim(match[2]+match[3], `"'`))
			}
		}
	})
	return secrets
}

func lastKey(path []string) string {
	for _, key := range slices.Backward(path) {
		if !isIndex(key) {
			return key
		}
	}
	return ""
}

func (f *secretFinder) read(documents []document) {
	for _, d := range documents {
		count := len(f.data)
		if mayMakeSecret(d.text) {
			for _, root := range manifest.FromBytes(d.template, []byte(d.text)).Nodes() {
				f.readSecrets(root)
			}
		}
		if len(f.data) == count {
			f.public = append(f.public, d.text)
		}
	}
}

func (f *secretFinder) readSecrets(root manifest.Node) {
	for node := range root.All() {
		if !strings.EqualFold(node.Get("kind").Text(), "Secret") {
			continue
		}
		// A misspelt stringData holds secrets all the same.
		for _, field := range node.Fields() {
			if slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable", "name", "namespace", "group"}, field.Key()) {
				continue
			}
			for entry := range field.All() {
				if decoded, err := base64.StdEncoding.DecodeString(entry.Text()); err == nil && field.Key() != "stringData" {
					f.data = append(f.data, secretEntry{entry.Key(), string(decoded)})
				}
				f.data = append(f.data, secretEntry{entry.Key(), entry.Text()})
			}
		}
	}
}

// lands reports whether a Secret holds a value, and returns the key of an entry that is nothing else.
func (f *secretFinder) lands(text string) (lands bool, whole string) {
	for _, entry := range f.data {
		f.searched += len(entry.text) + 1
	}
	if f.searched > maxSearchedBytes {
		return true, ""
	}
	text = strings.TrimSpace(text)
	// A template may indent a value's lines, or fill in parts of it.
	parts := []string{text}
	if strings.ContainsAny(text, "\n{") {
		parts = slices.DeleteFunc(strings.Split(actionPattern().ReplaceAllString(text, "\n"), "\n"), func(part string) bool { return strings.TrimSpace(part) == "" })
	}
	for _, entry := range f.data {
		if strings.TrimSpace(entry.text) == text && !namesCredential(whole) {
			lands, whole = true, entry.key
		}
		lands = lands || len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !report.HoldsWord(entry.text, strings.TrimSpace(part)) })
	}
	return lands, whole
}

func (f *secretFinder) addCommon(text string) {
	if len(f.data) > 0 && len(text) < 200 {
		for _, word := range wordPattern().FindAllString(text, -1) {
			f.common[word] = true
		}
	}
}

func (f *secretFinder) add(text string, credential bool) {
	if text = strings.TrimSpace(text); strings.Contains(text, "\n") {
		f.secrets.AddWord(text)
		// Of a configuration file, the settings' values may be secret, and their names are not.
		for line := range strings.SplitSeq(text, "\n") {
			if match := setting().FindStringSubmatch(line); match != nil {
				f.add(strings.Trim(match[2]+match[3], `"'`), namesCredential(match[1]))
			} else {
				f.add(line, false)
			}
		}
		return
	}
	if match := userInURL().FindStringSubmatch(text); match != nil {
		f.add(match[1], true)
		credential = true
	}
	words := wordPattern().FindAllString(text, -1)
	isPlain := !slices.ContainsFunc(words, func(word string) bool { return !plainWord().MatchString(word) })
	switch {
	case len(words) == 0 && !credential, text == "true", text == "false":
	case credential && (!isPlain || !f.common[text]), !isPlain && !f.common[text]:
		f.secrets.Add(text)
		f.secrets.AddWord(text)
	case len(words) > 1 && !f.common[text] && !slices.ContainsFunc(f.public, func(d string) bool { return strings.Contains(d, text) }):
		f.secrets.Add(text)
		f.secrets.AddWord(text)
	case credential || len(text) >= report.WordLength:
		f.secrets.AddWord(text)
	}
}

// covers reports whether a value is read, by itself or with a map or list that holds it.
func (r *reads) covers(path []string) bool {
	for n := range path {
		if r.entered[strings.Join(path[:n+1], ".")] {
			return true
		}
	}
	return false
}
