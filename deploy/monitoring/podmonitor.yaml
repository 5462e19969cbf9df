# For the Prometheus Operator, which ignores the pods' annotations. Add the labels that your Prometheus selects by.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: otelsketch
  namespace: otelsketch
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: otelsketch}
  podMetricsEndpoints:
    - port: metrics
