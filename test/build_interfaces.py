"""Build the message packages that ROS 2's wheels lack into this virtual environment, for the tests.

A type with the name and the fields of the real one has its hash, and talks to it. ROS's own generators
write the code. One library a package, with no CMake, takes a few seconds.
"""

import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

PACKAGES = {
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms"},
    "vision_msgs": {
        "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
        "ObjectHypothesis": "string class_id; float64 score",
        "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
        "Detection3D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; string id",
        "Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
    },
}
DEPENDENCIES = "builtin_interfaces", "std_msgs", "geometry_msgs"
TYPE_SUPPORTS = ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"]
PREFIX = Path(sys.prefix)
TARGET = PREFIX / "interfaces"  # not on Python's path, so that a test can start the node without them


def generate(package, work):
    import rosidl_generator_c
    import rosidl_generator_py
    import rosidl_generator_type_description
    import rosidl_typesupport_c
    import rosidl_typesupport_fastrtps_c
    import rosidl_typesupport_introspection_c
    from rosidl_adapter.msg import convert_msg_to_idl

    source, out, names = work / "source", work / package, PACKAGES[package]
    (source / "msg").mkdir(parents=True)
    for name, fields in names.items():
        (source / f"msg/{name}.msg").write_text(fields.replace("; ", "\n"))
        convert_msg_to_idl(source, package, Path(f"msg/{name}.msg"), source / "msg")

    def arguments(generator):
        templates = PREFIX / "share" / generator / "resource"
        for template in templates.glob("*visibility_control.h.in"):
            text = template.read_text().replace("@PROJECT_NAME@", package)
            (out / "msg" / template.stem).write_text(text.replace("@PROJECT_NAME_UPPER@", package.upper()))
        values = {
            "package_name": package,
            "output_dir": str(out),
            "template_dir": str(templates),
            "idl_tuples": [f"{source}:msg/{name}.idl" for name in names],
            "ros_interface_files": [f"{source}/msg/{name}.msg" for name in names],
            "type_description_tuples": [f"msg/{name}.idl:{out}/msg/{name}.json" for name in names],
            "include_paths": [f"{each}:{PREFIX}/share/{each}" for each in DEPENDENCIES],
            "ros_interface_dependencies": [],
            "target_dependencies": [],
        }
        (work / "arguments.json").write_text(json.dumps(values))
        return str(work / "arguments.json")

    rosidl_generator_type_description.generate_type_hash(arguments("rosidl_generator_type_description"))
    rosidl_generator_c.generate_c(arguments("rosidl_generator_c"))
    rosidl_typesupport_fastrtps_c.generate_typesupport_fastrtps_c(arguments(TYPE_SUPPORTS[0]))
    rosidl_typesupport_introspection_c.generate_c(arguments(TYPE_SUPPORTS[1]))
    rosidl_typesupport_c.generate_c(arguments("rosidl_typesupport_c"), TYPE_SUPPORTS)
    rosidl_generator_py.generate_py(arguments("rosidl_generator_py"), ["rosidl_typesupport_c"])
    (out / "__init__.py").touch()
    return out


def compile_library(package, out):
    import numpy as np

    module = out / f"{package}_s__rosidl_typesupport_c.so"
    includes = [out.parent, np.get_include(), sysconfig.get_path("include"), PREFIX / "include"]
    includes += sorted((PREFIX / "include").iterdir())
    generators = "rosidl_generator_c", "rosidl_generator_py", *TYPE_SUPPORTS
    libraries = [f"{each}__{generator}" for each in DEPENDENCIES for generator in generators]
    libraries += ["rosidl_runtime_c", "rosidl_typesupport_c", *TYPE_SUPPORTS, "fastcdr", "rcutils", "stdc++"]
    # All C++ in one file, as reading its headers takes most of the time.
    (joined := out.parent / "all.cpp").write_text("".join(f'#include "{path}"\n' for path in out.rglob("*.cpp")))
    options = [f"-I{path}" for path in includes] + [f"-L{PREFIX}/lib"] + [f"-l{name}" for name in libraries]
    subprocess.run(["gcc", "-shared", "-fPIC", "-w", "-o", module, joined, *out.rglob("*.c"), *options], check=True)
    return module.name


def main():
    shutil.rmtree(TARGET, ignore_errors=True)
    for package in PACKAGES:
        with tempfile.TemporaryDirectory() as work:
            out = generate(package, Path(work))
            module = compile_library(package, out)
            shutil.copytree(out, TARGET / package)
        for name in TYPE_SUPPORTS:  # ROS opens these by name
            (link := PREFIX / f"lib/lib{package}__{name}.so").unlink(missing_ok=True)
            link.symlink_to(TARGET / package / module)


if __name__ == "__main__":
    main()
