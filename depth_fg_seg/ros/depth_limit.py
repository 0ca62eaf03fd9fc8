"""image_transport's compressedDepth makes holes of all beyond 10 m, in which people go unseen.

The limit is a parameter of the publisher, which reads it for each frame from Iron on. So we ask for a higher one.
"""

import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.frames.checks import millimetres

TRANSPORT = "/compressedDepth"
DEFAULT, HIGHEST = 10.0, 65.5  # metres; the plugin turns the limit into 16-bit millimetres
ANSWER_WAIT = 1.5  # seconds
_NEAR_LIMIT = 9_000, 10_050  # millimetres; inverse depth comes back rounded
_FEW = 0.001  # share of the picture

_log = logging.getLogger("depth_fg_seg")


class DepthLimit:
    """`changed` is called when `asking` or `cuts_scene` has changed."""

    def __init__(self, node: Node, changed: Callable[[], None]) -> None:
        self._node, self._changed = node, changed
        self._publisher: tuple[str, list[int]] | None = None
        self._clients: dict[Any, Any] = {}
        self._deadline = 0.0
        self._asked = self._in_force = self.cuts_scene = False

    @property
    def asking(self) -> bool:
        """Until the answer, frames could teach the model holes that are not there."""
        return time.monotonic() < self._deadline

    def follow_publisher(self, topic: str) -> None:
        """Call this often, with the compressedDepth topic that is in use, or would be but for `cuts_scene`."""
        found = self._node.get_publishers_info_by_topic(topic) if topic else []
        publisher = (topic, list(found[0].endpoint_gid)) if found else None
        if publisher != self._publisher:
            self.close()
            self._publisher, self._in_force, self.cuts_scene = publisher, bool(found), False
            self._deadline = time.monotonic() + ANSWER_WAIT if found else 0.0
        if found and not self._clients and not found[0].node_name.endswith("_UNKNOWN_"):  # its name can come later
            owner = f"{found[0].node_namespace.rstrip('/')}/{found[0].node_name}"
            for kind, verb in (ListParameters, "list"), (GetParameters, "get"), (SetParameters, "set"):
                self._clients[kind] = self._node.create_client(kind, f"{owner}/{verb}_parameters")
            self._asked = False
        if self._clients and not self._asked and all(each.service_is_ready() for each in self._clients.values()):
            self._asked = True
            self._node.executor.create_task(self._raise_limit, topic)

    def check(self, depth: Array) -> None:
        """Where the limit stands, a floor or a wall that leads up to it shows that the scene goes on."""
        if not self._in_force or self.cuts_scene:
            return
        sample = millimetres(depth[::4, ::4])
        if sample.max() > _NEAR_LIMIT[1]:
            self._in_force = False
        elif np.count_nonzero(sample > _NEAR_LIMIT[0]) > _FEW * sample.size:
            self.cuts_scene = True
            self._changed()

    def close(self) -> None:
        for client in self._clients.values():
            self._node.destroy_client(client)
        self._clients = {}

    async def _raise_limit(self, topic: str) -> None:
        """If the publisher goes meanwhile, no answer comes, and this goes no further."""
        if not self._clients:
            return

        async def call(kind: Any, **fields: Any) -> Any:
            return await self._clients[kind].call_async(kind.Request(**fields))

        ours = f"{topic}/depth_max".replace("/", ".")  # without the publisher's namespace
        listed = (await call(ListParameters)).result.names
        if names := [name for name in listed if ".compressedDepth." in name and ours.endswith(f".{name.lstrip('.')}")]:
            name = max(names, key=len)
            if (await call(GetParameters, names=[name])).values[0].double_value != DEFAULT:
                self._in_force = False  # the user has chosen
            elif (await call(SetParameters, parameters=[_highest(name)])).results[0].successful:
                self._in_force = False
                _log.info(f"raised {name} of the publisher of {topic} from {DEFAULT:g} m to {HIGHEST:g} m")
        self._deadline, self.cuts_scene = 0.0, self.cuts_scene and self._in_force
        self._changed()


def _highest(name: str) -> Any:
    return Parameter(name, value=HIGHEST).to_parameter_msg()
