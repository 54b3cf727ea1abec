{{- define "taskward.labels" -}}
app.kubernetes.io/name: taskward
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root context and a part: gateway or runner. */}}
{{- define "taskward.partLabels" -}}
{{ include "taskward.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}
