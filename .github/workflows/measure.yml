# One night's work. The nightly-*.yml workflows call it; docs/nightly.md explains it.
name: measure

on:
  workflow_call:
    inputs:
      runner:
        description: The runner's labels, as a JSON list
        type: string
        required: true
      options:
        description: More options for `bugmatrix nightly`
        type: string
        default: ""
      shards:
        description: Whether to fetch this run's shards into shards/
        type: boolean
        default: false

jobs:
  measure:
    runs-on: ${{ fromJSON(inputs.runner) }}
    timeout-minutes: 340
    concurrency: results
    permissions:
      contents: write
    outputs:
      site: ${{ steps.site.outcome }}
    steps:
      - uses: actions/checkout@v7
        with:
          # The branch's tip, since a run that had to wait must build on the one before it.
          ref: ${{ github.ref }}
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install bugmatrix
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install .
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"

      - if: inputs.shards
        uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: shards

      - name: Give a lone shard the folder that it would have among several
        if: inputs.shards && hashFiles('shards/shards/*') != ''
        run: mv shards shard && mkdir shards && mv shard shards/

      - name: Measure
        id: measure
        env:
          OPTIONS: ${{ inputs.options }}
        run: |
          # shellcheck disable=SC2086
          bugmatrix nightly --runtime docker --commit --check --site site $OPTIONS

      # A regression or a failed host has failed the job by now. What was measured is still kept.
      - name: Push the results
        if: ${{ !cancelled() && steps.measure.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          GIT_COMMITTER_NAME: bugmatrix
          GIT_COMMITTER_EMAIL: bugmatrix@localhost
        run: |
          # shellcheck disable=SC2016
          helper='!f() { echo username=x-access-token; echo "password=$GH_TOKEN"; }; f'
          git -c credential.helper="$helper" pull --rebase origin "$GITHUB_REF"
          git -c credential.helper="$helper" push origin "HEAD:$GITHUB_REF"

      - name: Upload the site
        id: site
        if: ${{ !cancelled() && hashFiles('site/index.html') != '' }}
        uses: actions/upload-pages-artifact@v5
        with:
          path: site

  deploy:
    needs: measure
    if: ${{ !cancelled() && needs.measure.outputs.site == 'success' }}
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
