# A nightly `irmigrate check`. Copy it to .github/workflows/irmigrate.yml, commit a baseline
# (`irmigrate check --report irmigrate-baseline.json`), and set two repository variables:
# IRMIGRATE_GIT, the address to clone irmigrate from, and IRMIGRATE_REV, the commit to build.
name: irmigrate

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - id: binary
        uses: actions/cache@v4
        with:
          path: tool/bin
          key: irmigrate-binary-${{ runner.os }}-${{ vars.IRMIGRATE_REV }}
      - if: steps.binary.outputs.cache-hit != 'true'
        env:
          SOURCE: ${{ vars.IRMIGRATE_GIT }}
          REV: ${{ vars.IRMIGRATE_REV }}
        run: cargo install --locked --root tool --git "$SOURCE" --rev "$REV" irmigrate
      - uses: actions/upload-artifact@v4
        with:
          name: binary
          path: tool/bin/irmigrate
          retention-days: 1

  check:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: binary
          path: ${{ runner.temp }}
      # A saved cache never changes, so each run saves a new one and restores the latest.
      - id: cache
        uses: actions/cache/restore@v4
        with:
          path: .irmigrate
          key: irmigrate-cache-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: irmigrate-cache-${{ matrix.shard }}-
      - name: Check this shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          chmod +x "$RUNNER_TEMP/irmigrate"
          "$RUNNER_TEMP/irmigrate" check --shard "$SHARD/$SHARDS" \
            --baseline irmigrate-baseline.json --report "$RUNNER_TEMP/shard-$SHARD.json"
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: .irmigrate
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-${{ matrix.shard }}.json

  report:
    needs: [build, check]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}/all
          pattern: "{binary,shard-*}"
          merge-multiple: true
      - name: Merge the shards
        working-directory: ${{ runner.temp }}/all
        run: |
          chmod +x irmigrate
          ./irmigrate report shard-*.json --report report.sarif --report report.md --report report.html
          cat report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: ${{ runner.temp }}/all/report.html
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/all/report.sarif
          category: irmigrate
