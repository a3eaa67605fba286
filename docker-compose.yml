# The three secrets have no defaults: docs/cluster.md shows how to put them in .env.
name: banditgrid

x-urls: &urls
  BANDITGRID_DATABASE_URL: postgresql://banditgrid:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/banditgrid
  BANDITGRID_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0

x-banditgrid: &banditgrid
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  volumes:
    - kernels:/home/banditgrid/kernels
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  api:
    <<: *banditgrid
    command: [banditgrid, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *urls
      BANDITGRID_TOKEN: ${BANDITGRID_TOKEN:?set it in .env}
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 10s
      start_period: 30s

  worker: &worker
    <<: *banditgrid
    command: [banditgrid, worker]
    environment:
      <<: *urls
      BANDITGRID_THREADS: "${BANDITGRID_THREADS:-}"
    healthcheck:
      test: [CMD, python, -m, banditgrid.worker.health]
      interval: 60s
      timeout: 20s
      start_period: 30s

  # With `--profile gpu`, on a host that has NVIDIA's Container Toolkit.
  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    command: [postgres, --max_connections=300, --max_wal_size=4GB]
    shm_size: 256mb
    environment:
      POSTGRES_USER: banditgrid
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, banditgrid]
      interval: 5s

  redis:
    image: redis:7-bookworm
    user: redis
    restart: unless-stopped
    # It keeps nothing that matters, so it writes nothing to disk.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s

volumes:
  kernels:
  postgres:
