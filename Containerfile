# Packs a binary that `cargo xtask dist` built: put it at dist/<amd64|arm64>/slackwater first.
FROM debian:13-slim AS certificates
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates

FROM debian:13-slim
ARG TARGETARCH
COPY --from=certificates /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY dist/${TARGETARCH}/slackwater /manager
USER 65532:65532
ENTRYPOINT ["/manager"]
