// Package option holds config value types that accept what people type:
// numbers and booleans in quotes, and words in any letter case.
package option

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Int is a whole number, quoted or not.
type Int int

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Int) UnmarshalText(text []byte) error {
	v, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return fmt.Errorf("%q is not a whole number: write digits only, such as 1000", text)
	}
	*n = Int(v)
	return nil
}

// Float is a number, quoted or not.
type Float float64

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Float) UnmarshalText(text []byte) error {
	v, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if err != nil {
		return fmt.Errorf("%q is not a number: write it with no unit or sign after it, such as 10 or 0.5", text)
	}
	*f = Float(v)
	return nil
}

// Bool is true or false, quoted or not.
type Bool bool

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bool) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "true", "yes", "on":
		*b = true
	case "false", "no", "off":
		*b = false
	default:
		return fmt.Errorf("%q is not a boolean: write true or false", text)
	}
	return nil
}

// Word is one of a few choices, held in lower case.
type Word string

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Word) UnmarshalText(text []byte) error {
	*w = Word(strings.ToLower(strings.TrimSpace(string(text))))
	return nil
}

// Words is a list of choices.
type Words []Word

// UnmarshalText implements encoding.TextUnmarshaler, for a list written without brackets.
func (words *Words) UnmarshalText(text []byte) error {
	*words = split[Word](strings.ToLower(string(text)))
	return nil
}

// OneOf reports a field whose value is not among the choices.
func OneOf(field string, value Word, choices ...Word) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s is %q: set it to one of %s", field, value, strings.Join(Strings(choices), ", "))
}

// Strings returns a copy of a list of names or words, as plain strings.
func Strings[T ~string](list []T) []string {
	plain := make([]string, len(list))
	for i, item := range list {
		plain[i] = string(item)
	}
	return plain
}

// Between reports a field whose value lies outside [least, most].
func Between[N ~int | ~float64](field string, value, least, most N) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("%s is %v: set it between %v and %v", field, value, least, most)
}

// AtLeast reports a duration that is too short, as one written without a unit is.
func AtLeast(field string, value, least time.Duration) error {
	if value >= least {
		return nil
	}
	return fmt.Errorf("%s is %v: set it to %v or more, with a unit, such as 60s", field, value, least)
}

// Names is a list of attribute or metric names.
type Names []Name

// UnmarshalText implements encoding.TextUnmarshaler, for a list written without brackets.
func (names *Names) UnmarshalText(text []byte) error {
	*names = split[Name](string(text))
	return nil
}

func split[T ~string](text string) (items []T) {
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, T(strings.TrimSpace(item)))
	}
	return items
}

// Name is an attribute or metric name, without the spaces around it.
type Name string

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Name) UnmarshalText(text []byte) error {
	*n = Name(strings.TrimSpace(string(text)))
	return nil
}

// Check reports an entry that is empty, is several names in one, or tries to exclude a name.
func (names Names) Check(field string) error {
	for _, name := range names {
		if name == "" {
			return fmt.Errorf("%s has an empty entry: remove it", field)
		}
		if strings.Contains(string(name), ",") {
			return fmt.Errorf("%s has the entry %q: write each name as an entry of its own", field, name)
		}
		if strings.Contains(string(name), "!") {
			return fmt.Errorf("%s has %q, but ! does not exclude a name: remove the entry, and list only the names that you want", field, name)
		}
	}
	return nil
}

// Within puts a section's path before the field that err names.
func Within(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s::%w", path, err)
}
