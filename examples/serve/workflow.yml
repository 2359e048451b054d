name: wink
on:
  issues:
    types: [labeled]
concurrency: wink-${{ github.event.issue.number }}
permissions:
  contents: write
  issues: write
  pull-requests: write
jobs:
  fix:
    if: github.event.label.name == 'wink'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the sandbox and wink
        env:
          WINK_WHEEL: ${{ vars.WINK_WHEEL }} # the URL of the release's wheel
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          pipx install "$WINK_WHEEL"
      - env:
          FORGE_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          ISSUE: ${{ github.event.issue.number }}
        run: wink trigger fix --issue "$ISSUE"
