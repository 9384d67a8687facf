# Each target installs the Debian packages that it lacks. INSTALL_DEPS=true skips that.
BUILD ?= build
VENVS ?= $(BUILD)/venvs
JOBS ?= $(shell nproc)
INSTALL_DEPS ?= deploy/install-deps.sh

export PDCONV_BUILD := $(abspath $(BUILD))
export PDCONV_VENVS := $(abspath $(VENVS))

.PHONY: build demo test lint interop bench deb wheel package kubernetes-test package-test configure

build: configure
	cmake --build $(BUILD) -j $(JOBS) --target pdconv pdconvd

demo: build
	@deploy/demo.sh $(BUILD)

test: configure
	@$(INSTALL_DEPS) test
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error --progress

# clang-tidy needs the headers that the build generates.
lint: build $(VENVS)/lint/.ready
	@$(INSTALL_DEPS) lint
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

package: deb wheel

deb: build
	@$(INSTALL_DEPS) package
	cpack --config $(BUILD)/CPackConfig.cmake

wheel: $(VENVS)/deploy/.ready
	$(VENVS)/deploy/bin/uv build -q --wheel --python /usr/bin/python3 client/python -o $(BUILD)/dist

# The manifests and the chart, against a real control plane on loopback.
kubernetes-test: $(VENVS)/kubernetes/.ready $(VENVS)/deploy/.ready build
	@$(INSTALL_DEPS) test
	$(VENVS)/deploy/bin/pytest -q tests/deploy/kubernetes $(TESTS)

# The .deb, the Dockerfile and a fresh clone, each in a bare Debian 12. Needs root.
package-test: deb $(VENVS)/deploy/.ready
	@$(INSTALL_DEPS) bare-root
	$(VENVS)/deploy/bin/pytest -q tests/deploy/packages $(TESTS)

configure:
	@$(INSTALL_DEPS) build
	@test -f $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja

$(VENVS)/%/.ready: tests/environments/%.txt
	@$(INSTALL_DEPS) python
	/usr/bin/python3 -m venv --clear $(@D)
	$(@D)/bin/pip install -q uv
	$(@D)/bin/uv pip install -q --python $(@D)/bin/python -r $<
	@touch $@

$(VENVS)/kubernetes/.ready: tests/deploy/kubernetes/programs.txt
	@command -v micromamba >/dev/null || { echo "micromamba is not on the PATH. Install it, or put \
	the programs of $< in $(@D)/bin and run: touch $@" >&2; exit 1; }
	micromamba create -q -y -p $(abspath $(@D)) --override-channels -c conda-forge -f $<
	@touch $@
