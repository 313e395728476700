"""Add the shared files to the wheel and, where ROS comes from wheels, the built messages."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import Distribution, setup

# isort: split
from distutils.command.install_data import install_data  # provided by setuptools


class InstallWithInterfaces(install_data):
    def run(self):
        super().run()
        prefix = Path(self.install_dir).resolve()
        subprocess.run([sys.executable, "scripts/build_interfaces.py", prefix], check=True)


class WithInterfaces(Distribution):
    """A distribution with compiled messages, so that the wheel is tagged for its platform."""

    def has_ext_modules(self):
        return True

    has_data = Distribution.has_data_files  # editable installs ask by this name


# Without ROS, the definitions in msg/ are still needed to read bags that hold our messages.
DIRECTORIES = ("config", "config/robots", "config/sros2", "launch", "msg")
data_files = [
    (f"share/ontogeny/{name}", sorted(map(str, Path(name).glob("*.*")))) for name in DIRECTORIES
]
if find_spec("rosidl_generator_py"):
    commands = {"install_data": InstallWithInterfaces}
    setup(data_files=data_files, distclass=WithInterfaces, cmdclass=commands)
else:
    setup(data_files=data_files)
