# A thin front for the CMake presets. Each target first installs what it needs.
PRESET ?= default
# Matrix and voxel files for `bench` and `gpu-kit`. Without any, generated ones are used.
MATRICES ?=

build = cmake --preset $(PRESET) --log-level=WARNING && cmake --build --preset $(PRESET)
full_test = ctest --preset $(PRESET) -C full --verbose -R
# Set-up leaves PyTorch uncompiled, so the little of it that is used must be cached.
python_with_torch = PYTHONDONTWRITEBYTECODE= PYTHONPATH=$(CURDIR)/build/python .deps/torch/bin/python

.PHONY: all demo test test-torch test-wheel test-kit lint bench bench-python gpu-kit package clean

all:
	@scripts/setup.sh build
	$(build) --target spartile_cli

demo: all
	build/bin/spartile run spmm A=gen:fem:16 T=f16 N=128 --check

test:
	@scripts/setup.sh test
	$(build)
	ctest --preset $(PRESET) -j $$(nproc)

test-torch:
	@scripts/setup.sh test torch
	$(build) --target spartile_python
	$(full_test) pytorch/all

test-wheel:
	@scripts/setup.sh test
	$(build) --target spartile_cli spartile_python
	$(full_test) package/wheel

lint:
	@scripts/setup.sh test torch lint bench
	cmake --preset $(PRESET) --log-level=WARNING
	scripts/lint.sh

bench:
	@scripts/setup.sh bench
	$(build) --target spartile_cli spartile_bench spartile_bench_embedding
	python3 bench/run.py $(MATRICES)

bench-python:
	@scripts/setup.sh test torch
	$(build) --target spartile_python
	$(python_with_torch) bench/python/from_python.py $(MATRICES)
	$(python_with_torch) bench/python/beside_scipy.py
	$(python_with_torch) bench/python/training.py --device=cpu

gpu-kit:
	@scripts/setup.sh test bench kit
	$(build)
	scripts/gpu-kit.sh $(MATRICES)

test-kit: gpu-kit
	@scripts/setup.sh rehearsal
	$(full_test) package/kit

package: all
	cd build && cpack

clean:
	rm -rf build build-asan build-fuzz build-tsan build-wheel
