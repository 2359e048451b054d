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
      # The agent, its contract and serve.toml come from the default branch.
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the sandbox and wink
        env:
          WINK_GIT_URL: ${{ vars.WINK_GIT_URL }}
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          cargo install --locked --git "$WINK_GIT_URL" wink-cli
      - env:
          FORGE_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          ISSUE: ${{ github.event.issue.number }}
        run: wink trigger fix --issue "$ISSUE"
