# The baseline and the history live on the branch nightly-history. To add the GPU job, set the repository
# variable GPU_RUNNER to the label of a self-hosted runner that has the CUDA toolkit.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: A commit to make the baseline
        required: false

permissions:
  contents: read

concurrency:
  group: nightly

defaults:
  run:
    shell: bash

env:
  SEED: ${{ github.run_id }}

jobs:
  state:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    outputs:
      baseline: ${{ steps.baseline.outputs.commit }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Find or move the baseline
        id: baseline
        env:
          ACCEPT: ${{ inputs.accept }}
        run: |
          if git rev-parse --verify --quiet origin/nightly-history; then
            git worktree add state nightly-history
          else
            git worktree add --orphan -b nightly-history state
            ACCEPT=${ACCEPT:-HEAD}
          fi
          if [[ -n $ACCEPT ]]; then
            python3 scripts/nightly.py --state state --accept="$ACCEPT"
            git -C state add baseline
            git -C state -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
              commit --allow-empty --message "Accept a baseline"
            git -C state push origin nightly-history
          fi
          echo "commit=$(cat state/baseline)" >> "$GITHUB_OUTPUT"

  cpu:
    needs: state
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm-scm
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        part:
          - --only check --shard 0/4
          - --only check --shard 1/4
          - --only check --shard 2/4
          - --only check --shard 3/4
          - --only tests
          - --only large
          - --only gate --only bench
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: ./.github/actions/set-up
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - env:
          BASELINE: ${{ needs.state.outputs.baseline }}
        # The report job gives the verdict on results. This one fails only if it has none.
        run: scripts/nightly ${{ matrix.part }} --seed "$SEED" --baseline "$BASELINE" --part results || ls results/stages*.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: part-${{ strategy.job-index }}
          path: results

  gpu:
    if: vars.GPU_RUNNER != ''
    runs-on: [self-hosted, "${{ vars.GPU_RUNNER }}"]
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: scripts/nightly --only check --backend cuda --backend cuda:tiny --seed "$SEED" --part results || ls results/stages*.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: part-gpu
          path: results

  report:
    needs: [state, cpu, gpu]
    if: ${{ !cancelled() && needs.state.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: nightly-history
          path: state
      - uses: actions/download-artifact@v4
        with:
          pattern: part-*
          merge-multiple: true
          path: results
      - name: Note a part that was lost
        if: contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')
        run: |
          mkdir -p results
          echo '{"format": "stridecheck-stages", "format_version": 1,
                 "stages": [{"name": "jobs", "outcome": "could not run", "note": "one left no results"}]}' > results/stages-lost.json
      - name: Record and draw
        run: |
          status=0
          python3 scripts/nightly.py --state state --finish results || status=$?
          cat results/*.md >> "$GITHUB_STEP_SUMMARY" || true
          if ((status == 3)); then echo "::warning::The run is inconclusive"; else exit "$status"; fi
      - name: Keep the history
        if: ${{ !cancelled() }}
        working-directory: state
        run: |
          git add history
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --message "Record a run of $GITHUB_SHA"
          git push
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: results
