"""The camera, at 15 Hz with /tf, and the node on two hosts, with 5% packet loss and then a cut of 10 s.

python benchmarks/two_hosts.py; needs root, iproute2 and nftables. The hosts are network namespaces
that are joined only to each other, and each has its own shared memory.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

CAMERA, ROBOT = HOSTS = [f"depth-fg-seg-{name}" for name in ("camera", "robot")]
PROFILE = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(Path(__file__).resolve().parents[1] / "config/fastdds_lossy_link.xml")}


def on(host):
    own_memory = 'mount -t tmpfs none /dev/shm && hostname "$0" && exec "$@"'
    return ["ip", "netns", "exec", host, "unshare", "--uts", "sh", "-c", own_memory, host]


def run(command):
    subprocess.run(command.split(), check=True)


def lose(percent):
    chain = f"type filter hook prerouting priority 0; iifname wire numgen random mod 100 offset 1 <= {percent} drop;"
    for host in HOSTS:
        subprocess.run([*on(host), "nft", f"flush ruleset; table inet loss {{ chain in {{ {chain} }}; }}"], check=True)


def measure():
    from common import SIZES, Film, heading, row
    from rig import NODE
    from robot_rig import Recorded, running

    from depth_fg_seg.ros import context

    # The wire is all there is.
    os.environ.update(PROFILE, ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET", ROS_LOCALHOST_ONLY="0")
    context.start([])
    recorded = Recorded(Film(SIZES["320x240"], "driving"))
    heading("Link", "Seconds", "Masks a second", "First mask after, s", "Median latency, ms", "Last, ms")
    with running(recorded, [*on(ROBOT), *NODE], environment=PROFILE) as rig:
        for name, percent, seconds in (
            ("clean", 0, 4),
            ("5% loss", 5, 12),
            ("cut", 100, 10),
            ("5% loss", 5, 12),
            ("clean", 0, 4),
        ):
            lose(percent)
            rig.masks.clear()
            began, first = time.monotonic(), None
            while time.monotonic() < began + seconds:
                rig.stream(0.1, speed=0.5)
                first = first or (time.monotonic() - began if rig.masks else None)
            latencies = (first, np.median(rig.masks), rig.masks[-1]) if rig.masks else ("",) * 3
            row(name, seconds, len(rig.masks) / (time.monotonic() - began), *latencies)


def main():
    try:
        for host in HOSTS:
            run(f"ip netns add {host}")
        run(f"ip -n {CAMERA} link add wire type veth peer name wire netns {ROBOT}")
        for number, host in enumerate(HOSTS, 1):
            for step in f"addr add 10.77.0.{number}/24 dev wire", "link set wire up", "link set lo up":
                run(f"ip -n {host} {step}")
        subprocess.run([*on(CAMERA), sys.executable, __file__, "--inside"], check=True)
    finally:
        for host in HOSTS:
            run(f"ip netns delete {host}")


if __name__ == "__main__":
    measure() if "--inside" in sys.argv else main()
