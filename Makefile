# Each target installs the Debian packages that it lacks. INSTALL_DEPS=true skips that.
BUILD ?= build
VENVS ?= $(BUILD)/venvs
JOBS ?= $(shell nproc)
INSTALL_DEPS ?= deploy/install-deps.sh

export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CTEST_PARALLEL_LEVEL := $(JOBS)
export PDCONV_BUILD := $(abspath $(BUILD))
export PDCONV_VENVS := $(abspath $(VENVS))

.PHONY: build demo test soak lint interop sanitize fuzz bench race bench-programs deb wheel \
        package kubernetes-test package-test configure

build: configure
	cmake --build $(BUILD) --target pdconv pdconvd

demo: build
	@deploy/demo.sh $(BUILD)

test: configure
	@$(INSTALL_DEPS) test
	cmake --build $(BUILD)
	ctest --preset release --test-dir $(BUILD)

soak: configure
	cmake --build $(BUILD) --target server_test
	ctest --preset soak --test-dir $(BUILD)

# clang-tidy needs the headers that the build generates.
lint: build $(VENVS)/lint/.ready
	@$(INSTALL_DEPS) lint
	.ci/lint

# TESTS='-k resnet' chooses some of the tests.
interop: build $(VENVS)/frameworks/.ready $(VENVS)/paddlenlp/.ready
	$(VENVS)/frameworks/bin/pytest -q $(TESTS)

# CMakePresets.json says which tests run under which sanitizer.
sanitize:
	@$(INSTALL_DEPS) build test
	cmake --workflow address
	cmake --workflow thread

# FUZZERS='zip recipe' chooses some of the fuzzers. Each runs for FUZZ_SECONDS.
FUZZ_SECONDS ?= 600
fuzz:
	@$(INSTALL_DEPS) build test sanitizers
	cmake --workflow fuzz
	/usr/bin/python3 tests/fuzz/run_fuzzers.py build/fuzz $(FUZZ_SECONDS) $(FUZZERS)

# BENCHES='headline tall' chooses some of the benchmarks. `huge` goes first, because the inputs of the
# others stay on the disk and would leave it too little room.
ALL_BENCHES := $(patsubst tests/bench/bench_%.py,%,$(sort $(wildcard tests/bench/bench_*.py)))
BENCHES ?= huge $(filter-out huge,$(ALL_BENCHES))
BENCH_PYTHON = PYTHONPATH=tests/bench:tests/interop:$(BUILD)/bench-site $(VENVS)/frameworks/bin/python
bench: bench-programs $(VENVS)/paddlenlp/.ready
	@for name in $(BENCHES); do $(BENCH_PYTHON) tests/bench/bench_$$name.py || exit; done

# Races this build against the one in the folder OTHER_BUILD.
race: bench-programs
	$(BENCH_PYTHON) tests/bench/race_builds.py $(OTHER_BUILD)

bench-programs: build $(VENVS)/frameworks/.ready
	cmake --build $(BUILD) --target bench_programs
	$(VENVS)/frameworks/bin/uv pip install -q --python $(VENVS)/frameworks/bin/python --no-deps \
	  --reinstall --target $(BUILD)/bench-site client/python

package: deb wheel

deb: build
	@$(INSTALL_DEPS) package
	cpack --config $(BUILD)/CPackConfig.cmake

wheel: $(VENVS)/deploy/.ready
	$(VENVS)/deploy/bin/uv build -q --wheel --python /usr/bin/python3 client/python -o $(BUILD)/dist

# This tries the manifests and the chart against a real control plane on loopback.
kubernetes-test: $(VENVS)/kubernetes/.ready $(VENVS)/deploy/.ready build
	@$(INSTALL_DEPS) test
	$(VENVS)/deploy/bin/pytest -q tests/deploy/kubernetes $(TESTS)

# This tries each way of installing in a bare Debian 12. It needs root and micromamba.
package-test: deb $(VENVS)/deploy/.ready
	@$(INSTALL_DEPS) bare-root
	$(VENVS)/deploy/bin/pytest -q tests/deploy/packages $(TESTS)

configure:
	@$(INSTALL_DEPS) build
	@test -f $(BUILD)/build.ninja || cmake --preset release -B $(BUILD)

$(VENVS)/%/.ready: tests/environments/%.txt
	@$(INSTALL_DEPS) python
	/usr/bin/python3 -m venv --clear $(@D)
	$(@D)/bin/pip install -q --constraint $< uv
	$(@D)/bin/uv pip install -q --python $(@D)/bin/python -r $<
	@touch $@

$(VENVS)/kubernetes/.ready: tests/deploy/kubernetes/programs.txt
	@command -v micromamba >/dev/null || { echo "micromamba is not on the PATH. Install it, or put \
	the programs of $< in $(@D)/bin and run: touch $@" >&2; exit 1; }
	micromamba create -q -y -p $(abspath $(@D)) --override-channels -c conda-forge -f $<
	@touch $@
