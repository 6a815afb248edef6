name: reprokit
description: Reproduce the bug in an issue and reply with the evidence.
branding:
  icon: activity
  color: purple

inputs:
  step:
    description: >-
      `triage` runs the issue's code and writes the report, and `verify` does so before and after a fix.
      `post` puts the report on the issue or pull request.
      Use them in two jobs, so that the one that runs a stranger's code holds no write token.
      `inbox` triages the repository's open issues, writes one page and posts nothing.
    required: true
  issue:
    description: The URL of the issue or pull request.
    default: ${{ github.event.issue.html_url || github.event.pull_request.html_url }}
  report:
    description: The file that `triage` and `verify` write, and `post` reads.
    default: reprokit-report.md
  reply:
    description: For `post`, another job's `reply` output, in place of the file.
    default: ""
  case:
    description: What `verify` runs. A case folder, a script, a test or a report.
    default: ""
  before:
    description: The release, wheel or folder that has the bug, for `verify`. By default, what the case asks for.
    default: ""
  fix:
    description: The release, wheel or folder that `verify` tries.
    default: ""
  budget:
    description: How long `triage` may take, and `inbox` for each issue.
    default: 20m
  deadline:
    description: >-
      How long `inbox` may take in all, such as 90m or 4h. It then writes its page, and the next run does the rest.
      Keep it ten minutes below the step's and the job's timeout.
    default: 280m
  stages:
    description: The stages of `triage` and `inbox`, such as reproduce,newest. By default, all.
    default: ""
  memory:
    description: The memory limit of a trial. By default, `triage` chooses.
    default: ""
  repository:
    description: Whose issues `inbox` reads.
    default: ${{ github.repository }}
  label:
    description: Only issues with this label are in the `inbox`. By default, all.
    default: ""
  limit:
    description: The most issues in the `inbox`, the newest first.
    default: "200"
  out:
    description: The folder that `inbox` writes. Keep it between runs, and only what has changed is run again.
    default: reprokit-inbox
  model:
    description: The language model that `triage` and `inbox` ask where the rules give no yes. By default, none.
    default: ""
  model-url:
    description: Its chat-completions server. By default, OpenAI's.
    default: ""
  model-key:
    description: That server's key. The sandbox keeps it from the issue's code.
    default: ""
  token:
    description: Reads the issues in `triage` and `inbox`; writes the comment in `post`.
    default: ${{ github.token }}

outputs:
  reply:
    description: The report of `triage` or `verify`, packed for a `post` in another job.
    value: ${{ steps.pack.outputs.reply }}
  fixed:
    description: The answer of `verify`, which is true, false, or null where it could not tell.
    value: ${{ steps.verify.outputs.fixed }}

# Inputs reach a shell only as quoted variables, and the issue's text only as a file.
runs:
  using: composite
  steps:
    - if: inputs.step != 'triage' && inputs.step != 'verify' && inputs.step != 'post' && inputs.step != 'inbox'
      shell: bash
      run: |
        echo "::error::Set 'step' to triage, verify, post or inbox."
        exit 2

    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    # Outside GitHub's own runners, this Python finds its library only through LD_LIBRARY_PATH.
    - name: Install reprokit
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        echo "libraries=$LD_LIBRARY_PATH" >> "$GITHUB_OUTPUT"
        "$PYTHON" -m venv "$RUNNER_TEMP/reprokit"
        "$RUNNER_TEMP/reprokit/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - name: Fetch the issue
      if: inputs.step == 'triage'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        ISSUE: ${{ inputs.issue }}
      run: gh issue view --json title,body,comments,author,createdAt,url -- "$ISSUE" > "$RUNNER_TEMP/issue.json"

    - name: Triage, with no token
      if: inputs.step == 'triage'
      shell: bash
      env:
        BUDGET: ${{ inputs.budget }}
        STAGES: ${{ inputs.stages }}
        REPROKIT_MODEL: ${{ inputs.model }}
        OPENAI_BASE_URL: ${{ inputs.model-url }}
        OPENAI_API_KEY: ${{ inputs.model-key }}
        MEMORY: ${{ inputs.memory }}
        REPORT: ${{ inputs.report }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
      run: |
        # Progress can quote the issue, and the runner would obey a line of it that starts with `::`.
        resume=$(openssl rand -hex 16)
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        exec 2>&1
        "$RUNNER_TEMP/reprokit/bin/reprokit" triage "$RUNNER_TEMP/issue.json" \
          --budget "$BUDGET" ${STAGES:+--stages "$STAGES"} ${MEMORY:+--memory "$MEMORY"} > "$REPORT"
        cat "$REPORT" >> "$GITHUB_STEP_SUMMARY"

    - name: Verify, with no token
      id: verify
      if: inputs.step == 'verify'
      shell: bash
      env:
        CASE: ${{ inputs.case }}
        BEFORE: ${{ inputs.before }}
        FIX: ${{ inputs.fix }}
        MEMORY: ${{ inputs.memory }}
        REPORT: ${{ inputs.report }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
      run: |
        if [ -z "$CASE" ] || [ -z "$FIX" ]; then
          echo "::error::With 'step: verify', set 'case' and 'fix'."
          exit 2
        fi
        resume=$(openssl rand -hex 16)
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        exec 2>&1
        "$RUNNER_TEMP/reprokit/bin/reprokit" verify --fix "$FIX" \
          ${BEFORE:+--with "$BEFORE"} ${MEMORY:+--memory "$MEMORY"} -- "$CASE" > "$REPORT"
        cat "$REPORT" >> "$GITHUB_STEP_SUMMARY"
        "$RUNNER_TEMP/reprokit/bin/python" -P -c \
          'import json, reprokit; print("fixed=" + json.dumps(reprokit.open_run().verification.fixed))' >> "$GITHUB_OUTPUT"

    # A job's output needs no artifact, which Enterprise Server would refuse.
    - name: Pack the reply
      id: pack
      if: inputs.step == 'triage' || inputs.step == 'verify'
      shell: bash
      env:
        REPORT: ${{ inputs.report }}
      run: echo "reply=$(gzip < "$REPORT" | base64 -w 0)" >> "$GITHUB_OUTPUT"

    - name: Fetch the open issues
      if: inputs.step == 'inbox'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        REPOSITORY: ${{ inputs.repository }}
        LABEL: ${{ inputs.label }}
        LIMIT: ${{ inputs.limit }}
      run: |
        gh issue list --repo "$GITHUB_SERVER_URL/$REPOSITORY" --state open --limit "$LIMIT" ${LABEL:+--label "$LABEL"} \
          --json number,title,body,comments,author,createdAt,updatedAt,url,labels > "$RUNNER_TEMP/issues.json"

    - name: Inbox, with no token
      if: inputs.step == 'inbox'
      shell: bash
      env:
        BUDGET: ${{ inputs.budget }}
        STAGES: ${{ inputs.stages }}
        REPROKIT_MODEL: ${{ inputs.model }}
        OPENAI_BASE_URL: ${{ inputs.model-url }}
        OPENAI_API_KEY: ${{ inputs.model-key }}
        MEMORY: ${{ inputs.memory }}
        OUT: ${{ inputs.out }}
        DEADLINE: ${{ inputs.deadline }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
      run: |
        resume=$(openssl rand -hex 16)
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        exec 2>&1
        # At a timeout the runner signals only this shell, and reprokit would go on writing as its folder is packed.
        status=0
        timeout --foreground --kill-after 5m -- "$DEADLINE" \
          "$RUNNER_TEMP/reprokit/bin/reprokit" inbox "$RUNNER_TEMP/issues.json" --out "$OUT" \
          --budget "$BUDGET" ${STAGES:+--stages "$STAGES"} ${MEMORY:+--memory "$MEMORY"} || status=$?
        if [ "$status" = 124 ]; then
          printf '> The deadline of %s passed. The next run does the rest.\n\n' "$DEADLINE" >> "$GITHUB_STEP_SUMMARY"
          status=0
        fi
        # GitHub drops a summary of over 1 MiB. The page has what matters most at its top.
        [ ! -f "$OUT/inbox.md" ] || head -c 1000000 "$OUT/inbox.md" >> "$GITHUB_STEP_SUMMARY"
        exit "$status"

    - name: Post the reply
      if: inputs.step == 'post'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        ISSUE: ${{ inputs.issue }}
        REPORT: ${{ inputs.report }}
        REPLY: ${{ inputs.reply }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
      run: |
        if [ -n "$REPLY" ]; then
          REPORT="$RUNNER_TEMP/reply.md"
          base64 -d <<< "$REPLY" | gunzip > "$REPORT"
        fi
        "$RUNNER_TEMP/reprokit/bin/reprokit" post --yes --file "$REPORT" -- "$ISSUE"
