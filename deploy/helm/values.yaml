# Required: an image built from deploy/Dockerfile, with its tag.
image: ''
imagePullSecrets: []

# A Secret of yours. All its keys become environment variables.
# It needs DATABASE_URL, TASKWARD_SECRET, ADMIN_KEY, METRICS_KEY and whatever else `config` reads.
secret: taskward

# taskward.yaml. Running pods take up a change without a restart.
config:
  store: ${DATABASE_URL}
  keys:
    admin: { secret: '${ADMIN_KEY}', role: admin }
    prometheus: { secret: '${METRICS_KEY}', role: metrics }
  roles:
    metrics: {}

# More files beside it, by name, such as an OpenAPI document.
files: {}
# More variables, by name, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: {}

gateway:
  replicas: 2
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { cpu: '2', memory: 1Gi }

runner:
  replicas: 3
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { cpu: '2', memory: 1Gi }

# Needs Traefik 3.6 or later with its CRDs.
ingress:
  enabled: true
  # Required.
  host: ''
  entryPoint: websecure
  tlsSecret: taskward-tls
  # For each client address. Any field of Traefik's rateLimit may be added.
  rateLimit: { average: 5, period: 1s, burst: 20 }

# Needs the Prometheus Operator. Adds the scrape, the alerts, and the dashboard for Grafana's sidecar.
monitoring:
  enabled: false
  # What your Prometheus selects monitors and rules by.
  labels: {}
