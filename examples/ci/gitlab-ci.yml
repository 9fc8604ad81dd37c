# Raises coverage on a schedule, in one merge request of about 400 lines at most. Add to .gitlab-ci.yml.
#
# - OWNER/improve@REF is a placeholder: name the repository that holds your copy of improve, and a commit in it.
# - Add a pipeline schedule, and two masked, protected variables: ANTHROPIC_API_KEY, and GITLAB_PUSH_TOKEN, an access
#   token with only the write_repository scope. The free plan has two kinds: that of a service account which has the
#   Developer role in this project, or else your personal one, which can push wherever you can. A project access token
#   works too, but needs a paid plan on GitLab.com.
# - Give GITLAB_PUSH_TOKEN the environment scope `improve-push`. Then only the second job has it, and that job runs
#   none of the project's code.
# - The job's own token will not do: by default it cannot push, and what it pushes starts no pipeline.
# - The sandbox needs a runner whose containers are privileged, as GitLab.com's are. On another, drop --sandbox.
# - When you close the merge request, delete its branch too. Otherwise the next gain opens it anew.
.improve:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
      when: always # after an error too, since what was kept before it is good
  resource_group: improve-coverage # one at a time
  variables:
    IMPROVE_FORGE: gitlab
  before_script:
    - python -I -m venv /opt/improve
    - /opt/improve/bin/pip install "improve-loop[anthropic] @ git+https://github.com/OWNER/improve@REF"
    - ln -s /opt/improve/bin/improve /usr/local/bin/improve

improve-coverage:
  extends: .improve
  timeout: 75m
  cache: # the journals and reports of earlier nights; their attempts are git refs, which are not in this folder
    key: improve-coverage
    paths: [.improve/]
    when: always
  artifacts:
    paths: [improve.json]
    when: always
    expire_in: 7 days
  script:
    - apt-get update -qq && apt-get install -qq bubblewrap
    - python -m pip install --editable . pytest pytest-cov
    - |
      status=0
      record=$(mktemp)
      env -u GITLAB_PUSH_TOKEN improve run coverage --continue-pr --refresh --max-changed-lines 400 \
        --max-cost 5 --max-time 1h --require nothing --sandbox --json > "$record" || status=$?
      # By its id, since the cache holds other nights' runs.
      run=$(python -I -c 'import json, sys; print(json.load(sys.stdin).get("run", ""))' < "$record")
      if [ -n "$run" ]; then
        improve pr "$run" --export improve.json
      fi
      exit "$status"

improve-merge-request:
  extends: .improve
  needs: [improve-coverage]
  environment:
    name: improve-push
    action: access
  script:
    - |
      # The runner rewrites the plain address to one with the job's token. A user name in it prevents that.
      # shellcheck disable=SC2016 # git's shell expands the token, so it is in no address and no file
      GIT_CONFIG_COUNT=3 \
        GIT_CONFIG_KEY_0=remote.origin.pushurl \
        GIT_CONFIG_VALUE_0="${CI_PROJECT_URL%%//*}//improve@${CI_PROJECT_URL#*//}.git" \
        GIT_CONFIG_KEY_1=credential.helper GIT_CONFIG_VALUE_1='' \
        GIT_CONFIG_KEY_2=credential.helper \
        GIT_CONFIG_VALUE_2='!f() { echo "password=$GITLAB_PUSH_TOKEN"; }; f' \
        improve pr --import improve.json --base "$CI_COMMIT_BRANCH"
