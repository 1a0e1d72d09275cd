#!/usr/bin/env bash
# Build, test, sanitize and time both CUDA executors on an offline machine, within ten minutes.
#
#   bench/gpu_check.sh --fetch                      with a network: fill .whl/ for the build
#   bench/gpu_check.sh [OUTPUT_DIRECTORY]           with a GPU: all stages
#   bench/gpu_check.sh --dry-run [OUTPUT_DIRECTORY] with nvcc alone: the stages that need no GPU
#
# OUTPUT_DIRECTORY, by default a new temporary one, gets the build and each stage's log in logs/.
# Environment variables:
#   PYTHON          3.12 or newer (default python3), with pip, scikit-build-core, pybind11, CMake,
#                   Ninja, and the test and bench extras; nothing is installed into it
#   DATA_DIRECTORY  holds mnist-binarized-gan/mnist.mat, for the stage `devices`
#   STAGES          a regular expression that selects stages; `wheels` and `build` always run
set -uo pipefail

root=$(realpath "$(dirname "$0")/..")
python=${PYTHON:-python3}
export PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1

print_usage() {
  sed -n '2,/^set /s/^# \?//p' "$0"
  exit "$1"
}

# The build requirements that hold C++ libraries.
list_library_wheels() {
  "$python" - "$root/pyproject.toml" <<'END'
import sys, tomllib
with open(sys.argv[1], "rb") as file:
    for requirement in tomllib.load(file)["build-system"]["requires"]:
        if not requirement.startswith(("scikit-build-core", "pybind11")):
            print(requirement)
END
}

is_dry_run=false
case ${1-} in
  --fetch)
    # doctest has no wheel. Its one header comes from the system's package (Debian: doctest-dev).
    install -D /usr/include/doctest/doctest.h "$root/.whl/doctest/doctest.h" || exit 2
    exec "$python" -m pip download --only-binary=:all: --python-version 3.12 --dest "$root/.whl" \
      --requirement <(list_library_wheels)
    ;;
  --dry-run) is_dry_run=true && shift ;;
  -h | --help) print_usage 0 ;;
esac
[[ $# -le 1 && ${1-} != -* ]] || print_usage 2 >&2
if [[ ! -d $root/.whl ]]; then
  echo "$root/.whl is missing: run '$0 --fetch' on a machine with a network" >&2
  exit 2
fi

output_directory=$(realpath -m "${1:-$(mktemp -d)}")
mkdir -p "$output_directory/logs" && cd "$root" || exit 2
export PYTHONPATH=$output_directory/site:$output_directory/tools${PYTHONPATH:+:$PYTHONPATH}

if $is_dry_run; then
  export CUDAARCHS=90
  unset FABIA_REQUIRE_GPU
  timeout_scale=5 # for a machine with few cores
else
  export CUDAARCHS=native FABIA_REQUIRE_GPU=1
  timeout_scale=1
fi
deadline=$((580 * timeout_scale))
summary=()
exit_status=0

# `timeout` gives a stage its own process group, which Ctrl-C does not reach.
trap 'kill $(jobs -p) 2>/dev/null; exit 130' INT TERM

# run_stage NAME SECONDS COMMAND...: runs until its own timeout or the deadline, whichever is first.
run_stage() {
  local name=$1 timeout=$(($2 * timeout_scale)) start=$SECONDS status=124 result
  shift 2
  [[ $name =~ ^(wheels|build|${STAGES:-.*})$ ]] || return
  ((timeout <= deadline - start)) || timeout=$((deadline - start))
  echo "== $name"
  if ((timeout > 0)); then
    timeout --kill-after=5 "$timeout" "$@" > >(tee "$output_directory/logs/$name.log") 2>&1 &
    wait $!
    status=$?
  fi
  case $status in
    0) result=pass ;;
    124) result="FAIL (timeout)" ;;
    *) result="FAIL (status $status)" ;;
  esac
  ((status == 0)) || exit_status=1
  summary+=("$(printf '%-10s %4d s  %s' "$name" $((SECONDS - start)) "$result")")
}

install=("$python" -m pip install --no-index --no-cache-dir --no-deps --ignore-requires-python)
cpp_tests=("$output_directory/build/tests/cpp/fabia_tests" "--test-case=*cuda*")

run_stage wheels 20 "${install[@]}" --upgrade --target "$output_directory/tools" .whl/*.whl
run_stage build 200 env FABIA_CUDA=ON \
  "${install[@]}" --upgrade --no-build-isolation --target "$output_directory/site" \
  -C cmake.define.FABIA_TESTS=ON -C cmake.define.FABIA_DOCTEST_INCLUDE_DIR="$root/.whl" \
  -C build-dir="$output_directory/build" .
run_stage info 20 "$python" -m fabia info
run_stage pytest 90 "$python" -m pytest -q -k cuda \
  $(grep -rlE --include='test_*.py' 'cuda|every_backend|\(device|device\):' tests)
run_stage cpp 60 "${cpp_tests[@]}"
if $is_dry_run; then
  run_stage baselines 120 "$python" -m bench.speed.gpu --device cpu --quick
else
  for tool in memcheck racecheck; do
    run_stage $tool 60 compute-sanitizer --tool $tool --error-exitcode 1 "${cpp_tests[@]}"
  done
  run_stage kernels 40 "$python" -m bench.speed.gpu_kernels
  if [[ -n ${DATA_DIRECTORY-} ]]; then
    run_stage devices 200 "$python" -m bench.speed.devices "$DATA_DIRECTORY" --threads 4 16
  fi
  run_stage baselines "$deadline" "$python" -m bench.speed.gpu
fi

echo "== Summary; the logs are in $output_directory/logs"
printf '%s\n' "${summary[@]}" | tee "$output_directory/logs/summary.log"
exit $exit_status
