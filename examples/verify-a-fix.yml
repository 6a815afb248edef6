# Copy this to .github/workflows/, and replace OWNER/reprokit@main with where you host reprokit,
# pinned to a commit. Then: gh workflow run verify-a-fix.yml -f pull=456 -f case=tests/issues/123
name: Verify a fix

on:
  workflow_dispatch:
    inputs:
      pull:
        description: The pull request's number
        type: number
        required: true
      case:
        description: The case's folder, as the pull request has it
        required: true

permissions: {}

jobs:
  # This job runs the pull request's code, so its token can only read.
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
    outputs:
      reply: ${{ steps.reprokit.outputs.reply }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: refs/pull/${{ inputs.pull }}/merge
          path: after
          fetch-depth: 0
          persist-credentials: false
      # The merge's first parent is the base branch, so the two folders differ by the pull request alone.
      - run: git -C after worktree add --detach ../before HEAD^1
      - uses: OWNER/reprokit@main
        id: reprokit
        with:
          step: verify
          case: after/${{ inputs.case }}
          before: ./before
          fix: ./after

  # This job can write, so it runs nothing from the pull request.
  post:
    needs: verify
    runs-on: ubuntu-latest
    timeout-minutes: 10
    concurrency: reprokit-post-${{ inputs.pull }}
    permissions:
      pull-requests: write
    steps:
      - uses: OWNER/reprokit@main
        with:
          step: post
          issue: ${{ github.server_url }}/${{ github.repository }}/pull/${{ inputs.pull }}
          reply: ${{ needs.verify.outputs.reply }}
