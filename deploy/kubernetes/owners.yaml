# The replicas that own data. Every replica watches this list, so a change reaches all at once.
# It is written by hand: a Service's own list drops a pod while it restarts, which would move its streams.
# List a new replica once it is ready. Unlist one three minutes before you remove it.
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: otelsketch-owners
  labels:
    kubernetes.io/service-name: otelsketch-owners
    endpointslice.kubernetes.io/managed-by: otelsketch
addressType: FQDN
endpoints:
  - addresses: [otelsketch-0.otelsketch]
  - addresses: [otelsketch-1.otelsketch]
  - addresses: [otelsketch-2.otelsketch]
