# Scrapes the exporters of stack.yaml, and gives their series the labels `cluster`, `node` and `task`.

global:
  scrape_interval: 5s

scrape_configs:
  - job_name: cadvisor
    dockerswarm_sd_configs:
      - host: unix:///var/run/docker.sock
        role: tasks
        port: 8080
        refresh_interval: 5s
        filters:
          - { name: service, values: [shop_cadvisor] }
          - { name: desired-state, values: [running] }
    relabel_configs: &place
      - source_labels: [__meta_dockerswarm_node_label_downbeat_cluster]
        target_label: cluster
      - source_labels: [__meta_dockerswarm_node_hostname]
        target_label: node
      # A node in no cluster is not the orchestrator's concern.
      - source_labels: [cluster]
        regex: .+
        action: keep
    metric_relabel_configs:
      # Only the services that shop.orch declares are tasks.
      - source_labels: [container_label_com_docker_swarm_service_name]
        regex: (shop_web|shop_api)
        target_label: task

  - job_name: node-exporter
    dockerswarm_sd_configs:
      - host: unix:///var/run/docker.sock
        role: tasks
        port: 9100
        refresh_interval: 5s
        filters:
          - { name: service, values: [shop_node-exporter] }
          - { name: desired-state, values: [running] }
    relabel_configs: *place
