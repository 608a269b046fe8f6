x-worker: &worker
  image: example/worker
  restart: unless-stopped
  depends_on:
    db: {condition: service_healthy}

services:
  db:
    image: postgres:17
    restart: unless-stopped
  mailer: *worker
  indexer: *worker
  shop:
    image: example/shop
    ports: ["8080:80"]
  admin:
    image: example/admin
    profiles: [staff]
    ports: ["8080:3000"]
