# The keys that Compose 5.5 and `docker stack deploy` take, and what each may hold. `schema.rs` applies this.
#
#   a scalar       the kinds that a value may be of: text, number, integer, flag, duration, size, empty, any, or =WORD
#   [X]            a list of X
#   {set: X}       such a list, with no item twice
#   {or: [X, Y]}   either
#   any other map  its keys. `*` is any other key, and `KEY!` is required
#
# A key or a kind that ends in @compose or @stack is only that one's. One that ends in @3.N is in stacks from that
# version on. Compose takes keys that start with `x-` in every map, and a stack where `x-` is listed.

shared:
  - &texts {set: text}
  - &one_or_more {or: [text, *texts]}
  - &pairs {or: [{"*": text number empty flag@compose}, *texts]}
  - &options {"*": text number}
  - &command {or: [text empty@compose, [text]]}
  - &hosts {or: [{"*": {or: [text number@stack empty@stack, [text]]}}, *texts]}
  - &grants [{or: [text, {source: text, target: text, uid: text, gid: text, mode: number, "*@stack": any}]}]
  - &ulimits {"*": {or: [integer, {soft!: integer, hard!: integer}]}}
  - &external {or: [flag, {name: text}]}
  - &rates [{path: text, rate: integer size}]
  - &hooks [{command!: *command, user: text, privileged: flag, working_dir: text, environment: *pairs}]
  - &replacement
    order@3.4: =start-first =stop-first
    parallelism: integer
    delay: duration
    monitor: duration
    failure_action: text
    max_failure_ratio: number

top:
  x-@3.4: any
  version: text
  name@compose: text
  include@compose: [{or: [text, {path: *one_or_more, env_file: *one_or_more, project_directory: text}]}]
  models@compose: {"*": {model!: text, name: text, context_size: integer, runtime_flags: [text]}}
  networks:
    "*":
      or:
        - empty
        - x-@3.7: any
          name@3.5: text
          external: *external
          driver: text
          driver_opts: *options
          internal: flag
          attachable@3.2: flag
          enable_ipv4@compose: flag
          enable_ipv6@compose: flag
          labels: *pairs
          ipam:
            driver: text
            options@compose: {"*": text}
            config: [{subnet: text, ip_range@compose: text, gateway@compose: text, aux_addresses@compose: {"*": text}}]
  volumes:
    "*":
      or:
        - empty
        - {x-@3.7: any, name@3.4: text, external: *external, driver: text, driver_opts: *options, labels: *pairs}
  secrets@3.1:
    "*":
      x-@3.7: any
      name@3.5: text
      external: *external
      file: text
      environment@compose: text
      labels: *pairs
      driver@3.8: text
      driver_opts@3.8: *options
      template_driver@3.8: text
  configs@3.3:
    "*":
      x-@3.7: any
      name@3.5: text
      external: *external
      file: text
      content@compose: text
      environment@compose: text
      labels: *pairs
      template_driver@3.8: text

service:
  x-@3.7: any

  # What runs.
  image: text
  command: *command
  entrypoint: *command
  working_dir: text
  user: text
  environment: *pairs
  env_file: {or: [text, [{or: [text, {path!@compose: text, format@compose: text, required@compose: flag}]}]]}
  labels: *pairs
  label_file@compose: {or: [text, [text]]}
  annotations@compose: *pairs
  container_name: text
  platform@compose: text
  runtime@compose: text
  pull_policy@compose: text
  pull_refresh_after@compose: text
  provider@compose: {type!: text, options: {"*": any}}
  models@compose: {or: [*texts, {"*": {or: [empty, {endpoint_var: text, model_var: text}]}}]}
  extends@compose: {or: [text, {service!: text, file: text}]}
  profiles@compose: [text]
  develop@compose: {or: [empty, {watch: [{path!: text, action!: text, "*": any}]}]}
  build:
    or:
      - text
      - "*@stack": any
        context: text
        dockerfile: text
        dockerfile_inline: text
        target: text
        args: *pairs
        labels: *pairs
        tags: [text]
        platforms: [text]
        additional_contexts: *pairs
        cache_from: [text]
        cache_to: [text]
        no_cache: flag
        no_cache_filter: *one_or_more
        pull: flag
        network: text
        extra_hosts: *hosts
        ssh: *pairs
        secrets: *grants
        entitlements: [text]
        privileged: flag
        isolation: text
        shm_size: integer size
        ulimits: *ulimits
        provenance: text flag
        sbom: text flag

  # Its life.
  depends_on:
    or:
      - *texts
      - "*@compose":
          condition!: =service_started =service_healthy =service_completed_successfully
          required: flag
          restart: flag
  healthcheck:
    test: {or: [text, [text]]}
    disable: flag
    retries: number
    interval: duration
    timeout: duration
    start_period@3.4: duration
    start_interval@3.12: duration
  restart: text
  scale@compose: integer
  init@3.7: flag
  attach@compose: flag
  stdin_open: flag
  tty: flag
  stop_signal: text
  stop_grace_period: duration
  pre_start@compose: [{"*": any}]
  post_start@compose: *hooks
  pre_stop@compose: *hooks
  logging: {driver: text, options: {"*": text number empty}}
  deploy:
    or:
      - empty
      - mode: text
        replicas: integer
        endpoint_mode@3.2: text
        labels: *pairs
        update_config: *replacement
        rollback_config@3.7: *replacement
        restart_policy: {condition: text, max_attempts: integer, delay: duration, window: duration}
        placement: {constraints: [text], preferences@3.3: [{spread: text}], max_replicas_per_node@3.8: integer}
        resources:
          limits: {cpus: number@compose text@stack, memory: size, pids@3.9: integer}
          reservations:
            cpus: number@compose text@stack
            memory: size
            generic_resources@3.5: [{discrete_resource_spec: {kind: text, value: number}}]
            devices@compose: [{capabilities!: *texts, count: text integer, device_ids: *texts, driver: text, options: *pairs}]

  # Its network.
  ports:
    - or:
        - text number
        - target@3.2: integer
          published@3.2: integer text@compose
          protocol@3.2: text
          mode@3.2: text
          host_ip@compose: text
          name@compose: text
          app_protocol@compose: text
  expose: [text number]
  network_mode: text
  networks:
    or:
      - *texts
      - "*":
          or:
            - empty
            - aliases: [text]
              ipv4_address: text
              ipv6_address: text
              driver_opts@3.13: *options
              interface_name@compose: text
              link_local_ips@compose: [text]
              mac_address@compose: text
              priority@compose: number
              gw_priority@compose: number
  links: [text]
  external_links: *texts
  extra_hosts: *hosts
  hostname: text
  domainname: text
  mac_address: text
  dns: {or: [text, [text]]}
  dns_search: {or: [text, [text]]}
  dns_opt@compose: [text]

  # Its storage.
  volumes:
    - or:
        - text
        - type!@3.2: =bind =volume =tmpfs =cluster =npipe =image
          source@3.2: text
          target@3.2: text
          read_only@3.2: flag
          consistency@3.2: text
          bind@3.2: {propagation: text, create_host_path: flag, recursive: text, selinux: text}
          volume@3.2: {nocopy: flag, subpath: text, labels: *pairs}
          tmpfs@3.6: {size: integer size@compose, mode: number}
          image@compose: {subpath: text}
  volumes_from@compose: *texts
  tmpfs: {or: [text, [text]]}
  read_only: flag
  secrets@3.1: *grants
  configs@3.3: *grants
  storage_opt@compose: {"*": any}
  shm_size: number size

  # Its rights and namespaces.
  privileged: flag
  cap_add: [text]
  cap_drop: [text]
  security_opt: *texts
  group_add@compose: {set: text number}
  credential_spec@3.3: {file: text, registry: text, config@3.8: text}
  devices: [{or: [text, {source!@compose: text, target@compose: text, permissions@compose: text}]}]
  device_cgroup_rules@compose: *texts
  gpus@compose: {or: [=all, [{"*": any}]]}
  use_api_socket@compose: flag
  sysctls: *pairs
  isolation@3.5: text
  ipc: text
  pid: text empty
  uts@compose: text
  userns_mode: text
  cgroup@compose: =host =private
  cgroupns_mode@stack: text
  cgroup_parent: text

  # Its share of the host.
  ulimits: *ulimits
  cpus@compose: number
  cpuset@compose: text
  cpu_count@compose: integer
  cpu_percent@compose: integer
  cpu_shares@compose: number
  cpu_quota@compose: number
  cpu_period@compose: number
  cpu_rt_period@compose: number text
  cpu_rt_runtime@compose: number text
  mem_limit@compose: number size
  mem_reservation@compose: integer size
  memswap_limit@compose: number size
  mem_swappiness@compose: integer
  oom_kill_disable@compose: flag
  oom_score_adj@3.13: integer
  pids_limit@compose: number
  blkio_config@compose:
    weight: integer
    weight_device: [{path: text, weight: integer}]
    device_read_bps: *rates
    device_read_iops: *rates
    device_write_bps: *rates
    device_write_iops: *rates
