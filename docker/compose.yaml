# Copy example.env to .env and fill it in, then run `docker compose up --detach --build` in this folder.
name: evalplatform

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-app: &app
  <<: *service
  init: true
  env_file: [.env]
  environment:
    EVALPLATFORM_URL: ${EVALPLATFORM_URL:?Set it in .env}
    DATABASE_URL: postgres://evalplatform:${POSTGRES_PASSWORD:?Set it in .env}@database:5432/evalplatform
    BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@broker:6379/0
  stop_grace_period: 30s

x-worker: &worker
  <<: *app
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: worker-cpu
    args:
      TORCH_CPU_INDEX: ${TORCH_CPU_INDEX:-}
  volumes: ["data:/data", "model-cache:/cache"]
  depends_on:
    # The web server migrates the database first.
    web: {condition: service_healthy}

services:
  proxy:
    <<: *service
    build: {context: .., dockerfile: docker/Dockerfile, target: proxy}
    cap_add: [NET_BIND_SERVICE]
    environment:
      EVALPLATFORM_URL: ${EVALPLATFORM_URL:?Set it in .env}
    ports: ["80:80", "443:443"]
    volumes: ["certificates:/data"]

  web:
    <<: *app
    build: {context: .., dockerfile: docker/Dockerfile, target: web}
    volumes: ["data:/data", "backups:/backups"]
    depends_on:
      database: {condition: service_healthy}
      broker: {condition: service_healthy}

  worker:
    <<: *worker
    command: [evalplatform, worker, --queue=cpu]

  models-cpu:
    <<: *worker
    profiles: [cpu]
    command: [evalplatform, worker, --queue=gpu]

  models-cuda:
    <<: *worker
    profiles: [gpu]
    build: {context: .., dockerfile: docker/Dockerfile, target: worker-cuda}
    command: [evalplatform, worker, --queue=gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  database:
    <<: *service
    image: postgres:17
    user: postgres
    command: [postgres, -c, max_connections=200]
    shm_size: 256mb
    environment:
      POSTGRES_USER: evalplatform
      POSTGRES_DB: evalplatform
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the first start's temporary server answers only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=evalplatform]
      interval: 5s
      start_period: 1m

  broker:
    <<: *service
    image: redis:7
    user: redis
    # Keeps nothing on disk: the database knows which jobs are owed.
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s

volumes:
  backups:
  certificates:
  data:
  database:
  model-cache:
