# picamera2 as Bookworm and Trixie ship it, without the dependencies that only a Pi can use.
PICAMERA2 := .venv/picamera2/0.3.31 .venv/picamera2/0.3.38

.PHONY: picamera2
picamera2: $(PICAMERA2)

.venv/picamera2/%:
	.venv/bin/pip install --quiet --no-deps --target $@ picamera2==$* videodev2

# Slow proofs, outside `make test`. All but rig-packaging need root. See docs/install.md.
APPLIANCE_RIGS := rig-bookworm rig-trixie
ARM_RIGS := rig-arm64-bookworm rig-arm64-trixie rig-armhf-bookworm rig-armhf-trixie
RIG_PACKAGES := mmdebstrap systemd-container qemu-user-static dpkg-dev

.PHONY: rigs rig-tools rig-packaging $(APPLIANCE_RIGS) $(ARM_RIGS)
rigs: rig-packaging $(APPLIANCE_RIGS) $(ARM_RIGS)

rig-tools:
	@dpkg -s $(RIG_PACKAGES) >/dev/null 2>&1 || apt-get install -y --no-install-recommends $(RIG_PACKAGES)

rig-packaging: picamera2
	tests/rigs/packaging.sh

$(APPLIANCE_RIGS): rig-%: rig-tools
	tests/rigs/appliance.sh $*

$(ARM_RIGS): rig-%: rig-tools
	tests/rigs/arm.sh $(subst -, ,$*)
