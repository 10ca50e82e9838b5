name: gam

# Outside a URL, a password needs no escaping.
x-password: &password
  PGPASSWORD: ${POSTGRES_PASSWORD:-gam}

x-settings: &settings
  <<: *password
  GAM_CACHE_DIR: /var/cache/gam
  # GAM binds every address of its container. The host publishes it on loopback alone.
  GAM_ALLOW_UNAUTHENTICATED: "true"
  GAM_ALLOWED_HOSTS: gam,gam-cluster,${GAM_ALLOWED_HOSTS:-}

x-gam: &gam
  build: .
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  volumes:
    - models:/var/cache/gam
  # GAM gives requests in flight a minute to finish.
  stop_grace_period: 70s

x-postgres: &postgres
  restart: unless-stopped
  environment:
    <<: *password
    POSTGRES_USER: gam
    POSTGRES_DB: gam
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-gam}
  shm_size: 512mb
  healthcheck:
    # Over TCP, since the image's set-up runs a temporary server on the socket.
    test: [CMD, pg_isready, --host=127.0.0.1, --username=gam]
    interval: 5s
    timeout: 5s
    start_period: 1m

x-set-up: &set-up
  image: pgvector/pgvector:pg18
  environment: *password
  configs: [service_role.sql]

x-node: &node
  <<: *postgres
  profiles: [cluster]
  build:
    dockerfile_inline: |
      FROM citusdata/citus:14.1.0
      RUN apt-get update && apt-get install -y --no-install-recommends postgresql-18-pgvector \
          && rm -rf /var/lib/apt/lists/*
  # Moving a shard while it is in use takes logical replication.
  command: >-
    postgres -c shared_buffers=256MB -c jit=off -c max_connections=300 -c wal_level=logical
    -c log_min_messages=log -c log_min_error_statement=panic -c log_error_verbosity=terse

services:
  gam:
    <<: *gam
    depends_on:
      set-up: { condition: service_completed_successfully }
    environment:
      <<: *settings
      GAM_DATABASE_URL: postgresql://gam_service@postgres:5432/gam
    ports:
      - 127.0.0.1:${PUBLISHED_PORT:-5000}:5000

  set-up:
    <<: *set-up
    depends_on:
      postgres: { condition: service_healthy }
    command: psql -Xq1 --file=/service_role.sql postgresql://gam@postgres:5432/gam

  postgres:
    <<: *postgres
    image: pgvector/pgvector:pg18
    # The log settings keep errors, which can quote a memory, out of the log.
    command: >-
      postgres -c shared_buffers=256MB -c jit=off
      -c log_min_messages=log -c log_min_error_statement=panic -c log_error_verbosity=terse
    volumes:
      # From version 18, the image keeps its data in a versioned folder below this one.
      - data:/var/lib/postgresql

  # A second GAM, on Citus: docker compose up gam-cluster
  gam-cluster:
    <<: *gam
    profiles: [cluster]
    depends_on:
      distribute: { condition: service_completed_successfully }
    environment: &cluster-settings
      <<: *settings
      GAM_DATABASE_URL: postgresql://gam_service@coordinator:5432/gam
    ports:
      - 127.0.0.1:${CLUSTER_PORT:-5001}:5000

  distribute:
    <<: *gam
    profiles: [cluster]
    restart: "no"
    depends_on:
      set-up-cluster: { condition: service_completed_successfully }
    environment: *cluster-settings
    command: distribute

  set-up-cluster:
    <<: *set-up
    profiles: [cluster]
    depends_on:
      coordinator: { condition: service_healthy }
      worker-1: { condition: service_healthy }
      worker-2: { condition: service_healthy }
    command: >-
      psql -Xq --set=ON_ERROR_STOP=on
      --command="SELECT citus_set_coordinator_host('coordinator', 5432)"
      --command="SELECT citus_add_node('worker-1', 5432)"
      --command="SELECT citus_add_node('worker-2', 5432)"
      --file=/service_role.sql postgresql://gam@coordinator:5432/gam

  coordinator:
    <<: *node
    volumes: [coordinator:/var/lib/postgresql]

  worker-1:
    <<: *node
    volumes: [worker-1:/var/lib/postgresql]

  worker-2:
    <<: *node
    volumes: [worker-2:/var/lib/postgresql]

configs:
  service_role.sql:
    file: app/runtime/postgres/service_role.sql

volumes:
  data:
  models:
  coordinator:
  worker-1:
  worker-2:
