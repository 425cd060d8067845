# The everyday commands. Each installs whatever it needs and finds missing.

BUILD ?= build/dev
VENV ?= .venv
JOBS ?= $(shell nproc)
UNITY ?= ON

define HELP
make demo       build the command and classify an image
make build      build everything: library, command, Python package, tests and examples
make test       run the quick tests, which need no model hub
make test-full  run those and the slow ones, which download models and PyTorch
make test-sanitized  run the C++ and lifetime tests under Address- and ThreadSanitizer
make test-cuda  compile the CUDA kernels with NVRTC, and run them on the host under AddressSanitizer
make wheel      build a wheel that needs only Python, into build/wheels
make bench      time Ferrule against ONNX Runtime and OpenVINO; ARGS=--help lists the options
make fuzz       fuzz the reader and the parsers under sanitizers; ARGS=--help lists the options
make lint       run clang-format, clang-tidy, ruff and mypy; ARGS may name files
make format     reformat the sources
make clean      remove the build folder

BUILD=$(BUILD)  the build folder
VENV=$(VENV)  the Python virtual environment, made with $$PYTHON or else python3
JOBS=$(JOBS)  how many compilers run at once
SUITE=NAME  has `make bench` time applications, precisions, calls, guest, offload, generation, speech or gpu
UNITY=OFF  compiles file by file: slower from cold, quicker after an edit
NODE_SUITE=ON  has `make test-cuda` run all the ONNX node tests
WERROR=ON  makes compiler warnings errors
endef

absolute = $(if $(filter /%,$(1)),$(1),$(CURDIR)/$(1))

python := "$(call absolute,$(VENV))/bin/python"
configure_in = cmake -S . -B "$(1)" -G Ninja --log-level=WARNING -DCMAKE_UNITY_BUILD=$(UNITY) \
	$(if $(WERROR),-DFERRULE_WERROR=$(WERROR))
configure := $(call configure_in,$(BUILD))
configure_sanitized = $(call configure_in,build/$(1)) -DFERRULE_SANITIZE=$(1) \
	-DPython_EXECUTABLE=$(python)
compile := cmake --build "$(BUILD)" --parallel $(JOBS)
built_python := PYTHONPATH="$(call absolute,$(BUILD))/python" \
	FERRULE_BUILD="$(call absolute,$(BUILD))" \
	FERRULE_COMMAND="$(call absolute,$(BUILD))/bin/ferrule" $(python)

# ONNX Runtime, the second opinion in tests and benchmarks, otherwise reports its use to its makers.
export ORT_DISABLE_TELEMETRY := 1

.NOTPARALLEL:
.PHONY: help demo configure build test test-full test-sanitized test-address test-thread test-cuda \
	wheel bench fuzz lint format clean setup setup-cuda setup-full setup-lint setup-sanitize

help:
	@:$(info $(HELP))

demo:
	@tools/setup.sh debian build
	@test -f "$(BUILD)/build.ninja" || $(configure) -DFERRULE_BUILD_TESTS=OFF
	$(compile) --target ferrule_cli
	"$(BUILD)/bin/ferrule" run examples/digits/model.onnx examples/digits/sample.png \
		--classes 3 --labels examples/digits/labels.txt

configure: setup
	$(configure) -DFERRULE_BUILD_TESTS=ON -DFERRULE_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(python)

build: configure
	$(compile)

test: build
	ctest --test-dir "$(BUILD)" --output-on-failure --no-tests=error
	$(built_python) -m pytest

test-full: test setup-full
	$(built_python) -m pytest tests/full

test-sanitized: test-address test-thread

test-address: export UBSAN_OPTIONS := halt_on_error=1:print_stacktrace=1
test-thread: export TSAN_OPTIONS := die_after_fork=0:atexit_sleep_ms=0:$\
	suppressions='$(CURDIR)/cmake/thread_sanitizer.supp'
test-address test-thread: test-%: setup setup-sanitize
	$(call configure_sanitized,$*)
	cmake --build build/$* --parallel $(JOBS) --target unit_tests lifetime_programs fuzz_replays
	ctest --test-dir build/$* --output-on-failure --no-tests=error --tests-regex "unit|fuzz"
	FERRULE_BUILD="$(CURDIR)/build/$*" $(python) -m pytest tests/lifetime

# LeakSanitizer would report Python's own objects. The emulator counts the buffers instead.
test-cuda: on_emulator := FERRULE_TEST_GPU=cuda \
	LD_LIBRARY_PATH="$(call absolute,$(BUILD))/testing/cuda"
test-cuda: setup-cuda build
	$(on_emulator) ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		$(built_python) -m pytest tests/gpu $(if $(NODE_SUITE),,-k "not node_suite or each_operator")
	$(on_emulator) $(built_python) -m pytest tests/lifetime -k "gpu or cuda"
	$(python) tools/compile_cuda.py "$(BUILD)"

wheel: setup
	@tools/setup.sh python wheel "$(VENV)"
	$(python) tools/build_wheel.py build/wheels

bench: configure $(if $(filter gpu,$(SUITE)),build,setup-full)
	$(if $(filter generation speech,$(SUITE)),@tools/setup.sh python bench "$(VENV)")
	$(compile) --target ferrule_python ferrule_providers fma_peak memory_peak call_cost
	@$(built_python) -m bench$(SUITE:%=.%) $(ARGS)

fuzz: build setup-sanitize
	$(call configure_sanitized,address)
	cmake --build build/address --parallel $(JOBS) --target fuzzers
	test -d build/address/seeds/model || \
		(cd tests && $(built_python) -m fuzz.seeds ../build/address/seeds)
	$(python) tools/fuzz.py --build build/address $(ARGS)

lint: configure setup-lint
	$(python) tools/lint.py --build "$(BUILD)" --jobs $(JOBS) $(ARGS)

format: setup setup-lint
	$(python) tools/lint.py --build "$(BUILD)" --format $(ARGS)

# Only a folder that CMake has configured is removed, whatever BUILD says.
clean:
	if [ -f "$(BUILD)/CMakeCache.txt" ] && [ ! -e "$(BUILD)/CMakeLists.txt" ]; then rm -rf "$(BUILD)"; fi

setup:
	@tools/setup.sh debian build test
	@tools/setup.sh python dev "$(VENV)"

setup-cuda: setup
	@command -v nvcc >/dev/null || tools/setup.sh python cuda "$(VENV)"

setup-full: setup
	@tools/setup.sh debian full
	@tools/setup.sh python full "$(VENV)"

setup-lint:
	@tools/setup.sh debian lint

setup-sanitize:
	@tools/setup.sh debian sanitize
