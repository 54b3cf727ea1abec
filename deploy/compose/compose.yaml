# 2 gateways and 3 runners on one PostgreSQL, behind Traefik. See docs/deploy.md.
name: taskward

x-taskward: &taskward
  build: { context: ../.., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  cpus: 2
  mem_limit: 1g
  stop_grace_period: 30s
  # The folder, since a mounted file does not follow an editor's save.
  volumes: ['./config:/etc/taskward:ro']
  env_file: .env
  environment:
    HOME: /tmp
    TASKWARD_CONFIG: /etc/taskward/taskward.yaml
    DATABASE_URL: postgres://taskward:${POSTGRES_PASSWORD:?set it in .env}@postgres/taskward
  depends_on:
    postgres: { condition: service_healthy }

x-gateway: &gateway
  <<: *taskward
  command: [serve, --host, 0.0.0.0, --only, gateway]
  networks:
    default: { aliases: [gateway] }

services:
  gateway-1: *gateway
  gateway-2: *gateway

  runner:
    <<: *taskward
    command: [serve, --host, 0.0.0.0, --only, runner]
    deploy: { replicas: 3 }

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: taskward
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, taskward]
      interval: 2s
      retries: 30

  traefik:
    image: traefik:v3.7
    restart: unless-stopped
    ports: ['80:80', '443:443']
    volumes: ['./traefik:/etc/traefik:ro']

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ['127.0.0.1:9090:9090']
    secrets: [metrics_key]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

secrets:
  metrics_key: { environment: METRICS_KEY }

volumes:
  postgres:
  prometheus:
