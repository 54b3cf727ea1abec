apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "taskward.labels" . | nindent 4 }}
spec:
  selector: {{- include "taskward.partLabels" (list . "gateway") | nindent 4 }}
  ports:
    - { name: http, port: 8700, targetPort: http }
{{- if .Values.ingress.enabled }}
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  name: {{ .Release.Name }}-each-address
  labels: {{- include "taskward.labels" . | nindent 4 }}
spec:
  rateLimit: {{- toYaml .Values.ingress.rateLimit | nindent 4 }}
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "taskward.labels" . | nindent 4 }}
spec:
  entryPoints: [{{ quote .Values.ingress.entryPoint }}]
  routes:
    - kind: Rule
      match: Host(`{{ required "Set `ingress.host`, or `ingress.enabled` to false." .Values.ingress.host }}`)
      middlewares:
        - name: {{ .Release.Name }}-each-address
      services:
        # One address stays with one gateway, where its answers to a server's questions must arrive.
        - { name: {{ .Release.Name }}, port: http, strategy: hrw }
  tls:
    secretName: {{ quote .Values.ingress.tlsSecret }}
{{- end }}
