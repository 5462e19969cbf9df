apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: otelsketch
spec:
  serviceName: otelsketch
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Retain} # a replica that is added again starts afresh
  selector:
    matchLabels: {app.kubernetes.io/name: otelsketch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: otelsketch}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8888"
    spec:
      serviceAccountName: otelsketch
      terminationGracePeriodSeconds: 120 # preStop, both drains, and the last flush and save
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: otelsketch}
      containers:
        - name: collector
          image: otelcol-sketch
          args: [--config=/conf/relay]
          envFrom:
            - configMapRef: {name: otelsketch-env}
            - secretRef: {name: otelsketch-backend, optional: true}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: GOMEMLIMIT, value: 2700MiB} # two thirds of the limit below: memory_limiter refuses from 70%
            - {name: GOGC, value: "400"} # a small heap would spend its time collecting garbage
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          ports:
            - {name: otlp, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: metrics, containerPort: 8888}
          startupProbe:
            httpGet: {path: /, port: 13133}
            periodSeconds: 2
            failureThreshold: 150 # time to read a large state
          readinessProbe:
            httpGet: {path: /, port: 13133}
            # The others must find a restarted replica before the next one stops. After a long absence,
            # gRPC waits up to 144 s between attempts, and DNS may be 30 s behind.
            initialDelaySeconds: 150
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /, port: 13133}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: {seconds: 5} # the Service stops sending new connections first
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/otelsketch}
            - {name: config, mountPath: /conf}
      volumes:
        - name: config
          configMap: {name: otelsketch-config}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: otelsketch
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: otelsketch}
