package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

var hostAndPort = regexp.MustCompile(`^[\w.\[\]:-]+:\d+/?$`)

// liveAddress returns the URL that an argument stands for, or "" if it is a file.
func liveAddress(source string) string {
	if strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://") {
		return source
	}
	if _, err := os.Stat(source); err != nil && hostAndPort.MatchString(source) {
		return "http://" + source
	}
	return ""
}

// adviceAnswer is what a live view answers.
type adviceAnswer struct {
	inspect.Survey
	Error   string
	Tenants []struct{ Key, Label string }
}

// fetchSurvey asks a live view what its advisor has seen. A tenant goes by its key, its label or the value that ends it.
func fetchSurvey(address, component, tenant string) (none inspect.Survey, _ error) {
	answer, err := ask(address, component, "")
	if tenant != "" {
		var keys []string
		for _, t := range answer.Tenants {
			if tenant == t.Label || strings.HasSuffix(t.Label, "="+tenant) {
				keys = append(keys, t.Key)
			}
		}
		if len(keys) == 1 {
			tenant = keys[0]
		}
		answer, err = ask(address, component, tenant)
	}
	switch {
	case err != nil:
		return none, err
	case len(answer.Metrics) == 0 && len(answer.Tenants) > 1:
		var choices strings.Builder
		for _, t := range answer.Tenants {
			fmt.Fprintf(&choices, "\n  --tenant %s   %s", t.Key, t.Label)
		}
		return none, fmt.Errorf("the collector has several tenants. Choose one:%s", &choices)
	case len(answer.Metrics) == 0:
		return none, errors.New("the collector has seen no metrics yet")
	}
	return answer.Survey, nil
}

func ask(address, component, tenant string) (none adviceAnswer, _ error) {
	u, err := url.Parse(address)
	if err != nil {
		return none, err
	}
	parameters := u.Query()
	parameters.Set("component", cmp.Or(component, parameters.Get("component")))
	parameters.Set("tenant", cmp.Or(tenant, parameters.Get("tenant")))
	u.Path, u.RawQuery = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/api/advice")+"/api/advice", parameters.Encode()
	address = u.Redacted()

	response, err := (&http.Client{Timeout: time.Minute}).Get(u.String())
	if err != nil {
		return none, fmt.Errorf("%w: check that the collector runs with the sketch extension at this address", err)
	}
	defer response.Body.Close()
	var answer adviceAnswer
	err = json.NewDecoder(response.Body).Decode(&answer)
	switch {
	case answer.Error != "":
		return none, fmt.Errorf("%s: %s", address, answer.Error)
	case err != nil || response.StatusCode != http.StatusOK || answer.Metrics == nil:
		return none, fmt.Errorf("%s answered %s, and not with advice: give the address of the sketch extension", address, response.Status)
	}
	return answer, nil
}
