package option

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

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
		if err := remove(conf, key); err != nil {
			return err
		}
	}
	if err := checkShape(conf.ToStringMap(), reflect.TypeFor[T]()); err != nil {
		return err
	}
	return conf.Unmarshal(into)
}

// remove deletes a key but keeps its section, which says that a feature is wanted.
func remove(conf *confmap.Conf, key string) error {
	conf.Delete(key)
	end := strings.LastIndex(key, confmap.KeyDelimiter)
	if end < 0 || conf.IsSet(key[:end]) {
		return nil
	}
	return conf.Merge(confmap.NewFromStringMap(map[string]any{key[:end]: map[string]any{}}))
}

// FailedField returns the path of the first field that Decode could not read, such as overrides[0].from.
func FailedField(err error) string {
	if failure, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
		return failure.Name()
	}
	return ""
}

// checkShape reports the first fault in a YAML value that the decoder would pass over, or
// describe in terms of Go types.
func checkShape(value any, of reflect.Type) error {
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
			if err := checkShape(item, of.Elem()); err != nil {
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
		if err := cmp.Or(checkValue(key, section[key], options[key]), Within(key, checkShape(section[key], options[key]))); err != nil {
			return err
		}
	}
	return nil
}

// checkValue reports what the decoder would cut to a whole number, or read as zero.
func checkValue(field string, value any, of reflect.Type) error {
	if of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	switch value := value.(type) {
	case []any:
		if of.Kind() == reflect.Slice && of.Elem().Kind() != reflect.Struct && slices.Contains(value, nil) {
			return fmt.Errorf("%s has an empty entry: fill it in, or remove it", field)
		}
	case float64:
		whole := value == math.Trunc(value) && math.Abs(value) < math.MaxInt64
		if !whole && of == reflect.TypeFor[time.Duration]() {
			return fmt.Errorf("%s is %v: write it with a unit, such as %[2]vs", field, value)
		}
		if !whole && reflect.Zero(of).CanInt() {
			return fmt.Errorf("%s is %v: set it to a whole number", field, value)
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
