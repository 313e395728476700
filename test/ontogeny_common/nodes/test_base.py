"""Parameter validation and shutdown, which every node inherits."""

import signal
import subprocess

import psutil
import pytest
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter

from ontogeny_common.runtime.processes import NodeCommand
from ontogeny_tools.launch.executables import load_node_specs
from support.ros import wait_until


def run_failing_node(executable, *arguments):
    command = [*NodeCommand(executable).get_argv(), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and "Traceback" not in result.stderr, result.stderr
    return result.stderr


@pytest.mark.parametrize("executable", load_node_specs())
def test_unknown_parameter_aborts_startup(executable):
    assert "no setting 'modle'" in run_failing_node(executable, "-p", "modle:=1")


def test_misspelled_key_in_parameter_file_gets_a_suggestion(tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text("/**/gate_node:\n  ros__parameters:\n    max_liner: 0.1\n")
    assert "Did you mean 'max_linear'?" in run_failing_node("gate_node", "--params-file", file)


def test_misspelled_node_name_in_parameter_file_gets_a_suggestion(tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text("/**/gate_nod:\n  ros__parameters:\n    max_linear: 0.1\n")
    assert "Did you mean 'gate_node'?" in run_failing_node("gate_node", "--params-file", file)


def test_out_of_range_error_names_the_range():
    assert "max_linear must be 0 to 10" in run_failing_node("gate_node", "-p", "max_linear:=-1")


def test_parameters_have_descriptors_and_are_validated(ros):
    process = ros.start("gate_node", {"max_linear": 1})
    (descriptor,) = ros.call_service(
        "gate_node/describe_parameters", DescribeParameters, names=["max_linear"]
    ).descriptors
    assert "m/s" in descriptor.description and descriptor.floating_point_range[0].to_value == 10

    changes = [Parameter("steering_only", value=True), Parameter("command_timeout", value=1.0)]
    parameters = [change.to_parameter_msg() for change in changes]
    results = ros.call_service(
        "gate_node/set_parameters", SetParameters, parameters=parameters
    ).results
    assert [result.successful for result in results] == [True, False]

    ros.wait_for_diagnostics("gate_node", refused="0")
    process.send_signal(signal.SIGTERM)
    assert process.wait(15) == 0


def test_sigint_during_startup_exits_without_traceback(ros):
    process = ros.start("dn_node")
    wait_until(
        lambda: any(
            "numpy" in mapping.path for mapping in psutil.Process(process.pid).memory_maps()
        )
    )
    process.send_signal(signal.SIGINT)
    assert process.wait(15) == 0
