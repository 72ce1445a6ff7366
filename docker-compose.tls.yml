# DAVE_DOMAIN=dave.example.org docker compose -f docker-compose.yml -f docker-compose.tls.yml up --detach --wait

services:
  api:
    ports: !reset []  # So the API can be scaled too.

  caddy:
    image: caddy:2.11
    restart: unless-stopped
    logging: {driver: local}
    environment:
      DAVE_DOMAIN: ${DAVE_DOMAIN:?set it to this machine's name}
      DAVE_UPSTREAM: api:8000
    ports: ["80:80", "443:443"]
    volumes: ["./deploy/caddy:/etc/caddy:ro", "caddy:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:2019/config/"]

volumes:
  caddy:
