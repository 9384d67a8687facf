{{- define "pdconv.labels" -}}
app.kubernetes.io/name: pdconv
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* The kubelet's own gRPC probe speaks no TLS, so this one asks over a Unix socket. */}}
{{- define "pdconv.probe" -}}
exec:
  command: [pdconv, health]
timeoutSeconds: 5
{{- end }}

{{- /* A secret that is not named has no volume. */}}
{{- define "pdconv.secrets" -}}
{{- range $name, $secret := dict "tls" .Values.tlsSecret "token" .Values.tokenSecret "client-ca" .Values.clientCaSecret }}
{{- if $secret }}
{{ $name }}: {{ $secret | quote }}
{{- end }}
{{- end }}
{{- end }}
