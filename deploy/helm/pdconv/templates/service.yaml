apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "pdconv.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "pdconv.labels" . | nindent 4 }}
  ports:
    - {name: api, port: {{ .Values.port }}, targetPort: api}
    {{- if .Values.metrics.enabled }}
    - {name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics}
    {{- end }}
