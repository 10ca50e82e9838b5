name: gam

services:
  gam:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    env_file:
      - path: .env
        required: false
    environment:
      GAM_DATABASE_URL: postgresql://gam@postgres:5432/gam
      # Outside the URL, a password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:-gam}
      GAM_CACHE_DIR: /var/cache/gam
      # GAM binds every address of its container. The host publishes it on loopback alone.
      GAM_ALLOW_UNAUTHENTICATED: "true"
      GAM_ALLOWED_HOSTS: gam,${GAM_ALLOWED_HOSTS:-}
    ports:
      - 127.0.0.1:${PUBLISHED_PORT:-5000}:5000
    volumes:
      - models:/var/cache/gam
    # GAM gives requests in flight a minute to finish.
    stop_grace_period: 70s

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    # The log settings keep errors, which can quote a memory, out of the log.
    command: >-
      postgres -c shared_buffers=256MB -c jit=off
      -c log_min_messages=log -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: gam
      POSTGRES_DB: gam
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-gam}
    shm_size: 512mb
    volumes:
      # From version 18, the image keeps its data in a versioned folder below this one.
      - data:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the image's set-up runs a temporary server on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gam]
      interval: 5s
      timeout: 5s
      start_period: 1m

volumes:
  data:
  models:
