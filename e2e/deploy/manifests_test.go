package deploy

import "testing"

type container struct {
	Env []struct{ Name, Value string }
}

func (c container) env(name string) string {
	for _, variable := range c.Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

func shippedPod(t *testing.T) container {
	return decode[struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}](t, kubernetes+"statefulset.yaml").Spec.Template.Spec.Containers[0]
}
