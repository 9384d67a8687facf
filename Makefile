# Each target installs the Debian packages that it lacks. INSTALL_DEPS=true skips that.
BUILD ?= build
VENVS ?= $(BUILD)/venvs
JOBS ?= $(shell nproc)
INSTALL_DEPS ?= deploy/install-deps.sh
CTEST = ctest -j $(JOBS) --output-on-failure --no-tests=error --progress --test-dir

export PDCONV_BUILD := $(abspath $(BUILD))
export PDCONV_VENVS := $(abspath $(VENVS))

.PHONY: build demo test lint interop sanitize fuzz bench deb wheel package kubernetes-test \
        package-test configure

build: configure
	cmake --build $(BUILD) -j $(JOBS) --target pdconv pdconvd

demo: build
	@deploy/demo.sh $(BUILD)

test: configure
	@$(INSTALL_DEPS) test
	cmake --build $(BUILD) -j $(JOBS)
	$(CTEST) $(BUILD)

# clang-tidy needs the headers that the build generates.
lint: build $(VENVS)/lint/.ready
	@$(INSTALL_DEPS) lint
	.ci/lint

# TESTS='-k resnet' chooses some.
interop: build $(VENVS)/frameworks/.ready $(VENVS)/paddlenlp/.ready
	$(VENVS)/frameworks/bin/pytest -q $(TESTS)

# $(call instrumented,FOLDER,FLAGS,TARGETS,LINKER_FLAGS) builds with Clang in a folder of its own.
define instrumented
	@$(INSTALL_DEPS) build test sanitizers
	@test -f $(BUILD)/$(1)/build.ninja || cmake -S . -B $(BUILD)/$(1) -G Ninja \
	  -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=None -DPDCONV_STATIC_CLI=OFF \
	  -DCMAKE_EXE_LINKER_FLAGS='$(4)' \
	  -DCMAKE_CXX_FLAGS='-DNDEBUG -D_GLIBCXX_ASSERTIONS -gline-tables-only -fno-sanitize-recover=all -Wno-deprecated-declarations $(2)'
	cmake --build $(BUILD)/$(1) -j $(JOBS) --target $(3)
endef
ADDRESS := -fsanitize=address,undefined
# TSan's static runtime would clash with our operator new.
SHARED_RUNTIME = -shared-libsan -Wl,-rpath,/usr/lib/llvm-19/lib/clang/19/lib/linux

# The tests under ASan and UBSan, but for three that measure memory; and common/'s under TSan.
sanitize:
	$(call instrumented,address,$(ADDRESS),all)
	$(CTEST) $(BUILD)/address -E 'Load.(TheQueue|SeveralHugePlans|Watchers)'
	$(call instrumented,thread,-fsanitize=thread,common_tests,$(SHARED_RUNTIME))
	$(CTEST) $(BUILD)/thread -L common

# FUZZERS='zip recipe' chooses some. Each runs for FUZZ_SECONDS.
FUZZ_SECONDS ?= 600
fuzz:
	$(call instrumented,fuzz,-O1 $(ADDRESS) -fsanitize=fuzzer-no-link,fuzz)
	/usr/bin/python3 tests/fuzz/run_fuzzers.py $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZERS)

# BENCHES='headline tall' chooses some. `huge` goes first, before kept inputs fill the disk.
ALL_BENCHES := $(patsubst tests/bench/bench_%.py,%,$(sort $(wildcard tests/bench/bench_*.py)))
BENCHES ?= huge $(filter-out huge,$(ALL_BENCHES))
bench: build $(VENVS)/frameworks/.ready $(VENVS)/paddlenlp/.ready
	cmake --build $(BUILD) -j $(JOBS) --target bench_programs
	$(VENVS)/frameworks/bin/uv pip install -q --python $(VENVS)/frameworks/bin/python --no-deps \
	  --reinstall --target $(BUILD)/bench-site client/python
	@for name in $(BENCHES); do \
	  PYTHONPATH=tests/bench:tests/interop:$(BUILD)/bench-site \
	    $(VENVS)/frameworks/bin/python tests/bench/bench_$$name.py || exit; \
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
