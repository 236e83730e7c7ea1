#!/usr/bin/env bash
# Installs what the named groups need and this machine lacks, and says so.
#   build  the compiler, the libraries, NVRTC and NVIDIA's headers (always included)
#   pip    what `pip install .` needs of Debian's Python
#   test   Catch2, FFTW, nvdisasm, the simulator's oracles, the tools that consume the package, and what
#          builds and tests the Python package
#   torch  PyTorch, PyTorch Geometric and spconv, which take 5 GB in .deps/torch
#   kit    Python 3.12 in .deps/kit, for the GPU kit's module: the system's, or else conda-forge's
#   rehearsal  the same with the oldest PyTorch that the package takes, which is 5 GB more
#   lint   the formatters and linters
#   bench  cuSPARSE, cuBLAS and cuFFT
#   fuzz   Clang and libFuzzer
# Debian packages go through apt; Python packages go to .deps/venv in the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=.deps/venv
packages=(g++ ccache cmake ninja-build llvm-dev zlib1g-dev libminizip-dev libzstd-dev libfmt-dev
  libspdlog-dev libcli11-dev nlohmann-json3-dev libstb-dev python3-venv)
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
    build | torch | kit | rehearsal) ;;
    pip) packages+=(python3-dev) ;;
    test)
      packages+=(catch2 libfftw3-dev libvkfft-dev git pkg-config python3-dev)
      wheels+=(triton==3.5.1 nvidia-cutlass==4.2.0.0 nvidia-cuda-cccl==13.0.85 nanobind==2.15.0
        nvidia-cuda-nvdisasm==13.2.86
        numpy==2.4.6 scipy==1.17.1 pytest==9.2.0 iniconfig==2.3.1 packaging==26.4 pluggy==1.7.0
        pygments==2.21.1)
      ;;
    lint)
      packages+=(git clang-format-14 clang-tidy-22)
      wheels+=(ruff==0.14.0 mypy==1.18.2 mypy-extensions==1.1.0 pathspec==0.12.1
        typing-extensions==4.15.0)
      ;;
    bench)
      toolkit_has include/cusparse.h ||
        wheels+=(nvidia-cusparse==12.6.3.3 nvidia-nvjitlink==13.0.88 nvidia-cuda-cccl==13.0.85)
      toolkit_has include/cublas_v2.h || wheels+=(nvidia-cublas==13.1.0.3)
      toolkit_has include/cufft.h || wheels+=(nvidia-cufft==12.0.0.61)
      ;;
    fuzz) packages+=(clang libclang-rt-dev) ;;
    *)
      echo "setup: unknown group '$group'; the groups are listed at the top of $0" >&2
      exit 2
      ;;
  esac
done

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

# A driver loads no code from a later major version of NVRTC than its own.
driver_major=$(python3 -c '
import ctypes
version = ctypes.c_int()
ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
print(version.value // 1000)' 2>/dev/null) || driver_major=none
if [[ $driver_major == 12 ]] && ! toolkit_has 'lib*/libnvrtc.so.12'; then
  wheels+=(nvidia-cuda-nvrtc-cu12==12.9.86)
  [[ " $* " != *" bench "* ]] || wheels+=(nvidia-cusparse-cu12==12.5.10.65
    nvidia-cufft-cu12==11.4.1.4 nvidia-nvjitlink-cu12==12.9.86)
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

# PyTorch has environments of its own, since it pins Triton and NVIDIA's wheels too.
install_requirements() {
  cmp -s "$2" "$1/installed.txt" && return
  echo "setup: installing into $1: $2"
  [[ -x $1/bin/python ]] || python3 -m venv "$1"
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile -r "$2"
  cp "$2" "$1/installed.txt"
}
[[ " $* " != *" torch "* ]] || install_requirements .deps/torch scripts/torch-requirements.txt

if [[ " $* " =~ \ (kit|rehearsal)\  && ! -x .deps/kit/bin/python ]]; then
  echo "setup: installing into .deps/kit: Python 3.12"
  if python3.12 -V &>/dev/null; then
    python3.12 -m venv .deps/kit
  elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/.deps/kit" --channel conda-forge python=3.12 pip
  else
    echo "setup: the GPU kit needs python3.12 with its headers, or micromamba to install it" >&2
    exit 1
  fi
fi
[[ " $* " != *" rehearsal "* ]] || install_requirements .deps/kit scripts/oldest-requirements.txt
