{{- if not (or .Values.tokenSecret .Values.clientCaSecret) }}
{{- fail "set tokenSecret or clientCaSecret, or anyone in the cluster could use the roots" }}
{{- end }}
{{- if contains "--memory" (join " " .Values.extraArgs) }}
{{- fail "set memoryMiB instead of --memory, so that the container's limit follows it" }}
{{- end }}
{{- $secrets := include "pdconv.secrets" . | fromYaml -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "pdconv.labels" . | nindent 4 }}
spec:
  # A job lives in one daemon's store, so its caller must always reach that daemon.
  replicas: 1
  serviceName: {{ .Release.Name }}
  # With the default policy, an upgrade would wait for ever for a Pod whose bad settings keep it
  # from starting.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "pdconv.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "pdconv.labels" . | nindent 8 }}
      annotations:
        {{- if .Values.metrics.enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.metrics.port | quote }}
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets:
        {{- range .Values.image.pullSecrets }}
        - name: {{ quote . }}
        {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      securityContext:
        runAsNonRoot: true
        runAsUser: {{ int64 .Values.user }}
        runAsGroup: {{ int64 .Values.group }}
        fsGroup: {{ int64 .Values.group }}
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pdconvd
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          command: [pdconvd]
          args:
            {{- range .Values.roots }}
            - {{ printf "--%s=%s" (.readOnly | default false | ternary "read-only-root" "root") .path | quote }}
            {{- end }}
            - --state=/var/lib/pdconv/state
            - --transfer-quota={{ div (mul .Values.state.sizeGiB 1024 9) 10 }}MiB
            - --listen=$(PDCONV_SERVER)
            - --listen=0.0.0.0:{{ .Values.port }}
            - --tls-cert=/etc/pdconv/tls/tls.crt
            - --tls-key=/etc/pdconv/tls/tls.key
            {{- if .Values.clientCaSecret }}
            - --tls-client-ca=/etc/pdconv/client-ca/ca.crt
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - --metrics=0.0.0.0:{{ .Values.metrics.port }}
            {{- end }}
            - --memory={{ int64 .Values.memoryMiB }}MiB
            - --threads={{ .Values.threads }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          # The probes and `kubectl exec ... pdconv` also read these variables.
          env:
            - {name: PDCONV_SERVER, value: "unix:/run/pdconv/pdconvd.sock"}
            {{- if .Values.tokenSecret }}
            - {name: PDCONV_TOKEN_FILE, value: /etc/pdconv/token/token}
            {{- end }}
          ports:
            - {name: api, containerPort: {{ .Values.port }}}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
            {{- end }}
          startupProbe:
            {{- include "pdconv.probe" . | nindent 12 }}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            {{- include "pdconv.probe" . | nindent 12 }}
          livenessProbe:
            {{- include "pdconv.probe" . | nindent 12 }}
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            # The extra 128 MiB is for probes, socket buffers and pages on their way to disk.
            {{- $memory := printf "%dMi" (add .Values.memoryMiB 128) }}
            requests: {cpu: {{ quote .Values.cpuRequest }}, memory: {{ $memory }}}
            limits: {memory: {{ $memory }}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/pdconv}
            - {name: socket, mountPath: /run/pdconv}
            {{- range $name, $_ := $secrets }}
            - {name: {{ $name }}, mountPath: /etc/pdconv/{{ $name }}, readOnly: true}
            {{- end }}
            {{- range $index, $root := .Values.roots }}
            - name: root-{{ $index }}
              mountPath: {{ quote $root.path }}
              readOnly: {{ $root.readOnly | default false }}
            {{- end }}
      volumes:
        - {name: socket, emptyDir: {}}
        {{- range $name, $secret := $secrets }}
        - name: {{ $name }}
          secret: {secretName: {{ quote $secret }}, defaultMode: 0440}
        {{- end }}
        {{- range $index, $root := .Values.roots }}
        - name: root-{{ $index }}
          {{- toYaml $root.volume | nindent 10 }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.state.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.state.sizeGiB }}Gi}
