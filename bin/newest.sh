# Sourced by the scripts that use conda-forge's rdma-core, which is newer than Debian's.
# shellcheck shell=bash
# shellcheck source=.ci/tools.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.ci/tools.sh"

newest_rdma_core=65

# Sets $prefix to the package's folder, as conda_package does. Of scripts that start together, one installs it.
fetch_newest() {
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/verbs4j
  mkdir -p "$cache"
  { flock 9 && conda_package rdma-core "$newest_rdma_core"; } 9>"$cache/rdma-core.lock"
}

# Sets $prefix, and $links to a folder for PATH and LD_LIBRARY_PATH that has only rdma-core's own files. The package's
# folders also have a libstdc++ and more, which would replace the machine's in every program that a command starts.
link_newest() {
  local file
  VERBS4J_REQUIRE_TOOLS=true fetch_newest
  links=$root/target/rdma-core-$newest_rdma_core
  mkdir -p "$links"
  for file in "$prefix"/{lib/lib{ibverbs,rdmacm,mlx5,efa}.so.1,lib/libnl{,-route}-3.so.200,bin/ibv_*}; do
    [[ $links/${file##*/} -ef $file ]] || ln -sf "$file" "$links"
  done
}
