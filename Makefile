# The front of the project. Everything here also works with plain cmake and ctest.

PRESET ?= release
PREFIX ?= /usr/local
BUILD := build/$(PRESET)

.PHONY: all configure modules python gpu docs demo test asan tsan lint format bench oracle fuzz
.PHONY: install package wheel
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD)

configure:
	@tools/install-packages build
	cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_ARGS) >/dev/null

# Adds serving, remote Sessions and clusters to the build, which leaves out what it cannot find.
modules:
	@tools/install-packages build modules

# Adds the Python package to the build, for an environment of its own under build/.
python:
	@tools/install-packages build python
	cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_ARGS) \
	  -DTAILRACE_PYTHON="$$(tools/venv python python/requirements.txt)" >/dev/null

# Adds the GPU's module to the build, with NVIDIA's libraries from PyPI under build/.
gpu:
	@tools/install-packages build python
	nvidia=$$("$$(tools/venv cuda src/gpu/requirements.txt)" -c 'import nvidia; print(*nvidia.__path__)') && \
	  cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_ARGS) \
	    -DTAILRACE_CUDA="$$nvidia/cu13;$$nvidia/cudnn" >/dev/null
	cmake --build $(BUILD)

demo: configure
	cmake --build $(BUILD) --target tailrace_cli
	examples/demo/run $(BUILD)

test: modules python all
	@tools/install-packages draw
	ctest --preset $(PRESET)

asan tsan:
	@tools/install-packages build draw sanitize
	cmake --preset $@ --log-level=WARNING >/dev/null
	cmake --build --preset $@
	ctest --preset $@

lint: modules all
	@tools/install-packages lint python
	tools/lint --build $(BUILD)

docs: all
	$(BUILD)/src/wrappers/op_reference >docs/ops.md

format:
	@tools/install-packages lint python
	tools/lint --fix

bench: all
	@tools/install-packages python
	tools/bench/run $(BUILD) $(ARGS)

oracle: all
	@tools/install-packages python
	python="$${ORACLE_PYTHON:-$$(tools/venv oracle tools/oracle/requirements.txt)}" && \
	  "$$python" -m tools.oracle --library $(BUILD)/lib/libtensorflow.so.2 --signatures && \
	  "$$python" -m tools.oracle --library $(BUILD)/lib/libtensorflow.so.2 $(ARGS)

# ARGS is the seconds for each target, and then perhaps their names.
fuzz:
	@tools/install-packages build sanitize
	cmake --preset asan --log-level=WARNING >/dev/null
	cmake --build --preset asan --target fuzzer
	tools/fuzz build/asan $(or $(ARGS),300)

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

package: configure
	@tools/install-packages package
	cmake --build $(BUILD) --target tailrace_cli tailrace_modules tailrace_generate_wrappers tensorflow_framework
	tools/package $(BUILD)

# An sdist, and a wheel that bundles the libraries which the engine loads, in build/packages.
wheel:
	@tools/install-packages build python
	python="$$(tools/venv wheel python/build-requirements.txt)" && rm -rf build/unbundled && \
	  "$$python" -m build --sdist --outdir build/packages && \
	  "$$python" -m build --wheel --no-isolation --outdir build/unbundled $(ARGS) && \
	  PATH="$$(dirname "$$python"):$$PATH" \
	    auditwheel repair --wheel-dir build/packages build/unbundled/*.whl \
	    $(foreach name,grpc gpr absl cpp-httplib ssl mpi,--exclude 'lib$(name)*')
