apiVersion: v2
name: taskward
description: Taskward's gateways and runners on a PostgreSQL of yours, behind Traefik.
version: 0.1.0
kubeVersion: '>=1.30.0-0'
