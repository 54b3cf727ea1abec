{{- if .Values.monitoring.enabled }}
{{- $labels := merge (include "taskward.labels" . | fromYaml) .Values.monitoring.labels | toYaml }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}
  labels: {{- $labels | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "taskward.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      authorization:
        credentials: { name: {{ quote .Values.secret }}, key: METRICS_KEY }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  labels: {{- $labels | nindent 4 }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  labels:
    grafana_dashboard: '1'
    {{- $labels | nindent 4 }}
data:
  taskward.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
