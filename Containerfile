# `cargo xtask dist` builds this. The binary is static, so the image needs no base.
FROM scratch
COPY ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY slackwater /manager
USER 65532:65532
ENTRYPOINT ["/manager"]
