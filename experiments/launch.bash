# Sourced by the scripts beside it. `launch NAME ARGS...` runs NAME.py or that command of reproduce/
# from this checkout, with $SKIPFLOW_PYTHON, else the checkout's .venv, else python3.
launch() {
  local root python
  root=$(CDPATH= cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
  python=$root/.venv/bin/python
  [[ -x $python ]] || python=python3
  python=${SKIPFLOW_PYTHON:-$python}
  if ! "$python" -c 'import sys, absl; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    echo "error: $python lacks the project's packages. Run 'make install' in $root to install" \
      "them, or set SKIPFLOW_PYTHON." >&2
    exit 1
  fi
  export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH} PYTHONUTF8=1
  [[ $1 != *.py ]] || exec "$python" "$root/experiments/$1" "${@:2}"
  # The working directory stays the caller's, but is kept off the path: it may be another checkout.
  # So is this folder, whose scripts would hide a user's modules of the same names.
  PYTHONSAFEPATH=1 exec "$python" -m experiments.reproduce "$@"
}
