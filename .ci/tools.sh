# Sourced by the scripts beside it. Finds the programs that Debian lacks, or installs them from conda-forge.
# shellcheck shell=bash
# shellcheck source=bin/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../bin/common.sh"

# Sets $prefix to a folder with the package $1 at version $2. Returns 1 without micromamba, unless tools are required.
conda_package() {
  prefix=${XDG_CACHE_HOME:-$HOME/.cache}/verbs4j/$1-$2
  [[ -e $prefix/.complete ]] && return
  if ! command -v micromamba >/dev/null; then
    [[ ${VERBS4J_REQUIRE_TOOLS:-} != true ]] || die "needs $1 $2, or micromamba to install it"
    echo "${0##*/}: skipping what needs $1 $2: neither it nor micromamba is installed" >&2
    return 1
  fi
  rm -rf "$prefix"
  micromamba create -y -q -p "$prefix" -c conda-forge "$1=$2" >/dev/null || die "micromamba could not install $1 $2"
  touch "$prefix/.complete"
}

# Sets $jdk to a JDK of exactly the version $1.
find_jdk() {
  local named=JAVA_HOME_$1_X64 # As GitHub's setup-java names it.
  while read -r jdk; do
    (($(jdk_version "$jdk") == $1)) && return
  done < <(echo "${!named:-}" && jdk_candidates)
  conda_package openjdk "$1" && jdk=$prefix/lib/jvm
}

# Puts actionlint on PATH.
find_actionlint() {
  command -v actionlint >/dev/null || { conda_package actionlint 1.7 && PATH+=:$prefix/bin; }
}
