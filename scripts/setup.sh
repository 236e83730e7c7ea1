#!/usr/bin/env bash
# Installs what the named groups need and this machine lacks, and says so.
#   build  the compiler, the libraries, NVRTC and NVIDIA's headers (always included)
#   pip    what `pip install .` needs of Debian's Python
#   test   Catch2, FFTW, the simulator's oracles, the tools that consume the package, and what
#          builds and tests the Python package
#   torch  PyTorch, PyTorch Geometric and spconv, which take 5 GB in .deps/torch
#   lint   the formatters and linters
#   bench  cuSPARSE, cuBLAS and cuFFT
#   fuzz   Clang and libFuzzer
# Debian packages go through apt; Python packages go to .deps/venv in the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=.deps/venv
packages=(g++ cmake ninja-build llvm-dev zlib1g-dev libzstd-dev libfmt-dev libspdlog-dev
  libcli11-dev nlohmann-json3-dev libstb-dev libkissfft-dev)
wheels=()

toolkit_has() {
  local root
  for root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda; do
    [[ -n $root && -e $root/include/nvrtc.h ]] && compgen -G "$root/$1" >/dev/null && return
  done
  return 1
}

toolkit_has 'lib*/libnvrtc.so.1[23]' ||
  wheels+=(nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88)

for group in "$@"; do
  case $group in
    build) ;;
    pip) packages+=(python3-dev python3-venv) ;;
    test)
      packages+=(catch2 libfftw3-dev libvkfft-dev git pkg-config python3-dev)
      wheels+=(triton==3.5.1 nvidia-cutlass==4.2.0.0 nvidia-cuda-cccl==13.0.85 nanobind==2.15.0
        numpy==2.4.6 scipy==1.17.1 pytest==9.2.0 iniconfig==2.3.1 packaging==26.4 pluggy==1.7.0
        pygments==2.21.1)
      ;;
    torch) packages+=(python3-venv) ;;
    lint)
      packages+=(git clang-format-14 clang-tidy-22)
      wheels+=(ruff==0.14.0 mypy==1.18.2 mypy-extensions==1.1.0 pathspec==0.12.1
        typing-extensions==4.15.0)
      ;;
    bench)
      packages+=(python3)
      toolkit_has include/cusparse.h ||
        wheels+=(nvidia-cusparse==12.6.3.3 nvidia-nvjitlink==13.0.88 nvidia-cuda-cccl==13.0.85)
      toolkit_has include/cublas_v2.h || wheels+=(nvidia-cublas==13.1.0.3)
      toolkit_has include/cufft.h || wheels+=(nvidia-cufft==12.0.0.61)
      ;;
    fuzz) packages+=(clang libclang-rt-dev) ;;
    *)
      echo "setup: unknown group '$group'; choose from build, pip, test, torch, lint, bench, fuzz" >&2
      exit 2
      ;;
  esac
done
((${#wheels[@]} == 0)) || packages+=(python3-venv)

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
if ((${#missing[@]})); then
  echo "setup: installing with apt: ${missing[*]}"
  apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
fi

missing=()
for wheel in "${wheels[@]}"; do
  name=${wheel%==*}
  compgen -G "$venv/lib/python3*/site-packages/${name//-/_}-${wheel#*==}.dist-info" >/dev/null ||
    missing+=("$wheel")
done
if ((${#missing[@]})); then
  echo "setup: installing into $venv: ${missing[*]}"
  [[ -x $venv/bin/pip ]] || python3 -m venv $venv
  $venv/bin/pip install --quiet --disable-pip-version-check --no-deps "${missing[@]}"
fi

# An environment of its own, since PyTorch pins Triton and NVIDIA's wheels too.
wanted=scripts/torch-requirements.txt
if [[ " $* " == *" torch "* ]] && ! cmp -s $wanted .deps/torch/installed.txt; then
  echo "setup: installing into .deps/torch: $wanted"
  python3 -m venv .deps/torch
  .deps/torch/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile -r $wanted
  cp $wanted .deps/torch/installed.txt
fi
