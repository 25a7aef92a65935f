#!/bin/bash
# Fetches this machine's bootstrap data from AWS, where it waits in gzipped chunks, and hands it to cloud-init.
set -euo pipefail
umask 077

readonly target="${SLACKWATER_ROOT:-}/etc/secret-userdata.txt"

# A new instance's role can take a while to work.
retry() {
  local attempt
  for attempt in {1..10}; do
    "$@" && return
    echo "slackwater: attempt $attempt of '$*' failed" >&2
    sleep 10
  done
  return 1
}

# Prints a chunk in base64.
read_chunk() {
  case "$1" in
    secretsmanager) aws secretsmanager get-secret-value --secret-id "$2" --query SecretBinary --output text "${options[@]}" ;;
    ssm) aws ssm get-parameter --name "$2" --with-decryption --query Parameter.Value --output text "${options[@]}" ;;
  esac
}

delete_chunk() {
  case "$1" in
    secretsmanager) aws secretsmanager delete-secret --secret-id "$2" --force-delete-without-recovery "${options[@]}" ;;
    ssm) aws ssm delete-parameter --name "$2" "${options[@]}" ;;
  esac
}

main() {
  local service="$1" stem="$2" count="$3" region="$4" endpoint="$5" index
  options=(--region "$region")
  [[ -z "$endpoint" ]] || options+=(--endpoint-url "$endpoint")
  [[ ! -e "$target" ]] || exit 0

  for ((index = 0; index < count; index++)); do
    retry read_chunk "$service" "$stem$index" | base64 --decode
  done | gunzip >"$target.part"
  # The chunks go only once all of the data is safe on disk.
  mv "$target.part" "$target"
  for ((index = 0; index < count; index++)); do
    delete_chunk "$service" "$stem$index" >/dev/null || echo "slackwater: $stem$index is left to the controller" >&2
  done
  systemctl restart cloud-init
}

main "$@"
