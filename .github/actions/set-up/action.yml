name: Set up
description: Installs what the test rig needs, and restores its tool cache.

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v4
      with:
        node-version: 20
        cache: npm
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
    - uses: mamba-org/setup-micromamba@v2
    - uses: actions/cache@v4
      with:
        path: ~/.cache/pulumi-kubernetes-teardown
        key: tools-${{ hashFiles('test/rig/tools.ts', 'test/rig/*/programs.ts', 'test/rig/real/csi-plugin/*') }}
        restore-keys: tools-
    - name: Let the AWS tests make a network namespace without root
      shell: bash
      run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
