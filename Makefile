# `make demo` and `make test` do their own set-up on Debian. Missing packages are installed with sudo.

PYTHON ?= python3
export VENV ?= .venv
JOBS ?= 4

BIN := $(VENV)/bin
# The linter and formatter of the coordinator's page; see deno.json.
DENO := DENO_NO_UPDATE_CHECK=1 $(BIN)/deno --quiet
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT := $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300

BUILD_PACKAGES := ca-certificates gcc libc6-dev python3-dev python3-venv
TEST_PACKAGES := chromium ffmpeg jq libsystemd-dev mosquitto mosquitto-clients opencv-doc openssl \
	pkg-config shellcheck tmux
# An ARM machine runs the NEON kernels itself, along with the other tests.
IS_X86 := $(filter x86_64,$(shell uname -m))
NEON_PACKAGES := $(if $(IS_X86),gcc-aarch64-linux-gnu libc6-dev-arm64-cross mmdebstrap qemu-user)
PACKAGE_SOURCES := pyproject.toml setup.py $(shell find cython_ext -type f)
SCRIPTS := .ci/run $(shell find benchmarks deploy examples tests -name '*.sh' -perm -u+x)

# $(call apt_install,PACKAGES) asks for a password only if one of them is missing.
define apt_install
@missing=$$(for package in $(1); do \
	dpkg-query -W -f='$${db:Status-Status}' $$package 2>/dev/null | grep -q ^installed || echo $$package; \
done); \
if [ -n "$$missing" ] && command -v apt-get >/dev/null; then \
	echo "Installing" $$missing; \
	$(APT) update && $(APT) install --no-install-recommends $$missing >/dev/null; \
fi
endef

.PHONY: help demo test lint pytest neon train docs format clean build-packages test-packages
# Two installs into one venv, or two runs of apt, would trip over each other.
.NOTPARALLEL:

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /make \1\t/p' $(MAKEFILE_LIST) | expand -t 20

demo: $(VENV)/.demo ## Run mock cameras, a broker and the coordinator
	exec $(BIN)/pidetect demo

test: lint pytest neon ## Run every check

# cython-lint runs pycodestyle by name.
lint: export PATH := $(abspath $(BIN)):$(PATH)
lint: $(VENV)/.test ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint $(filter %.pyx %.pxd %.pxi,$(PACKAGE_SOURCES))
	$(DENO) lint
	$(DENO) fmt --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	shellcheck --check-sourced --external-sources --source-path=SCRIPTDIR $(SCRIPTS)

pytest: $(VENV)/.test picamera2 ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest -n $(JOBS) --dist worksteal $(ARGS)

neon: $(VENV)/.test ## Run the kernels' tests on aarch64, under qemu
	$(if $(IS_X86),tests/rigs/neon.sh)

# With these limits glibc keeps PyTorch's buffers between steps, which saves a third of the time.
train: export MALLOC_MMAP_THRESHOLD_ := 2000000000
train: export MALLOC_TRIM_THRESHOLD_ := 2000000000
train: $(VENV)/.test ## Train auto's network on $PIDETECT_DATA; ARGS goes to it (docs/auto.md)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[train]'
	$(BIN)/python -m training $(ARGS)

docs: $(VENV)/.test ## Make the settings reference and the example config from the schema
	$(BIN)/python -m pidetect.settings.reference

format: $(VENV)/.test ## Format the Python, JavaScript and CSS
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(DENO) fmt

clean: ## Remove the venv and all that was built
	rm -rf .venv build dist *.egg-info .*_cache .hypothesis pidetect/kernels/*.so

build-packages:
	$(call apt_install,$(BUILD_PACKAGES))

test-packages:
	$(call apt_install,$(BUILD_PACKAGES) $(TEST_PACKAGES) $(NEON_PACKAGES))

$(BIN)/pip: | build-packages
	$(PYTHON) -m venv $(VENV)

# Each stamp says that the extra of its name is installed, and that the kernels are up to date.
$(VENV)/.demo: $(PACKAGE_SOURCES) | build-packages $(BIN)/pip
	@echo "Installing pidetect in $(VENV), and compiling its kernels"
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[demo]'
	@touch $@

$(VENV)/.test: $(PACKAGE_SOURCES) | test-packages $(BIN)/pip
	@echo "Installing pidetect and its test tools in $(VENV), and compiling its kernels"
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[test]'
	@touch $@ $(VENV)/.demo

include tests/rigs/rigs.mk
