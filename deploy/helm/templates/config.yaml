apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  labels: {{- include "taskward.labels" . | nindent 4 }}
data: {{- merge (dict "taskward.yaml" (toYaml .Values.config)) .Values.files | toYaml | nindent 2 }}
