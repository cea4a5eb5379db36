"""Run the simulation and print the tables of docs/noise.md."""

import argparse
import asyncio

from benchmarks.noise.tables import TableBuilder


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.noise", description=__doc__)
    parser.add_argument(
        "--trials",
        type=int,
        default=1000,
        help="trial count for false alarms at 100 items; "
        "the other experiments run a fixed fraction of it (default: 1000)",
    )
    parser.add_argument("--seed", type=int, default=2, help="random seed (default: 2)")
    options = parser.parse_args(arguments)
    asyncio.run(_print_tables(TableBuilder(options.trials, options.seed)))


async def _print_tables(builder: TableBuilder) -> None:
    async for line in builder.iter_lines():
        print(line, flush=True)


if __name__ == "__main__":
    main()
