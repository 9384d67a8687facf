# Each target installs the Debian packages that it lacks. INSTALL_DEPS=true skips that.
BUILD ?= build
VENVS ?= $(BUILD)/venvs
JOBS ?= $(shell nproc)
INSTALL_DEPS ?= deploy/install-deps.sh

export PDCONV_BUILD := $(abspath $(BUILD))
export PDCONV_VENVS := $(abspath $(VENVS))

.PHONY: build demo test lint interop bench configure

build: configure
	cmake --build $(BUILD) -j $(JOBS) --target pdconv pdconvd

demo: build
	@deploy/demo.sh $(BUILD)

test: configure
	@$(INSTALL_DEPS) test
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error --progress

lint: configure $(VENVS)/lint/.ready
	@$(INSTALL_DEPS) lint
	cmake --build $(BUILD) -j $(JOBS) --target pdconv_grpc
	.ci/lint

# TESTS='-k resnet' chooses some.
interop: build $(VENVS)/frameworks/.ready $(VENVS)/paddlenlp/.ready
	$(VENVS)/frameworks/bin/pytest -q $(TESTS)

# BENCHES='headline tall' chooses some.
BENCHES ?= $(patsubst tests/bench/bench_%.py,%,$(sort $(wildcard tests/bench/bench_*.py)))
bench: build $(VENVS)/frameworks/.ready $(VENVS)/paddlenlp/.ready
	cmake --build $(BUILD) -j $(JOBS) --target bench_programs
	@for name in $(BENCHES); do \
	  PYTHONPATH=tests/interop $(VENVS)/frameworks/bin/python tests/bench/bench_$$name.py || exit; \
	done

configure:
	@$(INSTALL_DEPS) build
	@test -f $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja

$(VENVS)/%/.ready: tests/environments/%.txt
	@$(INSTALL_DEPS) python
	/usr/bin/python3 -m venv --clear $(@D)
	$(@D)/bin/pip install -q uv
	$(@D)/bin/uv pip install -q --python $(@D)/bin/python -r $<
	@touch $@
