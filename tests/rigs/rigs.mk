# picamera2 as Bookworm and Trixie ship it, without the dependencies that only a Pi can use.
PICAMERA2 := $(VENV)/picamera2/0.3.31 $(VENV)/picamera2/0.3.38

APPLIANCE_RIGS := rig-bookworm rig-trixie
ARM_RIGS := rig-arm64-bookworm rig-arm64-trixie rig-armhf-bookworm rig-armhf-trixie
RIG_PACKAGES := dpkg-dev git mmdebstrap qemu-user-static systemd-container
RIG := VENV=$(abspath $(VENV)) tests/rigs

.PHONY: picamera2 rigs rig-tools rig-packaging $(APPLIANCE_RIGS) $(ARM_RIGS)

picamera2: $(PICAMERA2)

$(VENV)/picamera2/%: | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --target $@ picamera2==$* videodev2

rigs: rig-packaging $(APPLIANCE_RIGS) $(ARM_RIGS) ## As root: prove the install, in Debian roots (docs/install.md)

rig-tools: $(VENV)/.test
	$(call apt_install,$(RIG_PACKAGES))

rig-packaging: $(VENV)/.test picamera2 ## Install from a wheel, an sdist and git, on each Python
	$(RIG)/packaging.sh

$(APPLIANCE_RIGS): rig-%: rig-tools
	$(RIG)/appliance.sh $*

$(ARM_RIGS): rig-%: rig-tools
	$(RIG)/arm.sh $(subst -, ,$*)
