"""The settings as ROS parameters."""

import logging
from collections.abc import Callable
from dataclasses import Field
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node

from depth_fg_seg.host.config_files import belongs_to_ros
from depth_fg_seg.objects import Zone, zone_names, zones_from_parameters
from depth_fg_seg.parameters import DECLARATIONS, NO_ZONES, Configuration, refuse_unknown, zone_of

_ZONE_DEFAULTS = {"min_height": Zone.min_height, "max_height": Zone.max_height, "frame_id": "", "enabled": True}

_log = logging.getLogger("depth_fg_seg")


def declare(node: Node) -> Configuration:
    """The node must have declared its overrides automatically, which is how we see a misspelt one."""
    given = _values(node)
    zones_from_parameters(given)  # which refuses the values of a zone that is not listed
    names = zone_names(given)
    zones = {f"{name}.{key}": value for name in names for key, value in _ZONE_DEFAULTS.items()}
    for name in given:
        node.undeclare_parameter(name)
        if zone_of(name) in names:
            zones[name] = given[name]
            continue
        try:
            refuse_unknown([name], DECLARATIONS)
        except ValueError as error:
            _log.warning(f"{error}; it is ignored")  # a file with a wildcard may serve other nodes too
    configuration = Configuration().changed({name: given[name] for name in given.keys() & DECLARATIONS.keys()} | zones)
    for name, value in (configuration.values() | {"zones": names or list(NO_ZONES)}).items():
        node.declare_parameter(name, value, _descriptor(DECLARATIONS[name]), ignore_override=True)
    for name, value in zones.items():
        descriptor = ParameterDescriptor(description=f"Of the zone {zone_of(name)}.", dynamic_typing=True)
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return configuration


def declared_zones(node: Node) -> list[str]:
    """The names, also of those that are not enabled."""
    return zone_names(_values(node))


def on_change(node: Node, apply: Callable[[dict[str, Any]], None]) -> None:
    """`apply` refuses a change by raising, and its message goes back as the reason."""

    def callback(parameters: list[Any]) -> SetParametersResult:
        changes = {each.name: each.value for each in parameters if not belongs_to_ros(each.name)}
        if any(map(zone_of, changes)):
            changes = {
                name: value for name, value in _values(node).items() if name == "zones" or zone_of(name)
            } | changes
        try:
            apply(changes)
        except (TypeError, ValueError) as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(callback)


def _values(node: Node) -> dict[str, Any]:
    return {name: each.value for name, each in node.get_parameters_by_prefix("").items() if not belongs_to_ros(name)}


def _descriptor(declaration: "Field[Any]") -> ParameterDescriptor:
    facts, is_float = declaration.metadata, isinstance(declaration.default, float)
    descriptor = ParameterDescriptor(
        description=facts["description"] + (f" Unit: {facts['unit']}." if facts["unit"] else ""),
        additional_constraints=f"One of {', '.join(facts['choices'])}" if facts["choices"] else "",
        read_only=facts["at_start"],
        dynamic_typing=True,  # our own check takes 1 for 1.0, and names the parameter when it refuses
    )
    if facts["limits"]:
        low, high = facts["limits"]
        if is_float:
            descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    return descriptor
