# docker build --tag dave:cpu .
# docker build --tag dave:cuda --target cuda .

FROM python:3.11-slim-bookworm AS base

FROM base AS builder
ENV UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 VIRTUAL_ENV=/opt/dave
RUN pip install --no-cache-dir "uv==0.14.0" && uv venv /opt/dave
WORKDIR /source
COPY pyproject.toml ./

FROM builder AS cpu-packages
RUN uv pip install --torch-backend cpu --requirements pyproject.toml --extra postgres

# torch's default build brings the CUDA libraries with it, and the container runtime brings the driver.
FROM builder AS cuda-packages
RUN uv pip install --requirements pyproject.toml --extra postgres

# Apart from its dependencies, so that a change to DAVE is a small layer.
FROM builder AS dave
COPY README.md LICENSE ./
COPY models models
COPY service service
RUN uv pip install --no-deps .

FROM base AS runtime
# curl is for health checks, and libsrt for srt:// cameras.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl libsrt1.5-gnutls tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --no-create-home dave \
    && install --directory --owner dave --group dave /data /media
ENV PATH=/opt/dave/bin:$PATH DAVE_HOST=0.0.0.0 DAVE_DATA_DIR=/data DAVE_MEDIA_DIR=/media
USER 10001:10001
WORKDIR /data
VOLUME /data /media
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8000/healthz"]
ENTRYPOINT ["tini", "--", "dave"]
CMD ["serve"]

FROM runtime AS cuda
ENV DAVE_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
COPY --from=cuda-packages /opt/dave /opt/dave
COPY --from=dave /opt/dave /opt/dave

FROM runtime AS cpu
COPY --from=cpu-packages /opt/dave /opt/dave
COPY --from=dave /opt/dave /opt/dave
