"""A slow link on loopback: a proxy that carries only so many bytes a second towards the broker."""

import socket
import threading
import time
from contextlib import suppress

from tests.support.broker import HOST

CHUNK = 512


class Throttle:
    """`rate` may be changed at any time. None is no limit. It hangs up on `drop_first` connections."""

    def __init__(self, broker, rate=None, drop_first=0):
        self._drop_first = drop_first
        self.rate = rate
        self._target = (broker.host, broker.port)
        self._server = socket.create_server((HOST, 0))
        self._links = set()
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Break every connection, losing what is on its way."""
        for link in list(self._links):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            for _ in range(self._drop_first):
                self._server.accept()[0].close()
            while True:
                threading.Thread(target=self._join, args=(self._server.accept()[0],), daemon=True).start()

    def _join(self, near):
        with near, suppress(OSError), socket.create_connection(self._target) as far:
            for link in (near, far):
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._links |= {near, far}
            back = threading.Thread(target=self._carry, args=(far, near, False), daemon=True)
            back.start()
            self._carry(near, far, True)
            back.join()
            self._links -= {near, far}

    def _carry(self, source, sink, limited):
        with suppress(OSError):
            while data := source.recv(CHUNK if limited and self.rate else 1 << 16):
                if limited and (rate := self.rate):
                    time.sleep(len(data) / rate)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
