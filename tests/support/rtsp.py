"""A small RTSP camera on loopback: H.264 over interleaved TCP, behind a password."""

import base64
import itertools
import re
import socketserver
import struct
import threading
import time
from contextlib import suppress

SDP = "v=0\r\ns=test\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
PICTURE_UNITS = (1, 5)


class RtspCamera(socketserver.ThreadingTCPServer):
    """Loops a raw H.264 stream whose units each fit in one packet."""

    daemon_threads = True

    def __init__(self, h264, fps, credentials):
        super().__init__(("127.0.0.1", 0), _Session)
        self.port = self.server_address[1]
        self.units = [unit for unit in re.split(b"\0?\0\0\1", h264) if unit]
        self.fps = fps
        self.authorisation = "Basic " + base64.b64encode(credentials.encode()).decode()
        self.burst = 1
        self.frozen = False
        self.unplugged = False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.unplugged = True
        self.shutdown()
        super().server_close()


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            while lines := list(itertools.takewhile(bool, (line.decode().strip() for line in self.rfile))):
                method, headers = lines[0].split()[0], dict(line.split(": ", 1) for line in lines[1:])
                if self._answer(method, headers) and method == "PLAY":
                    self._play()
                    return

    def _answer(self, method, headers):
        allowed = headers.get("Authorization") == self.server.authorisation
        body = SDP if allowed and method == "DESCRIBE" else ""
        reply = [
            "RTSP/1.0 200 OK"
            if allowed
            else 'RTSP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm="x"',
            f"CSeq: {headers['CSeq']}",
            "Session: 1",
            "Transport: RTP/AVP/TCP;unicast;interleaved=0-1",
            f"Content-Length: {len(body)}",
        ]
        self.wfile.write(("\r\n".join(reply) + "\r\n\r\n" + body).encode())
        return allowed

    def _play(self):
        server, pictures = self.server, 0
        for sequence, unit in enumerate(itertools.cycle(server.units)):
            while server.frozen and not server.unplugged:
                time.sleep(0.01)
            if server.unplugged:
                return
            is_picture = unit[0] & 0x1F in PICTURE_UNITS
            stamp = pictures * 90_000 // server.fps
            packet = struct.pack(">BBHII", 0x80, 96 | is_picture << 7, sequence % 65536, stamp, 1) + unit
            self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
            if is_picture:
                pictures += 1
                if pictures % server.burst == 0:
                    time.sleep(server.burst / server.fps)
