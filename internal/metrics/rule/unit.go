package rule

import (
	"fmt"
	"strings"
)

type dimension uint8

const (
	duration dimension = iota + 1
	size
)

type unit struct {
	dimension dimension
	// worth is in nanoseconds or bytes: whole numbers, so that ratios are as exact as can be.
	worth float64
}

// lookUpUnit knows the UCUM codes of OTel's conventions, and the words that
// Prometheus exporters and Micrometer write for them.
func lookUpUnit(name string) unit {
	switch name {
	case "ns", "nanoseconds":
		return unit{duration, 1}
	case "us", "µs", "μs", "microseconds":
		return unit{duration, 1e3}
	case "ms", "milliseconds":
		return unit{duration, 1e6}
	case "s", "seconds":
		return unit{duration, 1e9}
	case "min", "minutes":
		return unit{duration, 60e9}
	case "h", "hours":
		return unit{duration, 3600e9}
	case "d", "days":
		return unit{duration, 86400e9}
	case "By", "bytes":
		return unit{size, 1}
	case "kBy", "KBy", "kilobytes":
		return unit{size, 1e3}
	case "MBy", "megabytes":
		return unit{size, 1e6}
	case "GBy", "gigabytes":
		return unit{size, 1e9}
	case "TBy", "terabytes":
		return unit{size, 1e12}
	case "KiBy", "kibibytes":
		return unit{size, 1 << 10}
	case "MiBy", "mebibytes":
		return unit{size, 1 << 20}
	case "GiBy", "gibibytes":
		return unit{size, 1 << 30}
	case "TiBy", "tebibytes":
		return unit{size, 1 << 40}
	}
	return unit{}
}

func checkUnit(name string) error {
	if name != "" && lookUpUnit(name).dimension == 0 {
		return fmt.Errorf("unit is %q: set it to one of ns, us, ms, s, min, h, d, By, kBy, MBy, GBy, TBy, KiBy, MiBy, GiBy, TiBy", name)
	}
	return nil
}

// Measure returns what a unit measures: the unit itself, or "" for a plain count. Senders
// write that as nothing, 1, {request} or {requests}, and Prometheus names them all alike.
func Measure(unit string) string {
	if unit == "1" || strings.HasPrefix(unit, "{") && strings.Index(unit, "}") == len(unit)-1 {
		return ""
	}
	return unit
}

// convert returns the unit that a source goes out in, and the factor that takes it there.
func convert(source, target string) (string, float64) {
	from, to := lookUpUnit(source), lookUpUnit(target)
	if to.dimension == 0 || from.dimension != to.dimension {
		return source, 1
	}
	return target, from.worth / to.worth
}

// InUnit converts an amount to a target unit. It reports false unless both units are of time, or both of size.
func InUnit(amount float64, source, target string) (float64, bool) {
	from, to := lookUpUnit(source), lookUpUnit(target)
	// Dividing last makes 300 ms the very float that 0.3 is.
	return amount * from.worth / to.worth, to.dimension != 0 && from.dimension == to.dimension
}
