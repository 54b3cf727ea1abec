store: ${DATABASE_URL}
keys:
  admin: { secret: '${ADMIN_KEY}', role: admin }
  prometheus: { secret: '${METRICS_KEY}', role: metrics }
roles:
  metrics: {}
