name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/checks.yml

  build:
    needs: checks
    runs-on: ubuntu-latest
    strategy:
      matrix:
        include:
          - { distribution: gam-server, folder: . }
          - { distribution: gam-client, folder: client }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v6
        with:
          enable-cache: false
      - name: Build with the tag's version
        working-directory: ${{ matrix.folder }}
        run: |
          uv version --frozen "${GITHUB_REF_NAME#v}"
          uv build --out-dir "$RUNNER_TEMP/dist"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.distribution }}
          path: ${{ runner.temp }}/dist
          if-no-files-found: error

  build-npm:
    needs: checks
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - name: Pack with the tag's version
        working-directory: client-ts
        run: |
          npm ci --ignore-scripts
          # npm checks the repository against the one that publishes.
          npm pkg set version="${GITHUB_REF_NAME#v}" repository.type=git \
            repository.url="git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" \
            repository.directory=client-ts
          npm pack
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: client-ts/*.tgz
          if-no-files-found: error

  # Apart from the builds, so that no build tool runs with the right to publish.
  publish:
    needs: [build, build-npm]
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        distribution: [gam-server, gam-client]
    environment: pypi-${{ matrix.distribution }}
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: ${{ matrix.distribution }}
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1

  publish-npm:
    needs: [build, build-npm]
    runs-on: ubuntu-latest
    environment: npm
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: npm
      # Node 24 brings npm 11, which trusted publishing needs.
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm publish ./*.tgz

  image:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v6
        with:
          enable-cache: false
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build and push with the tag's version
        run: |
          version="${GITHUB_REF_NAME#v}"
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          uv version --frozen "$version"
          docker build --tag "$image:$version" --tag "$image:latest" .
          docker push --all-tags "$image"
