# What the replicas need to reach each other, with Kustomize or with Helm.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: otelsketch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: otelsketch
rules:
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: otelsketch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: otelsketch}
subjects:
  - {kind: ServiceAccount, name: otelsketch}
---
# Ports 4319 and 4320 skip the routing, so only replicas may use them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: otelsketch
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: otelsketch}
  ingress:
    - ports: [{port: 4317}, {port: 4318}, {port: 8888}, {port: 13133}]
    - ports: [{port: 4319}, {port: 4320}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: otelsketch}
---
# Senders use this.
apiVersion: v1
kind: Service
metadata:
  name: otelsketch-otlp
spec:
  selector: {app.kubernetes.io/name: otelsketch}
  ports:
    - {name: otlp, port: 4317, appProtocol: grpc}
    - {name: otlp-http, port: 4318}
---
# This gives each replica its name in DNS.
apiVersion: v1
kind: Service
metadata:
  name: otelsketch
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: otelsketch}
  ports:
    - {name: owner, port: 4319, appProtocol: grpc}
    - {name: keys, port: 4320, appProtocol: grpc}
