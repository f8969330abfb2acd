# The targets are web (no torch), worker-cpu, worker-cuda and proxy. Build from the repository's root.
FROM python:3.11-slim AS source
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY evalplatform evalplatform
COPY generation generation
COPY static static
COPY templates templates
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheels .

FROM python:3.11-slim AS base
ENV PYTHONUNBUFFERED=1 \
    PIP_NO_CACHE_DIR=1 \
    PIP_CONSTRAINT=/opt/constraints.txt \
    EVALPLATFORM_HOME=/data \
    EVALPLATFORM_LOG_FORMAT=json \
    HF_HOME=/cache
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 1000 --create-home evalplatform \
    && install -d -o evalplatform -g evalplatform -m 700 /data /backups /cache
COPY constraints.txt /opt/
COPY --from=source /wheels /wheels
WORKDIR /data

FROM base AS web
RUN pip install /wheels/*.whl
USER 1000
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=15s --start-period=5m \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"]
CMD ["evalplatform", "serve", "--no-workers", "--host=0.0.0.0", "--port=8000"]

FROM base AS worker
HEALTHCHECK --interval=60s --timeout=45s --start-period=2m CMD ["evalplatform", "status", "--worker-here"]
CMD ["evalplatform", "worker"]

FROM worker AS worker-cpu
# PyTorch's own index has a build without the CUDA libraries. Without one, pip's default build is used.
ARG TORCH_CPU_INDEX=""
RUN if [ -n "$TORCH_CPU_INDEX" ]; then pip install --no-deps --index-url "$TORCH_CPU_INDEX" torch; fi \
    && pip install "$(echo /wheels/*.whl)[generation]" \
    && evalplatform install_spacy_model
USER 1000

FROM worker AS worker-cuda
# torch brings the CUDA libraries and the host the driver. Triton compiles its launchers with gcc.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/* \
    && pip install "$(echo /wheels/*.whl)[generation]" \
    && evalplatform install_spacy_model
USER 1000

FROM caddy:2-alpine AS proxy
RUN adduser -D -u 1000 proxy && chown -R proxy /data /config
COPY docker/Caddyfile /etc/caddy/Caddyfile
USER 1000
HEALTHCHECK --interval=30s --timeout=15s CMD ["nc", "-z", "127.0.0.1", "443"]
CMD ["caddy", "run", "--config", "/etc/caddy/Caddyfile", "--adapter", "caddyfile"]
