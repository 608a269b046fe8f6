services:
  edge:
    image: example/edge
    ports:
      - {target: 443, published: 443, mode: host}
    deploy:
      replicas: 3
      update_config: {order: start-first}
  api:
    image: example/api
    deploy:
      replicas: 2
