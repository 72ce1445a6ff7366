#!/bin/sh
# Writes new tokens and passwords to .env, for Docker Compose or a Kubernetes secret. It never overwrites that file.
set -o errexit -o noclobber
umask 077
for name in DAVE_API_TOKEN DAVE_VIEWER_TOKEN POSTGRES_PASSWORD VALKEY_PASSWORD GRAFANA_PASSWORD; do
  echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done >.env
