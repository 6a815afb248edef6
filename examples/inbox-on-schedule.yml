# Copy this to .github/workflows/, and replace OWNER/reprokit@main with where you host reprokit,
# pinned to a commit. Each night's summary sorts the open bugs, and opens with those that a new release has fixed.
name: Inbox

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  # This job runs the reporters' code, so its token can only read.
  inbox:
    runs-on: ubuntu-latest
    timeout-minutes: 330
    concurrency: reprokit-inbox
    permissions:
      issues: read
    steps:
      # With last night's folder, only changed issues and new releases are run.
      - uses: actions/cache/restore@v5
        with:
          path: reprokit-inbox
          key: reprokit-inbox-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: reprokit-inbox-
      # What is left at the deadline is done the next night.
      - uses: OWNER/reprokit@main
        timeout-minutes: 300
        with:
          step: inbox
          label: bug
          budget: 10m
          deadline: 280m
          stages: reproduce,newest,bisect
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: reprokit-inbox
          key: reprokit-inbox-${{ github.run_id }}-${{ github.run_attempt }}
      # Enterprise Server refuses this action. There, the page is in the summary and the replies in the cache.
      - uses: actions/upload-artifact@v6
        if: always() && github.server_url == 'https://github.com'
        with:
          name: reprokit-inbox
          path: |
            reprokit-inbox/inbox.*
            reprokit-inbox/replies
