package attr

const (
	serviceKey = "service.name"
	// maxServiceBytes is the longest service name that an overflow series keeps.
	maxServiceBytes = 256
)

var overflowMarker = Labels(append(appendSized(nil, overflowKey), tagBool, 1, 1))

// Overflow returns the attributes of a series that stands for all those of a service that are
// past a limit. With no service, it stands for those of every service.
func Overflow(service string) Set {
	set := Set{Point: overflowMarker}
	if service != "" {
		set = set.With([]string{serviceKey}, StringKey(Resource, service))
	}
	return set
}

// IsOverflow reports whether s prints as the Overflow of its Service.
func (s *Set) IsOverflow() bool {
	return s[Point] == overflowMarker && s[Scope] == "" && (s[Resource] == "" || s[Resource].Len() == 1 && s.Service() != "")
}

// Service returns the service name that an overflow series would keep of s, if any.
func (s *Set) Service() string {
	for key, value := range s[Resource].all() {
		if key == serviceKey && len(value) <= maxServiceBytes {
			return printed(value)
		}
	}
	return ""
}

// Service is Set.Service for the points of a scope.
func (o Parent) Service() string { return (&Set{Resource: Labels(o.resource)}).Service() }
