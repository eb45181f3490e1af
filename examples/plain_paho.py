"""Reads keypoints and masks without pidetect. Needs paho-mqtt and pycocotools.

Usage: python plain_paho.py [HOST [PORT]]
"""

import json
import sys

from paho.mqtt.client import CallbackAPIVersion, Client
from pycocotools import mask as coco


def on_connect(client, userdata, flags, reason, properties):
    # Here, so that it is done again after a reconnect.
    client.subscribe("pidetect/+/foreground")


def on_message(client, userdata, message):
    frame = json.loads(message.payload)
    mask = coco.decode(frame["mask"])  # height x width, 0 or 1
    print(f"{frame['camera']}: {len(frame['keypoints'])} keypoints, {mask.sum()} pixels", flush=True)


host = sys.argv[1] if len(sys.argv) > 1 else "localhost"
port = int(sys.argv[2]) if len(sys.argv) > 2 else 1883

client = Client(CallbackAPIVersion.VERSION2)
client.on_connect = on_connect
client.on_message = on_message
client.connect(host, port)
client.loop_forever()
