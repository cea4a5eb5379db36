"""The `init` command and its interactive prompts."""

import sys
from typing import Any, get_args

import click

from pytest_golden.cli.group import goldeneval, log_level_option, log_to_stderr, print_output
from pytest_golden.services.scaffold.options import DEFAULT_QUESTION, CiSystem, InitOptions
lazy from pytest_golden.config.endpoints import JudgeSettings
lazy from pytest_golden.services.scaffold.init import has_settings_file, init_project

_CI_SYSTEMS = get_args(CiSystem)
_URL_PREFIXES = ("http://", "https://", "${")


# `register_command` would load the settings file, which this command has yet to write.
@goldeneval.command("init")
@click.option("--url", help="The target's URL. A probe request detects its preset.")
@click.option("--preset", metavar="NAME", help="The target's wire format, if known.")
@click.option("--model", metavar="NAME", help="The model name, if the server requires one.")
@click.option("--token", help="The target's bearer token. It is written as ${NAME}.")
@click.option(
    "--header",
    "headers",
    multiple=True,
    metavar="'NAME: VALUE'",
    help="A request header; may repeat.",
)
@click.option(
    "--timeout",
    "timeout_seconds",
    type=click.IntRange(1),
    metavar="SECONDS",
    help="The timeout for one answer.",
)
@click.option("--question", help=f"The starter item's question. Default: {DEFAULT_QUESTION}")
@click.option(
    "--expect",
    "expected_phrases",
    multiple=True,
    metavar="PHRASE",
    help="A phrase that a correct answer contains; may repeat.",
)
@click.option("--judge", "judge_url", metavar="URL|none", help="The judge's URL. It is not called.")
@click.option("--judge-model", metavar="NAME", help="The judge's model.")
@click.option("--judge-server", metavar="TYPE", help="vllm, llama.cpp, ollama or openai.")
@click.option("--judge-key", help="The judge's API key. It is written as ${NAME}.")
@click.option("--ci", "ci_system", type=click.Choice(_CI_SYSTEMS), help="Also write a CI job.")
@click.option(
    "--plugin-url", metavar="git+URL", help="The URL that the CI job installs this plugin from."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and do not prompt.")
@log_level_option
def run_init(as_json: bool, log_level: str | None, **option_values: Any) -> int:
    """Write the settings, a starter set and, on request, a CI job.

    Nothing is overwritten. On a terminal and without --url, it prompts for missing options.
    """
    options = {name: value for name, value in option_values.items() if value not in (None, ())}
    if options.get("url") == "":
        raise click.UsageError("--url is empty")
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    if is_interactive and "url" not in options and not has_settings_file():
        _prompt_for_missing_options(options)
    with log_to_stderr(log_level):
        output = init_project(InitOptions(**options))
    return print_output(output, as_json=as_json)


def _prompt_for_missing_options(options: dict[str, Any]) -> None:
    """Prompt for each `InitOptions` field that is not in `options`, and add its value."""

    def resolve_option(name: str, prompt: str, default: str = "", **prompt_options: Any) -> Any:
        if name not in options:
            value = click.prompt(prompt, default, show_default=bool(default), **prompt_options)
            options[name] = value.strip()
        return options[name]

    click.echo("Press Enter to skip a prompt.")
    if resolve_option("url", "The target's URL", value_proc=_validate_url):
        resolve_option("token", "Its bearer token (not echoed, and not saved)", hide_input=True)
        resolve_option("model", "Its model name, if the server requires one")
    resolve_option("question", "A question for the target", DEFAULT_QUESTION)
    if "expected_phrases" not in options:
        phrase = resolve_option("expected_phrases", "A phrase that a correct answer contains")
        options["expected_phrases"] = (phrase,) if phrase else ()
    judge_url = resolve_option("judge_url", "The judge's URL", value_proc=_validate_url)
    if judge_url not in ("", "none"):
        server_field = JudgeSettings.model_fields["server"]
        server_choice = click.Choice(get_args(server_field.annotation))
        resolve_option("judge_model", "The judge's model")
        resolve_option("judge_server", "Its server type", server_field.default, type=server_choice)
        resolve_option("judge_key", "Its API key (not echoed, and not saved)", hide_input=True)
    ci_choice = click.Choice([*_CI_SYSTEMS, "none"])
    if resolve_option("ci_system", "A CI job", "none", type=ci_choice) == "none":
        del options["ci_system"]


def _validate_url(text: str) -> str:
    """Return `text` if it can be a URL, so that a typo repeats this prompt and not all prompts."""
    url = text.strip()
    if url not in ("", "none") and not url.startswith(_URL_PREFIXES):
        raise click.BadParameter("expected a URL such as http://127.0.0.1:8000/path")
    return text
