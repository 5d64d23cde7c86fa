# A fleet: PostgreSQL, Temporal, its web UI and any number of workers. See docs/guides/fleet.md.
#
#   export OPENAI_API_KEY=... SANSHENG_MODEL=...
#   docker compose up --wait --scale worker=3
#   docker compose logs worker        # the dashboard's login link
#
# Neither Temporal nor its UI asks for a login, so every port is published on loopback only.
name: sansheng

x-password: &password
  PASSWORD_FILE: &password-file /secrets/postgres

services:
  # Makes the database's password on the first start. It lives in a volume that only these services mount.
  secrets:
    image: &postgres postgres:17.6-alpine
    network_mode: none
    environment: *password
    entrypoint: [sh, -euc]
    command:
      - |
        [ -s "$$PASSWORD_FILE" ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$$PASSWORD_FILE"
        echo "*:*:*:sansheng:$$(cat "$$PASSWORD_FILE")" >/secrets/pgpass
    volumes:
      - secrets:/secrets

  postgres:
    image: *postgres
    restart: unless-stopped
    depends_on:
      secrets: {condition: service_completed_successfully}
    environment:
      # The court's store is the database of this name. Temporal has two of its own.
      POSTGRES_USER: sansheng
      POSTGRES_PASSWORD_FILE: *password-file
    # Temporal's four services may each hold 30 connections, and each worker 16.
    command: [postgres, -c, max_connections=300]
    volumes:
      - postgres:/var/lib/postgresql/data
      - &secrets secrets:/secrets:ro
    healthcheck:
      # Over TCP, because the server that initialises the volume already answers on the Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sansheng]
      interval: 5s
      start_period: 2m

  # Runs before every start: it creates Temporal's schema, upgrades it, or does nothing.
  schema:
    image: temporalio/admin-tools:1.32.4 # the same version as the server
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      <<: *password
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: sansheng
    volumes: [*secrets]
    entrypoint: [sh, -euc]
    command:
      - |
        SQL_PASSWORD=$$(cat "$$PASSWORD_FILE")
        export SQL_PASSWORD
        migrate() {
          temporal-sql-tool --database "$$1" create-database
          temporal-sql-tool --database "$$1" setup-schema --version 0.0
          temporal-sql-tool --database "$$1" update-schema --schema-name "postgresql/v12/$$2"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  temporal:
    image: temporalio/server:1.32.4
    restart: unless-stopped
    depends_on:
      schema: {condition: service_completed_successfully}
    environment:
      <<: *password
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: sansheng
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: &dynamic-config /etc/temporal/dynamic.yaml
    volumes: [*secrets]
    configs:
      - source: dynamic
        target: *dynamic-config
    entrypoint: [sh, -euc]
    command:
      - POSTGRES_PWD=$$(cat "$$PASSWORD_FILE") exec /etc/temporal/entrypoint.sh
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      start_period: 2m

  ui:
    image: temporalio/ui:2.56.0
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: &namespace sansheng
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
      # The UI is served over plain HTTP, where some browsers drop a secure cookie.
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
      interval: 5s
      start_period: 1m

  worker:
    build: .
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    # The variables that config.yaml names, such as other providers' keys and chat tokens.
    env_file:
      - {path: .env, required: false}
    environment:
      OPENAI_BASE_URL:
      OPENAI_API_KEY:
      SANSHENG_MODEL:
      SANSHENG_LANG:
      SANSHENG_TEMPORAL: external
      SANSHENG_DATABASE_URL: postgres://sansheng@postgres/sansheng?sslmode=disable&passfile=/secrets/pgpass
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: *namespace
    # Each replica has a home of its own, in the image's anonymous volume. Nothing in it is needed to replace one.
    volumes: [*secrets]
    # The sandbox makes namespaces and mounts /proc, which Docker's defaults forbid. Without these
    # three options the workers run, and refuse commands.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined, no-new-privileges=true]
    cap_drop: [ALL]
    init: true
    # A worker that is told to stop waits for the replies that are being paid for.
    stop_grace_period: 10m
    ports:
      - 127.0.0.1:7891-7899:7891
    healthcheck:
      test: [CMD, curl, --fail, --silent, --output, /dev/null, "http://127.0.0.1:7891/healthz"]
      interval: 5s
      start_period: 2m

configs:
  dynamic:
    content: |
      # Nothing calls home.
      frontend.enableServerVersionCheck: [{value: false}]
      # With one server, more partitions only let a task and its poller wait in different ones.
      matching.numTaskqueueReadPartitions: [{value: 1}]
      matching.numTaskqueueWritePartitions: [{value: 1}]
      # The default of 20 reads a second adds up to 50 ms to every hop.
      history.transferProcessorMaxPollRPS: [{value: 1000}]
      # A stopping worker has its polls answered, so that no task is lost on its way to it.
      frontend.enableCancelWorkerPollsOnShutdown: [{value: true}]

volumes:
  postgres:
  secrets:
