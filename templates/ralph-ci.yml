# A job that runs ralph-ci in GitLab CI. docs/ci.md shows how to include it.
spec:
  inputs:
    package:
      description: What pip installs, such as git+https://github.com/OWNER/ralph-ci@REF. Empty uses the image's ralph-ci.
      default: ""
    job-name:
      default: ralph-ci
    stage:
      default: test
    image:
      description: It needs Python 3.11 or newer, git, bash, and whatever the checks run.
      default: python:3.12
    audit-only:
      description: Only check that the change doesn't weaken the tests. That needs no config and no key.
      type: boolean
      default: false
    cross-check:
      description: Also run the old tests on the new source, and the reverse. The image has to hold what they need.
      type: boolean
      default: false
    config:
      description: The config file. By default .ralph-ci.yml.
      default: ""
    subagents:
      description: Run only these, whatever their `when`. Separate the names with blanks.
      default: ""
    context:
      description: Text to add to every prompt.
      default: ""
    base:
      description: Judge all commits since the merge base with this ref, instead of the pipeline's files.
      default: ""
    all:
      description: Judge all files, instead of the pipeline's.
      type: boolean
      default: false
    agent:
      description: Use this preset for every prompt. The job has to install its program.
      default: ""
    on-fix:
      description: What a converged run does with its fixes. `push` needs RALPH_CI_TOKEN.
      options: [fail, push, pass]
      default: fail
    branch:
      description: Push the fixes, or a goal's work and journal, to this branch. Needs RALPH_CI_TOKEN.
      default: ""
    max-rounds:
      description: The bound of every loop. 0 leaves it to the config.
      type: number
      default: 0
    tokens:
      description: A token budget for the whole run or goal, such as 500k.
      default: ""
    max-cost:
      description: The most that a run may spend, in US dollars. 0 leaves it to the config.
      type: number
      default: 0
    goal:
      description: Work on this objective instead of running the rules. A goal that is still active does not fail the job.
      default: ""
    criteria:
      description: The goal's success criteria, separated by semicolons.
      default: ""
    checks:
      description: Commands that have to pass for the goal, one on each line.
      default: ""
    time-limit:
      description: How long this job may work on the goal, such as 3h.
      default: ""
    publish:
      description: Any of --comment, --suggest and --push, for a second job that runs no agent. Needs RALPH_CI_TOKEN.
      regex: ^( *--(comment|suggest|push))* *$
      default: ""
---
# Without this, a merge request's pipeline would hold only ralph-ci's jobs, and "Pipelines must succeed" would look at
# no other. With it, your jobs that have no `rules` run there too. `workflow:rules` of your own replace these.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH || $CI_COMMIT_REF_PROTECTED == "true"
    # The request's pipeline has run the same jobs.
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always

# Inputs reach the scripts only as variables, so that none is read as code.
".$[[ inputs.job-name ]]-base":
  image: $[[ inputs.image ]]
  stage: $[[ inputs.stage ]]
  variables:
    RALPH_CI_PACKAGE: $[[ inputs.package ]]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"

".$[[ inputs.job-name ]]-pieces":
  script:
    - &install |
      # Install ralph-ci beside the job's Python
      if [ -n "$RALPH_CI_PACKAGE" ]; then
        ralph_home="$(mktemp -d)"
        python3 -I -m venv "$ralph_home/venv"
        "$ralph_home/venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "$RALPH_CI_PACKAGE"
        mkdir "$ralph_home/bin"
        ln -s "$ralph_home/venv/bin/ralph-ci" "$ralph_home/bin/ralph-ci"
        export PATH="$ralph_home/bin:$PATH"
      elif ! command -v ralph-ci > /dev/null; then
        echo "ralph-ci is not in this image. Set the input 'package' to its git URL." >&2
        exit 2
      fi
  # Each job has a folder of its own, so that the artifacts of parallel jobs don't overwrite each other.
  artifacts: &reports
    when: always
    paths:
      - .ralph-ci/reports/$CI_JOB_NAME_SLUG/
    reports:
      junit: .ralph-ci/reports/$CI_JOB_NAME_SLUG/junit.xml
      codequality: .ralph-ci/reports/$CI_JOB_NAME_SLUG/codequality.json

"$[[ inputs.job-name ]]":
  extends: ".$[[ inputs.job-name ]]-base"
  variables:
    RALPH_CI_CONFIG: {value: "$[[ inputs.config ]]", expand: false}
    RALPH_CI_SUBAGENTS: {value: "$[[ inputs.subagents ]]", expand: false}
    RALPH_CI_CONTEXT: {value: "$[[ inputs.context ]]", expand: false}
    RALPH_CI_GOAL: {value: "$[[ inputs.goal ]]", expand: false}
    RALPH_CI_CRITERIA: {value: "$[[ inputs.criteria ]]", expand: false}
    RALPH_CI_CHECKS: {value: "$[[ inputs.checks ]]", expand: false}
    RALPH_CI_BASE: $[[ inputs.base ]]
    RALPH_CI_AGENT: $[[ inputs.agent ]]
    RALPH_CI_ON_FIX: $[[ inputs.on-fix ]]
    RALPH_CI_BRANCH: $[[ inputs.branch ]]
    RALPH_CI_BUDGET: $[[ inputs.tokens ]]
    RALPH_CI_TIME_LIMIT: $[[ inputs.time-limit ]]
    # Alone, these would stay booleans and numbers.
    RALPH_CI_AUDIT: audit-only=$[[ inputs.audit-only ]]
    RALPH_CI_CROSS: cross-check=$[[ inputs.cross-check ]]
    RALPH_CI_ALL: all=$[[ inputs.all ]]
    RALPH_CI_ROUNDS: --max-rounds=$[[ inputs.max-rounds ]]
    RALPH_CI_COST: --max-cost=$[[ inputs.max-cost ]]
  script:
    - |
      # Refuse an input that would have no effect
      unused() { # the input, its value, and its default
        [ "$2" != "$3" ] || return 0
        echo "The input '$1' has no effect on 'ralph-ci $mode'. Remove it." >&2
        exit 2
      }
      mode=run
      [ -z "$RALPH_CI_GOAL" ] || mode=goal
      [ "$RALPH_CI_AUDIT" = audit-only=false ] || mode=audit
      if [ "$mode" != goal ]; then
        unused goal "$RALPH_CI_GOAL" ""
        unused criteria "$RALPH_CI_CRITERIA" ""
        unused checks "$RALPH_CI_CHECKS" ""
        unused time-limit "$RALPH_CI_TIME_LIMIT" ""
      fi
      if [ "$mode" != run ]; then
        unused subagents "$RALPH_CI_SUBAGENTS" ""
        unused all "$RALPH_CI_ALL" all=false
        unused on-fix "$RALPH_CI_ON_FIX" fail
        unused max-cost "$RALPH_CI_COST" --max-cost=0
      fi
      if [ "$mode" = goal ]; then
        unused base "$RALPH_CI_BASE" ""
        unused cross-check "$RALPH_CI_CROSS" cross-check=false
      fi
      if [ "$mode" = audit ]; then
        unused context "$RALPH_CI_CONTEXT" ""
        unused agent "$RALPH_CI_AGENT" ""
        unused branch "$RALPH_CI_BRANCH" ""
        unused tokens "$RALPH_CI_BUDGET" ""
        unused max-rounds "$RALPH_CI_ROUNDS" --max-rounds=0
      fi
    - *install
    - |
      # Run ralph-ci
      set -- "--out=.ralph-ci/reports/$CI_JOB_NAME_SLUG"
      [ "$RALPH_CI_AUDIT" = audit-only=true ] || set -- "$@" --state-dir=.ralph-ci/state
      [ -z "$RALPH_CI_CONFIG" ] || set -- "$@" "--config=$RALPH_CI_CONFIG"
      [ -z "$RALPH_CI_AGENT" ] || set -- "$@" "--agent=$RALPH_CI_AGENT"
      [ -z "$RALPH_CI_BRANCH" ] || set -- "$@" "--branch=$RALPH_CI_BRANCH"
      [ -z "$RALPH_CI_BUDGET" ] || set -- "$@" "--tokens=$RALPH_CI_BUDGET"
      [ -z "$RALPH_CI_CRITERIA" ] || set -- "$@" "--criteria=$RALPH_CI_CRITERIA"
      [ -z "$RALPH_CI_TIME_LIMIT" ] || set -- "$@" "--time-limit=$RALPH_CI_TIME_LIMIT"
      [ -z "$RALPH_CI_CONTEXT" ] || set -- "$@" "--context=$RALPH_CI_CONTEXT"
      [ -z "$RALPH_CI_BASE" ] || set -- "$@" "--base=$RALPH_CI_BASE"
      [ -z "$RALPH_CI_SHARD" ] || set -- "$@" "--shard=$RALPH_CI_SHARD"
      [ "$RALPH_CI_ON_FIX" = fail ] || set -- "$@" "--on-fix=$RALPH_CI_ON_FIX"
      [ "$RALPH_CI_ROUNDS" = --max-rounds=0 ] || set -- "$@" "$RALPH_CI_ROUNDS"
      [ "$RALPH_CI_COST" = --max-cost=0 ] || set -- "$@" "$RALPH_CI_COST"
      [ "$RALPH_CI_ALL" = all=false ] || set -- "$@" --all
      [ "$RALPH_CI_CROSS" = cross-check=false ] || set -- "$@" --cross-check
      while IFS= read -r check; do
        [ -z "$check" ] || set -- "$@" "--check=$check"
      done <<END
      $RALPH_CI_CHECKS
      END
      set -f
      # With `exec`, no shell is left in which a check could read the job's secrets.
      [ "$RALPH_CI_AUDIT" = audit-only=false ] || exec ralph-ci audit "$@"
      [ -n "$RALPH_CI_GOAL" ] || exec ralph-ci run "$@" -- $RALPH_CI_SUBAGENTS
      # A goal that is still active fails no job. The shell that waits for it starts with no variables.
      exec env -i "$(command -v bash)" --norc -c '
        IFS= read -r -d "" variables <&3
        exec 3<&-
        eval "$variables" 2> /dev/null
        ralph-ci goal start "$@" || { code=$?; [ "$code" = 4 ] || exit "$code"; }
      ' bash "$@" -- "$RALPH_CI_GOAL" 3<<END
      $(export -p)
      END
  cache:
    # A request writes only to a key with its own number, even when its branch is named like the default one.
    - key: ralph-ci-1-mr$CI_MERGE_REQUEST_IID-$CI_COMMIT_REF_SLUG-$CI_JOB_NAME_SLUG
      fallback_keys:
        - ralph-ci-1-mr-$CI_DEFAULT_BRANCH-$CI_JOB_NAME_SLUG
      paths:
        - .ralph-ci/state/cache/
      when: always
  artifacts: *reports

# Extend this to join the shards of a job that has `parallel`.
".$[[ inputs.job-name ]]-merge":
  extends: ".$[[ inputs.job-name ]]-base"
  needs: ["$[[ inputs.job-name ]]"]
  when: always
  inherit:
    default: [tags]
  script:
    - *install
    - ralph-ci merge "--out=.ralph-ci/reports/$CI_JOB_NAME_SLUG" .ralph-ci/reports/*/
  artifacts: *reports

# It inherits no `before_script`, which would run the request's code beside the token.
"$[[ inputs.job-name ]]-publish":
  extends: ".$[[ inputs.job-name ]]-base"
  needs:
    - job: $[[ inputs.job-name ]]
      optional: true
  inherit:
    default: [tags]
  environment:
    name: ralph-ci-publish
    action: prepare
  variables:
    RALPH_CI_PUBLISH: $[[ inputs.publish ]]
    RALPH_CI_JOB: $[[ inputs.job-name ]]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $RALPH_CI_PUBLISH =~ /--/
      when: always
  allow_failure: true
  script:
    - *install
    - |
      # Publish each run
      for folder in .ralph-ci/reports/*/; do
        ralph-ci publish "$folder" "--key=$RALPH_CI_JOB" $RALPH_CI_PUBLISH
      done
