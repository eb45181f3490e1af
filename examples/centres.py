"""Prints where each camera's foreground is, through pidetect's own subscriber.

Usage: python centres.py [HOST [PORT]]
"""

import sys

import pidetect

host = sys.argv[1] if len(sys.argv) > 1 else "localhost"
port = int(sys.argv[2]) if len(sys.argv) > 2 else 1883

for message in pidetect.subscribe(host, port):
    if len(message.keypoints):
        x, y = message.keypoints.mean(axis=0)
        share = (message.mask > 0).mean()
        print(f"{message.camera}: around {x:.0f}, {y:.0f}, covering {share:.0%}", flush=True)
