# Values for the chart open-telemetry/opentelemetry-collector. They give the pods of statefulset.yaml.
# The config and the Services are not the chart's: docs/deployment.md has the commands.
mode: statefulset
nameOverride: otelsketch
fullnameOverride: otelsketch
replicaCount: 3 # owners.yaml lists them

image:
  repository: registry.example.com/otelcol-sketch # where `make image` has pushed it
  tag: 0.1.0
command:
  name: otelcol-sketch

extraEnvs:
  - {name: BACKEND_URL, value: "http://backend.example.com:4318"} # any OTLP/HTTP receiver, without /v1/metrics
  - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
  - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
  - {name: GOMEMLIMIT, value: 2700MiB} # two thirds of the limit below: memory_limiter refuses from 70%
  - {name: GOGC, value: "400"}
extraEnvsFrom:
  - secretRef: {name: otelsketch-backend, optional: true}
useGOMEMLIMIT: false # the chart's is 80%, so garbage would trip memory_limiter
resources:
  requests: {cpu: "1", memory: 4Gi}
  limits: {memory: 4Gi}

configMap: {create: false, existingName: otelsketch-config}
service: {enabled: false}
serviceAccount: {create: false, name: otelsketch}
podDisruptionBudget: {enabled: true, maxUnavailable: 1}

ports:
  metrics: {enabled: true}
  jaeger-compact: {enabled: false}
  jaeger-thrift: {enabled: false}
  jaeger-grpc: {enabled: false}
  zipkin: {enabled: false}
podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "8888"

statefulset:
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {enabled: true, whenScaled: Delete, whenDeleted: Retain}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
extraVolumeMounts:
  - {name: state, mountPath: /var/lib/otelsketch}

startupProbe:
  httpGet: {path: /, port: 13133}
  periodSeconds: 2
  failureThreshold: 150
readinessProbe:
  httpGet: {path: /, port: 13133}
  initialDelaySeconds: 150
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /, port: 13133}
  timeoutSeconds: 5
  failureThreshold: 6
lifecycleHooks:
  preStop:
    sleep: {seconds: 5}
terminationGracePeriodSeconds: 120

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {app.kubernetes.io/name: otelsketch}
