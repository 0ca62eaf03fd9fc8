"""Keeping the demo, the tests and the benchmarks away from a robot and its network. Imports no ROS."""

import os
from collections.abc import Mapping

PROFILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_WAYS_OUT = "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI", *PROFILE_VARIABLES  # these can name hosts
_DOMAINS = range(20, 99)  # above those that people usually choose, and below the ports that Linux hands out


def on_this_machine() -> dict[str, str]:
    """This process's environment, changed so that DDS does not leave the machine."""
    environment = {name: value for name, value in os.environ.items() if name not in _WAYS_OUT}
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if environment.get("ROS_DISTRO") == "humble":  # which knows only this one; later releases warn of it
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment


def isolated() -> dict[str, str]:
    """The same, in another domain than the shell's."""
    others = [domain for domain in _DOMAINS if str(domain) != os.environ.get("ROS_DOMAIN_ID", "").strip()]
    return on_this_machine() | {"ROS_DOMAIN_ID": str(others[os.getpid() % len(others)])}


def isolate() -> None:
    """Call this before rclpy starts; child processes follow."""
    os.environ.update(isolated())
    for name in _WAYS_OUT:
        os.environ.pop(name, None)


def command_to_join(environment: Mapping[str, str]) -> str:
    """What to type in another shell, to see the topics of an isolated process."""
    names = "ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY"
    export = "export " + " ".join(f"{name}={environment[name]}" for name in names if name in environment)
    unset = " ".join(name for name in _WAYS_OUT if name in os.environ)
    return f"unset {unset}; {export}" if unset else export
