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
          - {arch: x86_64, runner: ubuntu-24.04}
          - {arch: aarch64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: sudo apt-get update && sudo apt-get install --yes buildah musl-tools
      - run: rustup target add ${{ matrix.arch }}-unknown-linux-musl
      - run: cargo xtask dist --image "$IMAGE"
      - name: The tag is the version that was built
        run: test -d "dist/infrastructure-aws/$GITHUB_REF_NAME"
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
      - run: buildah login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<< "$TOKEN"
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          TOKEN: ${{ secrets.REGISTRY_TOKEN }}
      - run: |
          buildah manifest create release
          for archive in dist/*/*.oci.tar; do buildah manifest add release "oci-archive:$archive"; done
          buildah manifest push --all release "docker://$IMAGE"
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/*/*.tar.gz dist/x86_64/infrastructure-aws/*/*
        env:
          GH_TOKEN: ${{ github.token }}
