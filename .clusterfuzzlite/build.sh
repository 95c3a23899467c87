#!/usr/bin/env bash
# Follows the OSS-Fuzz contract: leaves in $OUT one libFuzzer program a routine, with its seeds.
# DOPPEL_BUILD names a finished build to take the programs from, instead of making one in $WORK.
set -euo pipefail
: "${OUT:?names the folder for the fuzzers}" "${WORK:?names a scratch folder}"
mkdir -p "$OUT" "$WORK"
OUT=$(realpath "$OUT")
WORK=$(realpath "$WORK")
build=${DOPPEL_BUILD:+$(realpath "$DOPPEL_BUILD")}

# OSS-Fuzz runs a copy of this script, from the project's folder.
project=$(dirname "$0")/..
[[ ! -f $project/environment.yml ]] || cd "$project"
compiler=$(type -P "${CXX:-}" || true)
source ci/env
toolchain=$root/.toolchain

if [[ -z $build ]]; then
  build=$WORK/build
  # The pinned libraries use libstdc++. Coverage belongs on the ports alone, which ask for it.
  flags=("--gcc-install-dir=$(echo "$toolchain"/env/lib/gcc/*/*.*)")
  for flag in ${CXXFLAGS:-}; do
    [[ $flag == -stdlib=* || $flag == -fsanitize=fuzzer-no-link ]] || flags+=("$flag")
  done
  cmake --preset clang -B "$build" --log-level=WARNING -DDOPPEL_BUILD_TESTS=OFF \
    ${compiler:+"-DCMAKE_CXX_COMPILER=$compiler"} \
    -DCMAKE_CXX_FLAGS="${flags[*]} -Wno-unused-command-line-argument" \
    -DCMAKE_EXE_LINKER_FLAGS="-L$toolchain/env/lib -Wl,-rpath,$toolchain/env/lib" \
    -DDOPPEL_FUZZING_ENGINE="${LIB_FUZZING_ENGINE:--fsanitize=fuzzer}"
  cmake --build "$build" --target doppel doppel-libfuzzer
fi

# The fuzzers run on another machine, and look for these beside themselves.
mkdir -p "$OUT/lib" "$OUT/originals"
ldd "$build/bin/doppel-libfuzzer" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | while read -r library; do
  [[ $(realpath "$library") != "$(realpath "$toolchain/env")"/* ]] || cp -L "$library" "$OUT/lib"
done
cp "$build"/share/doppel/originals/*.exe "$toolchain"/samples/*.exe "$OUT/originals"
# Only the fuzzers are to be executable.
chmod a-x "$OUT"/lib/* "$OUT"/originals/*

# A private binary is not copied, so its routines get no fuzzer.
unset "${!DOPPEL_EXE_@}"
rm -rf "$WORK/seeds"
ASAN_OPTIONS=detect_leaks=0 "$build/bin/doppel" corpus export --to "$WORK/seeds"

first=
for seeds in "$WORK"/seeds/*; do
  routine=$(basename "$seeds")
  fuzzer=$OUT/${routine//./-}
  rm -f "$fuzzer"
  if [[ -z $first ]]; then cp "$build/bin/doppel-libfuzzer" "$fuzzer"; else ln "$first" "$fuzzer"; fi
  first=${first:-$fuzzer}
  (cd "$seeds" && cmake -E tar cf "${fuzzer}_seed_corpus.zip" --format=zip -- *)
  printf '[libfuzzer]\ndetect_leaks = 0\n\n[asan]\ndetect_leaks = 0\n' >"$fuzzer.options"
done
