# shellcheck shell=bash
# Installing what a script needs. Source it from the root of the checkout.

target=${CARGO_TARGET_DIR:-$PWD/target}
# conda-forge has no 1.95 for other platforms.
conda_rust=1.96.0

# Takes pairs of a program or a file, and the Debian packages that bring it.
need() {
    local missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    while [ $# -gt 0 ]; do
        # shellcheck disable=SC2206
        command -v "$1" >/dev/null || [ -e "$1" ] || missing+=($2)
        shift 2
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    command -v apt-get >/dev/null || { echo "install these first: ${missing[*]}" >&2 && exit 1; }
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# Sets `toolchain` to the bin folder of a Rust that has a platform's standard library: the usual one, or else
# conda-forge's where there is micromamba. If conda-forge has only the source, `build_std` has the flags to build that.
find_toolchain() {
    local platform=$1 prefix=$target/tools/rust-$conda_rust package=rust-std-$1 part=$1 verb=install
    toolchain=$(dirname "$(command -v cargo)") build_std=()
    if [ -d "$(rustc --print target-libdir --target "$platform")" ]; then
        return
    elif ! command -v micromamba >/dev/null; then
        rustup target add "$platform"
        return
    fi
    case $platform in
    *-gnu | *-wasip1) package=rust-src part=src build_std=("-Zbuild-std=std,panic_abort") ;;
    esac
    if [ ! -d "$prefix/lib/rustlib/$part" ]; then
        [ -d "$prefix" ] || verb=create
        micromamba "$verb" --quiet --yes --prefix "$prefix" --channel conda-forge \
            "rust=$conda_rust" "$package=$conda_rust"
    fi
    toolchain=$prefix/bin
    # That build of Rust would link build scripts with conda-forge's compiler.
    export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
}
