# Copy this to .github/workflows/, and replace OWNER/reprokit@main with where you host reprokit,
# pinned to a commit. Adding the label `reproduce` to an issue then brings the reply.
name: Reproduce an issue

on:
  issues:
    types: [labeled]

permissions: {}

jobs:
  # This job runs the reporter's code, so its token can only read.
  triage:
    if: github.event.label.name == 'reproduce'
    runs-on: ubuntu-latest
    timeout-minutes: 40
    concurrency: reprokit-triage-${{ github.event.issue.number }}
    permissions:
      issues: read
    outputs:
      reply: ${{ steps.reprokit.outputs.reply }}
    steps:
      - uses: OWNER/reprokit@main
        id: reprokit
        with:
          step: triage
          budget: 20m

  # This job can write, so it runs nothing from the issue.
  post:
    needs: triage
    runs-on: ubuntu-latest
    timeout-minutes: 10
    concurrency: reprokit-post-${{ github.event.issue.number }}
    permissions:
      issues: write
    steps:
      - uses: OWNER/reprokit@main
        with:
          step: post
          reply: ${{ needs.triage.outputs.reply }}
