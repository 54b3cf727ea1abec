global: { checkNewVersion: false, sendAnonymousUsage: false }
entryPoints:
  web:
    address: ':80'
    http:
      redirections:
        entryPoint: { to: websecure, scheme: https }
  websecure:
    address: ':443'
providers:
  file: { filename: /etc/traefik/routes.yaml }
