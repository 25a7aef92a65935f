# Needs the variables REGISTRY and IMAGE (the image's full name, without a tag), and the secret REGISTRY_TOKEN.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  IMAGE: ${{ vars.IMAGE }}:${{ github.ref_name }}
jobs:
  build:
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: cargo xtask dist --image "$IMAGE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: dist
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: dist
      - run: for arch in amd64 arm64; do tar -xzf dist/"$arch"/*.tar.gz -C dist/"$arch"; done
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ github.actor }}
          password: ${{ secrets.REGISTRY_TOKEN }}
      - run: docker buildx build --file Containerfile --platform linux/amd64,linux/arm64 --tag "$IMAGE" --push .
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/*/*.tar.gz dist/amd64/infrastructure-aws/*/*
        env:
          GH_TOKEN: ${{ github.token }}
