# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --detach --wait
# An ingest worker uses one GPU. For another, add an ingest service with another name and device.

x-gpu: &gpu
  image: dave:cuda
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, device_ids: ["0"], capabilities: [gpu]}]

services:
  ingest:
    <<: *gpu
    build: {context: ., target: cuda}
    pull_policy: build
  aln: *gpu
  jobs: *gpu
