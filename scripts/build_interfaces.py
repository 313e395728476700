"""Build the interface packages for a wheel: `python scripts/build_interfaces.py PREFIX`.

colcon builds them through CMake, for every language. A wheel's messages serve only rclpy, so this
calls rosidl's C and Python generators in one process, and compiles each library as one file.
"""

import gc
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import ClassVar

import em
import numpy as np
import rosidl_generator_c
import rosidl_parser.parser
import rosidl_typesupport_c
import rosidl_typesupport_introspection_c
from rosidl_adapter import convert_to_idl
from rosidl_generator_py import generate_py
from rosidl_generator_type_description import generate_type_hash
from rosidl_typesupport_fastrtps_c import generate_typesupport_fastrtps_c

ROS_PREFIX = Path(rosidl_generator_c.__file__).parents[4]  # PREFIX/lib/python3.X/site-packages/...
ROOT = Path(__file__).absolute().parents[1]
# interfaces/ holds the standard message packages that have no wheel.
PACKAGES = {"ontogeny": ROOT} | {path.name: path for path in sorted(ROOT.glob("interfaces/*"))}

TYPE_SUPPORTS = ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"]
"""rosidl_typesupport_c loads each by its file name, so each is a library of its own."""
GENERATORS = {
    "rosidl_generator_c": rosidl_generator_c.generate_c,
    "rosidl_typesupport_fastrtps_c": generate_typesupport_fastrtps_c,
    "rosidl_typesupport_introspection_c": rosidl_typesupport_introspection_c.generate_c,
    "rosidl_typesupport_c": partial(rosidl_typesupport_c.generate_c, type_supports=TYPE_SUPPORTS),
    "rosidl_generator_py": partial(generate_py, typesupport_impls=["rosidl_typesupport_c"]),
}


class CachingInterpreter(em.Interpreter):
    """Scans each template once. Otherwise scanning takes three quarters of the generators' time."""

    tokens_by_template: ClassVar[dict[str, list[em.Token]]] = {}

    def string(self, template: str, locals: dict[str, object]) -> None:
        if template not in self.tokens_by_template:
            # The empty markup at the end terminates the last token.
            scanner = em.Scanner(self.config, self.getContext(), self.currents, template + "@\n")
            self.tokens_by_template[template] = list(iter(scanner.one, None))
        for token in self.tokens_by_template[template]:
            self.run(token, locals)


def list_definitions(source_directory: Path) -> list[Path]:
    return sorted([*source_directory.glob("msg/*.msg"), *source_directory.glob("srv/*.srv")])


def generate_sources(package: str, build_directory: Path) -> None:
    """Write the output of each generator to `build_directory`/GENERATOR/`package`."""
    source_directory = PACKAGES[package]
    definitions = list_definitions(source_directory)
    idl_directory = build_directory / "idl" / package
    with redirect_stdout(io.StringIO()):  # two lines per file
        idl_files = [
            convert_to_idl(
                source_directory, package, path.relative_to(source_directory), idl_directory
            ).relative_to(idl_directory)
            for path in definitions
        ]
    hash_directory = build_directory / "rosidl_generator_type_description" / package
    common_arguments = {
        "package_name": package,
        "idl_tuples": [f"{idl_directory}:{file}" for file in idl_files],
        "include_paths": [f"{path.name}:{path}" for path in ROS_PREFIX.glob("share/*")],
        "ros_interface_files": definitions,
        "target_dependencies": [],
        "type_description_tuples": [
            f"{file}:{hash_directory / file.with_suffix('.json')}" for file in idl_files
        ],
    }
    arguments_file = build_directory / "arguments.json"
    generators = {"rosidl_generator_type_description": generate_type_hash} | GENERATORS
    for generator, generate in generators.items():
        output_directory = build_directory / generator / package
        template_directory = ROS_PREFIX / "share" / generator / "resource"
        directories = {"output_dir": output_directory, "template_dir": template_directory}
        arguments_file.write_text(json.dumps(common_arguments | directories, default=str))
        generate(str(arguments_file))
        for template in template_directory.glob("*visibility_control.h.in"):
            header = template.read_text().replace("@PROJECT_NAME@", package)
            header = header.replace("@PROJECT_NAME_UPPER@", package.upper())
            (output_directory / "msg" / template.stem).write_text(header)


def run_compiler(variable: str, *arguments: object) -> None:
    """Run the compiler in the environment `variable`, which is CC or CXX."""
    compiler = os.environ.get(variable) or {"CC": "cc", "CXX": "c++"}[variable]
    subprocess.run([*shlex.split(compiler), *map(str, arguments)], check=True)


def compile_sources(directory: Path) -> Path:
    """Compile one generator's output as a single file, and return the object file."""
    sources = sorted([*directory.rglob("*.c"), *directory.rglob("*.cpp")])
    lines = []
    for index, source in enumerate(sources):
        # The type descriptions repeat the names of each other's static strings.
        names = re.findall(r"^static char (\w+)\[\]", source.read_text(), re.MULTILINE)
        lines += [f"#define {name} {name}_{index}" for name in names]
        lines += [f'#include "{source}"', *(f"#undef {name}" for name in names)]
    combined = directory.with_suffix(sources[0].suffix)
    combined.write_text("\n".join(lines) + "\n")
    include_directories = [
        *(directory.parents[1] / generator for generator in GENERATORS),
        ROS_PREFIX / "include",
        *ROS_PREFIX.glob("include/*"),
        sysconfig.get_path("include"),
        np.get_include(),
    ]
    # The code only copies fields through library calls, so it is not optimised.
    flags = ["-c", "-w", "-fPIC", "-DNDEBUG", *(f"-I{path}" for path in include_directories)]
    compiler = ["CXX", "-std=gnu++17"] if combined.suffix == ".cpp" else ["CC"]
    run_compiler(*compiler, *flags, combined, "-o", directory.with_suffix(".o"))
    return directory.with_suffix(".o")


def link_library(output: Path, *inputs: Path) -> None:
    """Link `inputs` with those of ROS's libraries whose symbols they use."""
    patterns = ("rosidl_*", "rcutils", "rmw", "fastcdr", "*__rosidl_*_c", "*__rosidl_generator_py")
    libraries = [path for name in patterns for path in sorted(ROS_PREFIX.glob(f"lib/lib{name}.so"))]
    output.parent.mkdir(parents=True, exist_ok=True)
    flags = ["-shared", "-s", f"-Wl,--as-needed,-soname,{output.name}"]
    run_compiler("CXX", *flags, *inputs, *libraries, "-o", output)


def install_package(package: str, build_directory: Path, prefix: Path, pool: Executor) -> None:
    """Compile the generated sources, and install them below `prefix` in ament's layout."""
    directories = [build_directory / generator / package for generator in GENERATORS]
    objects = dict(zip(GENERATORS, pool.map(compile_sources, directories), strict=True))
    structures = prefix / "lib" / f"lib{package}__rosidl_generator_c.so"
    link_library(structures, objects["rosidl_generator_c"], objects["rosidl_typesupport_c"])
    for name in TYPE_SUPPORTS:
        link_library(prefix / "lib" / f"lib{package}__{name}.so", objects[name], structures)

    site_packages = Path(rosidl_generator_c.__file__).parents[1].relative_to(ROS_PREFIX)
    python_package = prefix / site_packages / package
    shutil.copytree(
        build_directory / "rosidl_generator_py" / package,
        python_package,
        ignore=shutil.ignore_patterns("*.c"),
        dirs_exist_ok=True,
    )
    (python_package / "__init__.py").touch()
    extension = python_package / f"{package}_s__rosidl_typesupport_c.so"
    link_library(extension, objects["rosidl_generator_py"], structures)

    source_directory = PACKAGES[package]
    names = [str(path.relative_to(source_directory)) for path in list_definitions(source_directory)]
    index = "ament_index/resource_index"
    files = {f"{package}/{name}": (source_directory / name).read_bytes() for name in names} | {
        f"{package}/package.xml": (source_directory / "package.xml").read_bytes(),
        f"{index}/packages/{package}": b"",
        f"{index}/rosidl_interfaces/{package}": "\n".join(names).encode(),
    }
    for name, content in files.items():
        (prefix / "share" / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / "share" / name).write_bytes(content)


def main() -> None:
    # Each generator parses every file again, with an Earley parser.
    rosidl_parser.parser.parse_idl_string = cache(rosidl_parser.parser.parse_idl_string)
    em.Interpreter = CachingInterpreter
    gc.set_threshold(100_000)
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(os.cpu_count()) as pool:
        for package in PACKAGES:
            generate_sources(package, Path(directory))
            install_package(package, Path(directory), Path(sys.argv[1]), pool)


if __name__ == "__main__":
    main()
