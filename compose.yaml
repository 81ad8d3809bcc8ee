services:
  mnemobot:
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

volumes:
  data:
  backups:
