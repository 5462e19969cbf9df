package deploy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/backoff"
)

// fields is YAML that is only compared.
type fields = map[string]any

// container has what the StatefulSet and the chart's values spell alike.
type container struct {
	Env             environment
	Resources       struct{ Requests, Limits map[string]string }
	SecurityContext fields `yaml:"securityContext"`
	StartupProbe    fields `yaml:"startupProbe"`
	ReadinessProbe  fields `yaml:"readinessProbe"`
	LivenessProbe   fields `yaml:"livenessProbe"`
	Lifecycle       fields
	VolumeMounts    []fields `yaml:"volumeMounts"`
}

type environment []struct {
	Name, Value string
	ValueFrom   fields `yaml:"valueFrom"`
}

func (e environment) get(name string) string {
	for _, variable := range e {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

type statefulSet struct {
	Spec struct {
		ServiceName string   `yaml:"serviceName"`
		Claims      []fields `yaml:"volumeClaimTemplates"`
		Template    struct {
			Metadata struct{ Labels, Annotations map[string]string }
			Spec     struct {
				Containers      []container
				Account         string   `yaml:"serviceAccountName"`
				Grace           int      `yaml:"terminationGracePeriodSeconds"`
				SecurityContext fields   `yaml:"securityContext"`
				Spread          []fields `yaml:"topologySpreadConstraints"`
			}
		}
	}
}

func shippedContainer(t *testing.T) container {
	return decode[statefulSet](t, kubernetes+"statefulset.yaml").Spec.Template.Spec.Containers[0]
}

type kustomization struct {
	Images []struct {
		Name string `yaml:"newName"`
		Tag  string `yaml:"newTag"`
	}
	Replicas []struct {
		Name  string
		Count int
	}
	ConfigMaps []struct {
		Name     string
		Literals []string
	} `yaml:"configMapGenerator"`
}

type builderConfig struct {
	Dist                                                                 struct{ Name, Version string }
	Receivers, Processors, Exporters, Connectors, Extensions, Converters []struct{ Gomod, Import string }
}

func TestTheBuildHasAllOfTheDistribution(t *testing.T) {
	t.Parallel()
	ours, base := decode[builderConfig](t, kubernetes+"builder-config.yaml"), decode[builderConfig](t, "../../builder-config.yaml")
	assert.Equal(t, base.Dist, ours.Dist)
	assert.Equal(t, base.Dist.Version, decode[kustomization](t, kubernetes+"kustomization.yaml").Images[0].Tag)
	assert.Subset(t,
		slices.Concat(ours.Receivers, ours.Processors, ours.Exporters, ours.Connectors, ours.Extensions),
		slices.Concat(base.Receivers, base.Processors, base.Exporters, base.Connectors, base.Extensions))
}

func TestEachShippedOrMeasuredBuildIsTuned(t *testing.T) {
	t.Parallel()
	base := decode[builderConfig](t, "../../builder-config.yaml").Converters
	require.NotEmpty(t, base)
	assert.Equal(t, base, decode[builderConfig](t, kubernetes+"builder-config.yaml").Converters)
	assert.Equal(t, base, decode[builderConfig](t, "../../bench/builder-config.yaml").Converters)
}

func TestEachReplicaIsListedAsAnOwner(t *testing.T) {
	t.Parallel()
	replicas := decode[kustomization](t, kubernetes+"kustomization.yaml").Replicas[0]
	service := decode[statefulSet](t, kubernetes+"statefulset.yaml").Spec.ServiceName
	owners := decode[struct {
		Endpoints []struct{ Addresses []string }
	}](t, kubernetes+"owners.yaml").Endpoints
	require.Len(t, owners, replicas.Count)
	for n, owner := range owners {
		assert.Equal(t, []string{fmt.Sprintf("%s-%d.%s", replicas.Name, n, service)}, owner.Addresses)
	}
}

func number(t *testing.T, text, unit string) int {
	t.Helper()
	n, err := strconv.Atoi(strings.TrimSuffix(text, unit))
	require.NoError(t, err)
	return n
}

type limiter struct {
	Limit int `yaml:"limit_percentage"`
	Spike int `yaml:"spike_limit_percentage"`
}

func limiters(t *testing.T) map[string]limiter {
	processors := decode[struct{ Processors map[string]limiter }](t, kubernetes+"config.yaml").Processors
	maps.DeleteFunc(processors, func(_ string, l limiter) bool { return l.Limit == 0 })
	return processors
}

// memory_limiter counts garbage, and with a high GOGC the heap grows to GOMEMLIMIT.
func TestGarbageAloneCannotTripALimiter(t *testing.T) {
	t.Parallel()
	pod, limiters := shippedContainer(t), limiters(t)
	refusesAt := func(id string) int {
		return number(t, pod.Resources.Limits["memory"], "Gi") * 1024 * (limiters[id].Limit - limiters[id].Spike) / 100
	}
	assert.Less(t, number(t, pod.Env.get("GOMEMLIMIT"), "MiB"), refusesAt("memory_limiter"))
	assert.Less(t, refusesAt("memory_limiter"), refusesAt("memory_limiter/keys"))
}

func TestPodsWaitLongEnoughForEachOther(t *testing.T) {
	t.Parallel()
	pod := decode[statefulSet](t, kubernetes+"statefulset.yaml").Spec.Template.Spec
	timing := decode[struct {
		Readiness struct {
			Delay int `yaml:"initialDelaySeconds"`
		} `yaml:"readinessProbe"`
	}](t, kubernetes+"helm-values.yaml")
	drains := decode[struct {
		Extensions map[string]struct{ Timeout time.Duration }
	}](t, kubernetes+"config.yaml").Extensions

	const dnsCache, backendTimeout = 30 * time.Second, 30 * time.Second
	pause := time.Duration(float64(backoff.DefaultConfig.MaxDelay) * (1 + backoff.DefaultConfig.Jitter))
	assert.Greater(t, time.Duration(timing.Readiness.Delay)*time.Second+drains["drain"].Timeout, pause+dnsCache,
		"the next pod to stop must find the last, or it loses what it has queued for it")
	assert.Greater(t, time.Duration(pod.Grace)*time.Second, drains["drain"].Timeout+drains["drain/keys"].Timeout+2*backendTimeout,
		"a call in progress and the last flush come after the drains")
}

// The chart is not at hand, so this checks the values against the manifests that an API server has accepted.
func TestHelmValuesDescribeTheSamePods(t *testing.T) {
	t.Parallel()
	values := decode[struct {
		Container   container `yaml:",inline"`
		Mode        string
		Name        string `yaml:"nameOverride"`
		FullName    string `yaml:"fullnameOverride"`
		Replicas    int    `yaml:"replicaCount"`
		Image       struct{ Repository, Tag string }
		Command     struct{ Name string }
		Env         environment           `yaml:"extraEnvs"`
		Mounts      []fields              `yaml:"extraVolumeMounts"`
		Hooks       fields                `yaml:"lifecycleHooks"`
		Annotations map[string]string     `yaml:"podAnnotations"`
		Account     struct{ Name string } `yaml:"serviceAccount"`
		Grace       int                   `yaml:"terminationGracePeriodSeconds"`
		Security    fields                `yaml:"podSecurityContext"`
		Spread      []fields              `yaml:"topologySpreadConstraints"`
		StatefulSet struct {
			Claims []fields `yaml:"volumeClaimTemplates"`
		}
	}](t, kubernetes+"helm-values.yaml")
	set, k := decode[statefulSet](t, kubernetes+"statefulset.yaml").Spec, decode[kustomization](t, kubernetes+"kustomization.yaml")
	pod := set.Template.Spec

	assert.Equal(t, "statefulset", values.Mode)
	assert.Equal(t, set.Template.Metadata.Labels["app.kubernetes.io/name"], values.Name, "the Services select by it")
	assert.Equal(t, []string{k.Replicas[0].Name, set.ServiceName}, []string{values.FullName, values.FullName}, "the chart names both after it")
	assert.Equal(t, k.Replicas[0].Count, values.Replicas)
	assert.Equal(t, k.Images[0].Name+":"+k.Images[0].Tag, values.Image.Repository+":"+values.Image.Tag)
	assert.Equal(t, decode[builderConfig](t, kubernetes+"builder-config.yaml").Dist.Name, values.Command.Name)
	assert.Equal(t, k.ConfigMaps[0].Literals[0], values.Env[0].Name+"="+values.Env[0].Value)
	assert.Equal(t, set.Template.Metadata.Annotations, values.Annotations)
	assert.Equal(t, set.Claims, values.StatefulSet.Claims)
	assert.Equal(t, pod.Account, values.Account.Name)
	assert.Equal(t, pod.Grace, values.Grace)
	assert.Equal(t, pod.SecurityContext, values.Security)
	assert.Equal(t, pod.Spread, values.Spread)

	values.Container.Env, values.Container.Lifecycle = values.Env[1:], values.Hooks
	values.Container.VolumeMounts = slices.Concat(values.Mounts, []fields{{"name": "config", "mountPath": "/conf"}}) // the chart mounts that itself
	assert.Equal(t, pod.Containers[0], values.Container)
}
