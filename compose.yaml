# Copy .env.example to .env and fill it in, then: docker compose up --build --wait
name: hindsight

x-hindsight: &hindsight
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    # Empty, so that a .env shared with a program outside Compose cannot point elsewhere.
    HINDSIGHT_DB: ""
    POSTGRES_URL: ""
    REDIS_URL: ""
    HINDSIGHT_MCP_HOST: 0.0.0.0
    HINDSIGHT_MCP_PORT: "8080"
    HINDSIGHT_MCP_TOKEN: ${HINDSIGHT_MCP_TOKEN:?Set HINDSIGHT_MCP_TOKEN in .env}
    HINDSIGHT_WAIT_SECONDS: ${HINDSIGHT_WAIT_SECONDS:-60}
    POSTGRES_HOST: postgres:5432
    POSTGRES_DB: ${POSTGRES_DB:-hindsight}
    POSTGRES_USER: ${POSTGRES_USER:-hindsight}
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    REDIS_HOST: redis:6379
    REDIS_PASSWORD: ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    NEO4J_HOST: ${NEO4J_HOST:-}
    NEO4J_PASSWORD: ${NEO4J_HOST:+${NEO4J_PASSWORD}}
  volumes:
    - models:/home/hindsight/.cache

services:
  server:
    <<: *hindsight
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
      neo4j: { condition: service_healthy, required: false }
    ports:
      - ${HINDSIGHT_PUBLISH:-127.0.0.1:8080}:8080

  consolidation:
    <<: *hindsight
    command: [consolidate, --all, --every, 7d]
    depends_on:
      server: { condition: service_healthy }
    # It serves no HTTP. This asks whether it can reach its servers.
    healthcheck:
      test: [CMD, hindsight-memory, list, --limit, "1"]
      interval: 5m
      timeout: 90s
      start_period: 90s

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 512mb
    environment:
      POSTGRES_DB: ${POSTGRES_DB:-hindsight}
      POSTGRES_USER: ${POSTGRES_USER:-hindsight}
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP: the server that sets up a new volume listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --requirepass
      - ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 30s

  neo4j:
    image: neo4j:5.26-community
    profiles: [neo4j]
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD in .env, even if Neo4j stays off}
      NEO4J_dbms_usage__report_enabled: "false"
    volumes:
      - neo4j:/data
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:7474"]
      interval: 5s
      start_period: 120s

volumes:
  models:
  postgres:
  redis:
  neo4j:
