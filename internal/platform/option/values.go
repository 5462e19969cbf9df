package option

import (
	"fmt"
	"strconv"

	"go.opentelemetry.io/collector/confmap"
)

// Values is a list of attribute values, each as a backend prints it.
type Values []string

// SpellValues rewrites an option for a field of type Values, or a map of them. People write
// a number or a boolean without quotes, and a single value without brackets.
func SpellValues(conf *confmap.Conf, key string) error {
	written := conf.Get(key)
	if written == nil {
		return nil
	}
	section, isMap := written.(map[string]any)
	if !isMap {
		section = map[string]any{"": written}
	}
	for name, value := range section {
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		texts := make([]any, len(list))
		for i, item := range list {
			switch item := item.(type) {
			case nil, []any, map[string]any:
				return fmt.Errorf("%s has an entry that is no value: list plain values, such as [checkout, 200]", key)
			case float64:
				texts[i] = strconv.FormatFloat(item, 'f', -1, 64)
			default:
				texts[i] = fmt.Sprint(item)
			}
		}
		section[name] = texts
	}
	conf.Delete(key)
	if !isMap {
		return conf.Merge(confmap.NewFromStringMap(map[string]any{key: section[""]}))
	}
	return conf.Merge(confmap.NewFromStringMap(map[string]any{key: section}))
}
