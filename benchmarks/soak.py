"""A million frames through the daemon and Mosquitto, with faults at random: `python -m benchmarks.soak`.

The mock street plays unpaced at 160x120. It exits with 1 if an event is missing or out of order, or if
memory, threads or descriptors have grown since the first tenth.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager

from benchmarks.tables import print_row, print_table
from pidetect.node.uplink.outbox import Outbox
from tests.support.broker import Listener, Mosquitto
from tests.support.daemon import RiggedDaemon, assert_whole_history, first_copies
from tests.support.throttle import Throttle

OPEN_ACL, CLOSED_ACL = "topic readwrite #", "topic read #"
EVENTS = "pidetect/porch/event"
CALM_SECONDS, FAULT_SECONDS, LONG_FREEZE_SECONDS = (2, 8), (0.2, 6), 25
SAMPLES, READINGS = 10, 50
MOST_GROWTH_KB = 3000


@contextmanager
def between(begin, end):
    begin()
    yield
    end()


def faults(broker, link, daemon):
    """Each one's name, and what makes it last for the length of a `with`."""

    def camera(state):
        return lambda: between(lambda: daemon.order(camera=state), lambda: daemon.order(camera="ok"))

    def throttle(rate):
        link.rate = rate

    def freeze_past_the_keepalive():
        broker.freeze()
        time.sleep(LONG_FREEZE_SECONDS)

    return {
        "broker frozen": broker.frozen,
        "broker frozen for long": lambda: between(freeze_past_the_keepalive, broker.thaw),
        "broker restarted": lambda: between(broker.stop, broker.start),
        "ACL denies": lambda: between(lambda: broker.set_acl(CLOSED_ACL), lambda: broker.set_acl(OPEN_ACL)),
        "link slow": lambda: between(lambda: throttle(20_000), lambda: throttle(None)),
        "link cut": lambda: between(link.cut, link.cut),
        "camera stalled": camera("stalled"),
        "camera lost": camera("lost"),
        "camera missing": camera("missing"),
        "reload": lambda: between(daemon.reload, daemon.reload),
    }


def lasting_usage(daemon):
    """The least of many readings, since a write or a question holds a descriptor or a thread for a moment."""
    readings = []
    for _ in range(READINGS):
        time.sleep(0.01)
        readings.append(daemon.usage())
    return [min(column) for column in zip(*readings, strict=True)]


def soak(daemon, faults, frames, dice):
    """Frames handled, and the daemon's usage, at each tenth; and how often each fault came."""
    samples, counts = [], Counter()
    while len(samples) < SAMPLES:
        name = dice.choice(list(faults))
        counts[name] += 1
        with faults[name]():
            time.sleep(dice.uniform(*FAULT_SECONDS))
        time.sleep(dice.uniform(*CALM_SECONDS))
        if daemon.status()["frames"] >= frames * (len(samples) + 1) / SAMPLES:
            handled = daemon.wait_for_status(lambda status: not status["problems"])["frames"]
            samples.append(lasting_usage(daemon))
            print_row(f"{handled:,}", *samples[-1])
    return samples, counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(folder, acl=OPEN_ACL, persistence=True, config="max_queued_messages 100000") as broker,
        Listener(broker, EVENTS, session="soak") as listener,
        Throttle(broker) as link,
        RiggedDaemon(folder, link.port, scene="busy", period=0) as daemon,
    ):
        daemon.wait_for_status(lambda status: status["frames"])
        print_table(["frames", "resident kB", "threads", "descriptors"])
        samples, counts = soak(
            daemon, faults(broker, link, daemon), arguments.frames, random.Random(arguments.seed)
        )
        daemon.wait_for_status(lambda status: not status["queued_events"])
        assert daemon.stop() == 0
        with closing(Outbox(daemon.state_dir, "porch", "soak")) as outbox:
            raised = outbox.status.event.seq
        listener.wait_for(EVENTS, lambda event: event["seq"] == raised)
        events, lines = listener.values(EVENTS), daemon.log.count("\n")

    kinds = ", ".join(f"{name} {count}" for name, count in sorted(counts.items()))
    print(f"\n{counts.total()} faults: {kinds}.")
    distinct = len(first_copies(events))
    print(f"Of {raised:,} events, {distinct:,} arrived, with {len(events) - distinct} repeats.")
    print(f"The daemon logged {lines} lines.")
    assert_whole_history(events)
    print("None is missing or out of order.")
    memory, threads, descriptors = (
        after - before for before, after in zip(samples[0], samples[-1], strict=True)
    )
    sys.exit(memory > MOST_GROWTH_KB or threads > 0 or descriptors > 0)


if __name__ == "__main__":
    main()
