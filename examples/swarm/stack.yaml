# A shop of two services, and the monitoring that shop.orch reads. Deploy it under the name `shop`.
# It publishes no port, since a swarm would open it on every address of every node.

services:
  web:
    image: caddy:2.10-alpine
    command: [caddy, reverse-proxy, --from, ":80", --to, "api:80"]
    networks: [app]
    deploy: &app
      placement:
        constraints: [node.labels.downbeat.cluster==edge]
      # The queries measure a container against its limits, so one without limits has no samples.
      resources:
        limits: { cpus: "0.25", memory: 128M }
      # A lone replica keeps serving while it moves.
      update_config:
        order: start-first

  api:
    image: traefik/whoami:v1.11
    networks: [app]
    deploy: *app

  cadvisor:
    image: ghcr.io/google/cadvisor:v0.60.5
    command:
      - --docker_only
      # Each scrape has to find a new sample, also of an idle container.
      - --housekeeping_interval=2s
      - --allow_dynamic_housekeeping=false
      - --store_container_labels=false
      - --whitelisted_container_labels=com.docker.swarm.service.name
    volumes:
      - /:/rootfs:ro
      - /var/run:/var/run:ro
      - /sys:/sys:ro
      - /var/lib/docker:/var/lib/docker:ro
    networks: [monitoring]
    deploy: &everywhere
      mode: global
      endpoint_mode: dnsrr

  # A container sees its node's CPUs and memory, so this needs no mount.
  node-exporter:
    image: quay.io/prometheus/node-exporter:v1.9.1
    command: [--collector.disable-defaults, --collector.cpu, --collector.meminfo]
    networks: [monitoring]
    deploy: *everywhere

  prometheus:
    image: quay.io/prometheus/prometheus:v3.5.0
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus]
    # It finds its targets through a manager's socket, which only root may open. That socket controls the whole swarm,
    # so attach nothing that you do not trust to the network `monitoring`.
    user: "0"
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock:ro
      - metrics:/prometheus
    configs:
      - source: prometheus
        target: /etc/prometheus/prometheus.yml
    networks: [monitoring]
    deploy:
      endpoint_mode: dnsrr
      placement:
        constraints: [node.role==manager]

# `docker run --network` can join these, to load the shop or to reach Prometheus.
networks:
  app:
    attachable: true
  monitoring:
    attachable: true

volumes:
  metrics:

configs:
  prometheus:
    file: prometheus.yml
