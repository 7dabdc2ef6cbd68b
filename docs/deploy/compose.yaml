name: soulsite

x-soulsite: &soulsite
  build: {context: ../.., dockerfile: docs/deploy/Dockerfile}
  restart: unless-stopped
  environment:
    SOUL_POSTGRES_DSN: postgresql://soulsite:${POSTGRES_PASSWORD:?letters and digits}@postgres/soulsite
    REDIS_URL: redis://redis:6379/0
    SOUL_SECRET_KEY: ${SOUL_SECRET_KEY:?50 or more random characters}
    SOUL_PUBLIC_URL: ${SOUL_PUBLIC_URL:-}
    FORWARDED_ALLOW_IPS: "*" # The port below is open to this machine alone.
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *soulsite
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]
  worker:
    <<: *soulsite
    command: [worker]
    deploy: {replicas: 2}
  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    shm_size: 1gb
    environment:
      POSTGRES_USER: soulsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, localhost, -U, soulsite], interval: 3s, retries: 20}
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  data:
  postgres:
