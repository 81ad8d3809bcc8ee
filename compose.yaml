x-bot: &bot
  build: .
  restart: unless-stopped
  # Without one here, `docker compose run --rm mnemobot setup` writes a .env into the volume.
  env_file:
    - path: .env
      required: false
  # These win over .env, whose paths are the host's.
  environment:
    MNEMOBOT_DATA_DIR: /data/memory
    MNEMOBOT_BACKUP_DIR: /backups
  volumes:
    - data:/data
    - backups:/backups
  # For a model server on this machine, as http://host.docker.internal:11434/v1.
  extra_hosts:
    - host.docker.internal:host-gateway
  stop_grace_period: 30s
  read_only: true
  tmpfs:
    - /tmp
  cap_drop:
    - ALL
  security_opt:
    - no-new-privileges:true
  logging:
    driver: local

services:
  mnemobot: *bot

  # The profile `postgres` adds a second process and their database: see docs/running/scaling.md#with-docker.
  mnemobot-2:
    <<: *bot
    profiles: [postgres]
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: pgvector/pgvector:pg18
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_USER: mnemobot
      # From .env, where the bots read it too. With none, PostgreSQL refuses to start.
      POSTGRES_PASSWORD: ${PGPASSWORD:-}
    volumes:
      - postgres:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --username=mnemobot]
      interval: 5s
      start_period: 5m
    stop_grace_period: 1m
    security_opt:
      - no-new-privileges:true
    logging:
      driver: local

volumes:
  data:
  backups:
  postgres:
