# picamera2 as Bookworm and Trixie ship it, without the dependencies that only a Pi can use.
PICAMERA2 := .venv/picamera2/0.3.31 .venv/picamera2/0.3.38

.PHONY: picamera2
picamera2: $(PICAMERA2)

.venv/picamera2/%:
	.venv/bin/pip install --quiet --no-deps --target $@ picamera2==$* videodev2
