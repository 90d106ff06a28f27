name: Set up
description: Trusts the checkout inside a container, and restores the compiler's cache.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        git config --global --add safe.directory "$GITHUB_WORKSPACE"
        echo "CCACHE_DIR=$HOME/ccache" >> "$GITHUB_ENV"
    - uses: actions/cache@v4
      with:
        path: ~/ccache
        key: ccache-${{ github.job }}-${{ github.sha }}
        restore-keys: |
          ccache-${{ github.job }}-
          ccache-
