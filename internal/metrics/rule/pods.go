package rule

import (
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// NamesPod reports whether across_pods drops an attribute: one that names a pod, a container,
// a host or a process, or the scope's version. Prometheus's spelling of a name counts too.
func NamesPod(level attr.Level, name string) bool {
	var buffer [48]byte
	if len(name) > len(buffer) {
		return false
	}
	plain := append(buffer[:0], name...)
	for i, c := range plain {
		if c == '.' || c == '-' {
			plain[i] = '_'
		}
	}
	switch string(plain) {
	case "service_instance_id", "otel_scope_version",
		"k8s_pod_name", "k8s_pod_uid", "k8s_pod_ip", "k8s_pod_hostname", "k8s_pod_start_time",
		"k8s_pod_label_pod_template_hash", "k8s_pod_label_controller_revision_hash", "k8s_replicaset_name", "k8s_replicaset_uid",
		"k8s_node_name", "k8s_node_uid", "k8s_container_name", "k8s_container_restart_count",
		"container_id", "container_name", "host_name", "host_id", "host_ip", "host_mac",
		"process_pid", "process_parent_pid", "process_vpid", "process_creation_time", "process_command_line", "process_command_args",
		"faas_instance", "aws_ecs_task_arn", "aws_ecs_task_id", "aws_ecs_container_arn", "aws_log_stream_names", "aws_log_stream_arns",
		"gcp_gce_instance_name", "gcp_gce_instance_hostname",
		"instance", "pod", "pod_name", "pod_ip", "pod_uid", "pod_template_hash", "controller_revision_hash",
		"kubernetes_pod_name", "kubernetes_node", "container", "node", "nodename", "hostname", "pid":
		return true
	case "server_address", "server_port", "net_host_name", "net_host_port", "host":
		// On a resource these name the target of a scrape. On a point they name the site that was called.
		return level == attr.Resource
	}
	return false
}
