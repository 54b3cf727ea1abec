# No buffering or compress middleware belongs here: both hold back streamed events.
http:
  routers:
    taskward:
      rule: PathPrefix(`/`)
      entryPoints: [websecure]
      middlewares: [each-address]
      service: gateways
      tls: {}
  middlewares:
    each-address:
      rateLimit: { average: 5, period: 1s, burst: 20 }
  services:
    gateways:
      loadBalancer:
        # One address stays with one gateway, where its answers to a server's questions must arrive.
        strategy: hrw
        servers:
          - url: http://gateway-1:8700
          - url: http://gateway-2:8700
        healthCheck: { path: /healthz, interval: 2s, timeout: 1500ms }

# Without these two files Traefik serves a self-signed certificate.
tls:
  certificates:
    - { certFile: /etc/traefik/cert.pem, keyFile: /etc/traefik/key.pem }
