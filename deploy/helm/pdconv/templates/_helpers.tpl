{{- define "pdconv.labels" -}}
app.kubernetes.io/name: pdconv
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* The kubelet's own gRPC probe cannot use TLS, so this probe asks over a Unix socket. */}}
{{- define "pdconv.probe" -}}
exec:
  command: [pdconv, health]
timeoutSeconds: 5
{{- end }}

{{- /* This maps volume names to secrets, and leaves out each secret whose name is empty. */}}
{{- define "pdconv.secrets" -}}
{{- range $name, $secret := dict "tls" .Values.tlsSecret "token" .Values.tokenSecret "client-ca" .Values.clientCaSecret }}
{{- if $secret }}
{{ $name }}: {{ $secret | quote }}
{{- end }}
{{- end }}
{{- end }}
