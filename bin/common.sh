# Sourced by the scripts beside it. Sets $root, and offers find_java and the two builds.
# shellcheck shell=bash
root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the folders that may hold a JDK, one a line: JAVA_HOME, the one on PATH, and the usual places.
jdk_candidates() {
  local on_path=''
  if command -v java >/dev/null; then
    on_path=$(readlink -f "$(command -v java)")
  fi
  printf '%s\n' "${JAVA_HOME:-}" "${on_path%/bin/java}" /usr/lib/jvm/* /opt/*jdk* \
    "${HOME:-}"/.sdkman/candidates/java/* "${HOME:-}"/.jdks/*
}

# Prints the major version of the JDK in $1, or 0 if there is none.
jdk_version() {
  local version=''
  if [[ -x $1/bin/javac && -r $1/release ]]; then
    version=$(sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$1/release")
  fi
  echo "${version:-0}"
}

# Sets $java_home to the first JDK 22 or newer.
find_java() {
  while read -r java_home; do
    (($(jdk_version "$java_home") >= 22)) && return
  done < <(jdk_candidates)
  die "needs JDK 22 or newer: install one, such as Temurin 25, in /usr/lib/jvm or set JAVA_HOME to it"
}

# Succeeds if the file $1 is missing, or older than any of the other paths' contents.
is_stale() {
  local product=$1
  shift
  [[ ! -e $product || -n $(find "$@" -newer "$product" -print -quit) ]]
}

# Runs Maven without the static checks, and shows its output only if it fails.
quick_maven() {
  command -v mvn >/dev/null || die "needs Maven to build: install the package maven"
  local output
  output=$(JAVA_HOME=$java_home mvn -B -q -f "$root/pom.xml" -Dquick "$@" 2>&1) || {
    echo "$output" >&2
    die "the build failed"
  }
}

# Sets $cli_jar, and builds it if the sources are newer.
build_cli() {
  cli_jar=$root/target/verbs4j-cli.jar
  if is_stale "$cli_jar" "$root/pom.xml" "$root/src/main" "$root/jextract/generated"; then
    echo "${0##*/}: building target/verbs4j-cli.jar" >&2
    quick_maven -Dmaven.test.skip=true -Dmaven.source.skip -Dmaven.javadoc.skip package
    touch "$cli_jar"
  fi
}

# Sets $test_jars to a folder with the library, its tests, its benchmarks and all that they need.
build_test_jars() {
  test_jars=$root/target/test-jars
  if is_stale "$test_jars/tests.jar" "$root/pom.xml" "$root/src" "$root/examples" "$root/jextract/generated"; then
    rm -rf "$test_jars"
    quick_maven test-compile dependency:copy-dependencies -DoutputDirectory="$test_jars"
    "$java_home/bin/jar" -c -0 -f "$test_jars/verbs4j.jar" -C "$root/target/classes" io
    "$java_home/bin/jar" -c -0 -f "$test_jars/tests.jar" -C "$root/target/test-classes" .
  fi
}
