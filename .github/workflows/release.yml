# A tag such as v0.1.0 builds the archives and wheels, tries them, and publishes them.
# On PyPI, `wink-agents` must trust this file and the environment `pypi` as its publisher.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

concurrency: release-${{ github.ref }}

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Compare the tag with the version
        run: |
          id=$(cargo pkgid --package wink-cli)
          version=${id##*[#@]}
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "the tag is $GITHUB_REF_NAME, but Cargo.toml has the version $version" >&2
            exit 1
          fi
      - run: cargo install --locked cargo-audit --version 0.22.1
      - name: Check licences, sources, yanked crates and vulnerabilities
        env:
          WINK_ADVISORY_DB: ${{ runner.temp }}/advisory-db
          WINK_NO_SKIP: "1"
        run: |
          git clone --depth 1 https://github.com/rustsec/advisory-db "$WINK_ADVISORY_DB"
          cargo xtask check packages audit

  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Install the sandbox
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo xtask dist
      - run: cargo xtask install target/distrib
      - name: Start the binary on glibc 2.17
        if: runner.os == 'Linux'
        run: |
          mkdir "$RUNNER_TEMP/wink"
          tar --strip-components=1 -xzf target/distrib/*.tar.gz -C "$RUNNER_TEMP/wink"
          docker run --rm --network none --volume "$RUNNER_TEMP/wink:/wink:ro" \
            "quay.io/pypa/manylinux2014_$(uname -m)" /wink/wink --version
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: target/distrib/
          if-no-files-found: error

  release:
    needs: [audit, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # to create the release
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: built
      - name: Gather the files under one list of checksums
        run: |
          mkdir files
          mv built/*/*.tar.gz built/*/*.whl files
          cat built/*/SHA256SUMS > files/SHA256SUMS
          cd files
          sha256sum --check --strict SHA256SUMS
      - name: Create the release
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: >-
          gh release create "$GITHUB_REF_NAME" files/*
          --verify-tag --generate-notes --prerelease="$PRERELEASE"

  pypi:
    needs: release
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write # for trusted publishing
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: built
      - run: mkdir wheels && mv built/*/*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
