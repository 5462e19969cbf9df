package option

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"go.opentelemetry.io/collector/confmap"
)

// Decode decodes conf over the defaults in into. An option that is written with
// no value keeps its default, where the decoder alone would zero it. That would be a
// guess for the options named in ambiguous, which are refused.
func Decode[T any](conf *confmap.Conf, into *T, ambiguous ...string) error {
	for _, key := range conf.AllKeys() {
		if conf.Get(key) != nil {
			continue
		}
		if slices.Contains(ambiguous, key) {
			return fmt.Errorf("%s has no value: fill it in, or remove it", key)
		}
		conf.Delete(key)
	}
	// The decoder's own error for this would name a Go type, and not the valid options.
	if err := unknownKey(conf.ToStringMap(), reflect.TypeFor[T]()); err != nil {
		return err
	}
	return conf.Unmarshal(into)
}

// FailedField returns the path of the first field that Decode could not read, such as overrides[0].from.
func FailedField(err error) string {
	if failure, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
		return failure.Name()
	}
	return ""
}

// unknownKey reports the first key in a decoded YAML value for which its type has no field.
func unknownKey(value any, of reflect.Type) error {
	if of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	if get, isOptional := reflect.PointerTo(of).MethodByName("GetOrInsertDefault"); isOptional {
		if section, ok := value.(map[string]any); ok {
			delete(section, "enabled") // configoptional takes this key itself.
		}
		of = get.Type.Out(0).Elem()
	}
	if list, ok := value.([]any); ok && of.Kind() == reflect.Slice {
		for i, item := range list {
			if err := unknownKey(item, of.Elem()); err != nil {
				return Within(strconv.Itoa(i), err)
			}
		}
	}
	section, _ := value.(map[string]any)
	options := optionsOf(of)
	if len(options) == 0 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(section)) {
		if options[key] == nil {
			return fmt.Errorf("%s is not an option: the options here are %s", key, strings.Join(slices.Sorted(maps.Keys(options)), ", "))
		}
		if err := unknownKey(section[key], options[key]); err != nil {
			return Within(key, err)
		}
	}
	return nil
}

// optionsOf returns the type of each option of a struct, and none for any other type.
func optionsOf(t reflect.Type) map[string]reflect.Type {
	if t.Kind() != reflect.Struct {
		return nil
	}
	options := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name, flags, _ := strings.Cut(field.Tag.Get("mapstructure"), ","); flags == "squash" {
			maps.Copy(options, optionsOf(field.Type))
		} else if name != "" && name != "-" {
			options[name] = field.Type
		}
	}
	return options
}
