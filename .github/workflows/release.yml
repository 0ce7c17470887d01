# Builds a wheel and a bare program for each platform, and tries each wheel where it was built.
# A tag such as v0.2.0 also drafts a release with them, which a maintainer then publishes.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          # Only Linux heeds it. The wheel then runs on glibc 2.28 and later.
          manylinux: "2_28"
          args: --release --out wheels
      - name: Try the wheel
        run: |
          python -m pip install --no-index wheels/*.whl
          python tools/try-installed
      - name: Pack the program alone
        run: |
          mkdir dist
          cp wheels/*.whl dist
          python -m zipfile --extract wheels/*.whl unpacked
          cp LICENSE unpacked/*.data/scripts
          chmod +x unpacked/*.data/scripts/irmigrate*
          tar -czf "dist/irmigrate-$TARGET.tar.gz" -C unpacked/*.data/scripts .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          # This fails if the tag is not the version in Cargo.toml.
          ls irmigrate-"${GITHUB_REF_NAME#v}"-*.whl
          sha256sum irmigrate-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "" irmigrate-* SHA256SUMS
