"""Runs a command, and fails if it and its descendants together ever hold too much memory."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

# A Zero 2 W has 512 MB, less the GPU's share and the system's.
LIMIT_MB = 320


def resident_pages(pid):
    with suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return own + sum(map(resident_pages, children))
    return 0


command, peak = subprocess.Popen(sys.argv[1:]), 0
while command.poll() is None:
    peak = max(peak, resident_pages(command.pid) * os.sysconf("SC_PAGE_SIZE") >> 20)
    time.sleep(0.1)
print(f"peak memory: {peak} MB")
sys.exit(command.returncode or peak > LIMIT_MB)
