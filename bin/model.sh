# shellcheck shell=bash
# What bin/with-mlx5-model and bin/with-efa-model share. Sourcing it takes a leading --newest from the arguments.
# shellcheck source=bin/newest.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/newest.sh"

newest=false
if [[ ${1:-} == --newest ]]; then
  newest=true
  shift
fi

# A running command may be using the last build, so files are replaced and never removed.
build_model() {
  [[ -n $(command -v gcc) && -r /usr/include/infiniband/mlx5dv.h ]] || die "needs the packages gcc and libibverbs-dev"
  local compile=(gcc -std=gnu2x -D_GNU_SOURCE -O2 -g -Wall -Wextra -Werror -fno-strict-aliasing -U_FORTIFY_SOURCE) each
  "${compile[@]}" -o "$build/write_sysfs" "$sources/write_sysfs.c" "$sources/$provider/device.c"
  for each in "${all_links[@]}"; do
    mkdir -p "$build/sys-$each"
    VERBS4J_MODEL_LINK=$each "$build/write_sysfs" "$build/sys-$each"
  done
  "${compile[@]}" -shared -fPIC -fvisibility=hidden -Wl,-z,defs -o "$library.new" "$sources"/{kernel,"$provider"}/*.c
  mv "$library.new" "$library"
}

# run_on_model PROVIDER 'ALL ITS LINKS' LINK COMMAND...
run_on_model() {
  provider=$1 link=$3
  read -ra all_links <<<"$2"
  shift 3
  sources=$root/src/test/c/model
  build=$root/target/$provider-model
  library=$build/libverbs4j-model.so
  [[ $build != *[:\ ]* ]] || die "LD_PRELOAD cannot name $library: move the checkout to a path with no space or colon"

  mkdir -p "$build"
  {
    flock 9
    if is_stale "$library" "$sources" "$0" "${BASH_SOURCE[0]}"; then
      build_model
    fi
  } 9>"$build/lock"

  if $newest; then
    link_newest
    export VERBS4J_MODEL_RDMA_CORE=$prefix
    export PATH=$links:$PATH LD_LIBRARY_PATH=$links${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  fi

  VERBS4J_MODEL_MEMLOCK=$(ulimit -l)
  export VERBS4J_MODEL=$provider VERBS4J_MODEL_LINK=$link VERBS4J_MODEL_MEMLOCK SYSFS_PATH=$build/sys-$link
  export LD_PRELOAD=$library${LD_PRELOAD:+:$LD_PRELOAD}
  exec "$@"
}
