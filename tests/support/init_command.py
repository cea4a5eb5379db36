"""Run `goldeneval init`, and the pytest command that it prints."""

import shlex

from tests.support.project import DISABLE_PLUGIN_OPTIONS, run_cli

SECRET = "s3cr3t-0f-the-b0t"


def run_init(*arguments):
    return run_cli("init", *arguments)


def run_printed_command(pytester, init_result):
    program, *arguments = shlex.split(init_result.output.splitlines()[-1])
    assert program == "pytest"
    return pytester.runpytest(*DISABLE_PLUGIN_OPTIONS, *arguments)
