# kubectl apply -k deploy/kubernetes. docs/deployment.md says how to scale and size it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: otelsketch

images:
  - name: otelcol-sketch
    newName: registry.example.com/otelcol-sketch # where `make image` has pushed it
    newTag: 0.1.0

configMapGenerator:
  - name: otelsketch-env
    literals:
      - BACKEND_URL=http://backend.example.com:4318 # any OTLP/HTTP receiver, without /v1/metrics
  - name: otelsketch-config
    files: [relay=config.yaml]

replicas:
  - {name: otelsketch, count: 3} # owners.yaml lists them

resources: [namespace.yaml, statefulset.yaml, routing.yaml, owners.yaml]
