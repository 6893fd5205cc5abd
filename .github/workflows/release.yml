# A tag such as v0.2.0 builds everything, and attaches it to a draft release. A run by hand only builds.
name: Release
on:
  push: {tags: ["v*"]}
  workflow_dispatch:
permissions: {contents: read}
env:
  AWS_EC2_METADATA_DISABLED: "true"
jobs:
  wheel-and-binary:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Zig links against an old glibc, which is what the manylinux tag promises.
          - {name: linux-x86_64, os: ubuntu-24.04, flags: --zig --compatibility manylinux2014}
          - {name: linux-aarch64, os: ubuntu-24.04-arm, flags: --zig --compatibility manylinux2014}
          - {name: macos-x86_64, os: macos-15-intel}
          - {name: macos-aarch64, os: macos-15}
          - {name: windows-x86_64, os: windows-2025}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: pip install maturin==1.16.0 ziglang==0.15.2
      - run: maturin build --release --out dist ${{ matrix.flags }}
      - name: Try the wheel
        run: |
          pip install boto3 dist/*.whl
          emr-sim run
          emr-sim exec --strict -- python examples/launcher.py
      - name: Pack the wheel's own binary
        run: |
          python -m zipfile --extract dist/*.whl unpacked
          mkdir emr-sim
          cp unpacked/*.data/scripts/emr-sim* LICENSE-* README.md emr-sim/
          chmod +x emr-sim/emr-sim*
          tar -czf dist/emr-sim-${{ matrix.name }}.tar.gz emr-sim
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: dist

  image:
    strategy:
      matrix:
        include:
          - {name: x86_64, os: ubuntu-24.04}
          - {name: aarch64, os: ubuntu-24.04-arm}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - run: docker build --tag emr-sim .
      - run: docker run --rm --network none emr-sim run
      - run: mkdir dist && docker save emr-sim | gzip > dist/emr-sim-image-${{ matrix.name }}.tar.gz
      - uses: actions/upload-artifact@v7
        with:
          name: image-${{ matrix.name }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: [wheel-and-binary, image]
    runs-on: ubuntu-24.04
    permissions: {contents: write}
    steps:
      - uses: actions/download-artifact@v8
        with: {path: dist, merge-multiple: true}
      - run: |
          cd dist
          sha256sum -- * > ../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./* ../SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
