# For .github/workflows/ in a kernel tree. Set the variable DM_REPOSITORY to dm's OWNER/NAME.
name: perf
on:
  pull_request:
    paths: ['tools/**']
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          path: linux
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.DM_REPOSITORY }}
          path: dm
      - run: make -C dm deps all DEPS=run && sudo make -C dm install
      - run: sudo sysctl kernel.perf_event_paranoid=2
      - run: dm check -s linux --results results "$BASE..$TIP" debian:13
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          TIP: ${{ github.event.pull_request.head.sha }}
      - if: always()
        run: dm report --results results --format markdown >>"$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: dm
          path: results
