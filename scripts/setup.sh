# shellcheck shell=bash
# The Debian packages that each job needs, and how a build is configured. Sourced by the other scripts.
# shellcheck disable=SC2034

library_packages=(g++ cmake libpfm4-dev libtomlplusplus-dev libfmt-dev nlohmann-json3-dev libhwloc-dev)
build_packages=("${library_packages[@]}" ninja-build binutils libeigen3-dev libcli11-dev libelf-dev libzydis-dev
  libcsv-dev libsimdjson-dev libbenchmark-dev valgrind)
deb_packages=(dpkg-dev file)
test_packages=("${deb_packages[@]}" ccache libgtest-dev libgmock-dev librapidcheck-dev pkgconf libxml2-utils
  linux-perf iproute2 git make man-db bash-completion)
extra_test_packages=(llvm g++-aarch64-linux-gnu qemu-system-arm qemu-user cpio python3 chromium)
lint_packages=(clang-format clang-tidy shellcheck jq g++-aarch64-linux-gnu)

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt, so nothing is installed. CMake will stop at whatever is missing of these" \
      "(Debian's names): $*" >&2
    return 0
  fi
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o Dpkg::Use-Pty=0 "${missing[@]}" >&2
}

# The tests confirm the GPU kernels in their machine code if ptxas and nvdisasm are on PATH. Some CUDA toolkits
# lack the second and Debian's main archive has none, so micromamba, where present, gets it from conda-forge.
find_nvdisasm() {
  local folder=$PWD/build/nvdisasm
  if command -v nvdisasm >/dev/null || ! command -v ptxas >/dev/null; then return 0; fi
  if [[ ! -x $folder/bin/nvdisasm ]] && command -v micromamba >/dev/null; then
    micromamba create -qy -p "$folder" -c conda-forge cuda-nvdisasm >&2 || echo "No nvdisasm: its tests will skip" >&2
  fi
  export PATH=$PATH:$folder/bin
}

# unpack_slurm FOLDER: Debian's Slurm for scripts/slurm. Installing it would start daemons on this machine.
unpack_slurm() {
  local state package
  [[ -d $1 ]] && return 0
  mkdir -p "$(dirname "$1")"
  state=$(mktemp -d "$1.XXXXXX")
  if (cd "$state" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download slurmctld slurmd slurm-client \
    slurm-wlm-basic-plugins munge libmunge2 libgcrypt20 libgpg-error0 libnuma1 libreadline8 >&2); then
    for package in "$state"/*.deb; do dpkg -x "$package" "$state/root"; done
    mv "$state/root" "$1"
  else
    echo "No Slurm: its test will skip" >&2
  fi
  rm -rf "$state"
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  local top folder=$1 tools=()
  top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
  shift
  if [[ ! -f $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then tools=(-G Ninja); fi
  # With paths taken relative to the checkout, every clone shares the cache.
  if command -v ccache >/dev/null; then
    tools+=(-DCMAKE_{C,CXX}_COMPILER_LAUNCHER="env;CCACHE_BASEDIR=$top;CCACHE_NOHASHDIR=1;ccache")
  fi
  cmake -S "$top" -B "$folder" "${tools[@]}" --log-level=WARNING "$@" >&2
}

# build_target TARGET: builds it in build/, which is configured first if no earlier attempt got that far.
build_target() {
  local build
  build=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")/build
  [[ -f $build/cmake_install.cmake ]] || configure "$build"
  cmake --build "$build" --parallel "$(nproc)" --target "$1" >&2
}

# configure_arm64 FOLDER [CMAKE OPTION...]: the same for the guest, with the arm64 packages that it needs.
configure_arm64() {
  local top root
  top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
  root=${CATKIT_ARM64_ROOT:-$top/build/arm64-root}
  "$top/scripts/arm64-root" "$root"
  configure "$@" --toolchain "$top/cmake/arm64.cmake" -DCATKIT_ARM64_ROOT="$root"
}
