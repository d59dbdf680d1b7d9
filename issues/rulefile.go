package issues

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/nilcheck"
)

const maxRuleFileBytes, maxExitCodes = 1 << 20, 10_000

// ReadRules reads a rule file: one YAML or JSON document of at most 1 MiB and
// 256 rules, in UTF-8 or, with a byte-order mark, UTF-16.
//
//	version: 1
//	rules:
//	- name: gpu-fault
//	  source: exit
//	  message: uncorrectable ECC error
//	  action: retry
//	  blame: infrastructure
//
// The keys of a rule are the fields of [Rule] in lowerCamelCase, and grace is
// written like "90s". The keys containerPattern, eventType, phases and started need
// "version: 2". An unknown or repeated key is an error, as are an empty value
// and whatever [New] would refuse. An error in a rule names that rule.
func ReadRules(r io.Reader) ([]Rule, error) {
	root, err := readDocument(r)
	if err != nil {
		return nil, err
	}
	var version string
	var nodes []yaml.Node
	err = decodeFields(root, map[string]decoder{"version": into(&version), "rules": into(&nodes)})
	// A newer file is bound to have unknown fields. Its version says more.
	if version != "1" && version != "2" && (version != "" || err == nil) {
		return nil, fmt.Errorf(`the rule file needs "version: 1" or "version: 2", and has %.20q`, version)
	}
	if err != nil {
		return nil, fmt.Errorf("rule file: %w", err)
	}
	if len(nodes) > maxRules {
		return nil, tooManyRules(len(nodes))
	}
	rules := make([]Rule, len(nodes))
	for i := range nodes {
		if err := decodeRule(&nodes[i], version, &rules[i]); err != nil {
			return nil, ruleError(i, rules[i].Name, err)
		}
	}
	if _, err := compileRules(rules); err != nil {
		return nil, err
	}
	return rules, nil
}

func readDocument(r io.Reader) (*yaml.Node, error) {
	if nilcheck.IsNil(r) {
		return nil, errors.New("read rule file: the reader is nil")
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxRuleFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read rule file: %w", err)
	}
	if len(data) > maxRuleFileBytes {
		return nil, fmt.Errorf("the rule file is larger than the limit of %d MiB", maxRuleFileBytes>>20)
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("the rule file is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("rule file: %w", err)
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("the rule file has a second document at line %d", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func decodeRule(node *yaml.Node, version string, r *Rule) error {
	fields := map[string]decoder{
		"name":      into(&r.Name),
		"source":    into(&r.Source),
		"container": into(&r.Container),
		"condition": into(&r.Condition),
		"status":    into(&r.Status),
		"reason":    into(&r.Reason),
		"message":   into(&r.Message),
		"invert":    into(&r.Invert),
		"action":    into(&r.Action),
		"blame":     into(&r.Blame),
		"kind":      into(&r.Kind),
		"grace": func(n *yaml.Node) (err error) {
			r.Grace, err = time.ParseDuration(n.Value)
			return err
		},
		"exitCodes": func(n *yaml.Node) error {
			if n.Kind != yaml.SequenceNode || len(n.Content) == 0 {
				return errors.New("want a list of codes, such as [1, 42]")
			}
			if len(n.Content) > maxExitCodes { // each rule can name one list again, by an alias
				return fmt.Errorf("%d codes are more than the limit of %d", len(n.Content), maxExitCodes)
			}
			for _, item := range n.Content {
				// The YAML decoder would round 1.5 down and read 010 as 8.
				code, err := strconv.ParseInt(item.Value, 10, 32)
				if err != nil {
					return fmt.Errorf("%.40q is not an exit code", item.Value)
				}
				r.ExitCodes = append(r.ExitCodes, int32(code))
			}
			return nil
		},
	}
	for key, decode := range version2Fields(r) {
		if fields[key] = decode; version == "1" {
			fields[key] = func(*yaml.Node) error { return errors.New(`needs "version: 2"`) }
		}
	}
	return decodeFields(node, fields)
}

func version2Fields(r *Rule) map[string]decoder {
	return map[string]decoder{
		"containerPattern": into(&r.ContainerPattern),
		"eventType":        into(&r.EventType),
		"started":          into(&r.Started),
		"phases": func(n *yaml.Node) error {
			if n.Kind != yaml.SequenceNode || len(n.Content) == 0 || len(n.Content) > len(podPhases) {
				return errors.New("want a list of phases, such as [Pending, Running]")
			}
			for _, item := range n.Content {
				r.Phases = append(r.Phases, corev1.PodPhase(cmp.Or(item.Alias, item).Value))
			}
			return nil
		},
	}
}

type decoder func(*yaml.Node) error

func into[T any](field *T) decoder {
	return func(n *yaml.Node) error { return n.Decode(field) }
}

// decodeFields decodes every field that it can, so that the first error can be
// reported under the rule's name wherever that stands.
func decodeFields(node *yaml.Node, fields map[string]decoder) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: want a mapping of fields", node.Line)
	}
	var first error
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if value.Alias != nil {
			value = value.Alias
		}
		var err error
		switch decode, known := fields[key.Value]; {
		case !known && first != nil:
		case !known:
			err = fmt.Errorf("unknown field; the fields are %v", slices.Sorted(maps.Keys(fields)))
		case seen[key.Value]:
			err = errors.New("given twice")
		case !strings.HasPrefix(value.ShortTag(), "!!"):
			err = errors.New("YAML reads a leading ! as a tag; quote the value, or use invert")
		case value.Tag == "!!null" || value.Kind == yaml.ScalarNode && value.Value == "":
			err = errors.New("has no value") // an empty pattern would match everything
		case value.Kind == yaml.MappingNode:
			err = errors.New("cannot be a mapping")
		default:
			err = decode(value)
		}
		seen[key.Value] = true
		if err != nil && first == nil {
			first = fmt.Errorf("line %d: %.40q: %w", key.Line, key.Value, err)
		}
	}
	return first
}
