"""Time each CUDA kernel in the cases of `bench.speed.gpu`; print a Markdown table.

PyTorch's profiler records every kernel of the process, including fabia's. Times are microseconds
per training step, or per pass over the scored rows.
"""

import os
import re
from collections.abc import Iterator
from itertools import count

from torch.profiler import ProfilerActivity, profile

from bench.speed.gpu import CASE_NAMES, DENSITY, FULL_SIZES, Case, make_case
from bench.support.datasets import make_random_table
from bench.support.reporting import print_table

CALLBACK_COUNT = 3
MIN_TIME_FRACTION = 0.01  # kernels below it are omitted


def shorten_kernel_name(name: str) -> str:
    return re.sub(r"void |\(anonymous namespace\)::|\w+::|\([^()]*\)$", "", name)


def generate_rows(case: Case, executor: str) -> Iterator[list[str]]:
    os.environ["FABIA_CUDA_EXECUTOR"] = executor
    callback_numbers = count(1)
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        case.run_loop("fabia", "cuda", lambda _: next(callback_numbers) == CALLBACK_COUNT)
    events = sorted(profiler.key_averages(), key=lambda event: -event.device_time_total)
    total_time = sum(event.device_time_total for event in events)
    step_count = CALLBACK_COUNT * case.steps_per_callback
    for event in events:
        if event.device_time_total >= MIN_TIME_FRACTION * total_time:
            yield [
                case.title,
                executor,
                f"`{shorten_kernel_name(event.key)}`",
                f"{event.count / step_count:.2f}",
                f"{event.device_time_total / step_count:,.1f}",
            ]


def main() -> None:
    data = make_random_table(FULL_SIZES.row_count, FULL_SIZES.column_count, DENSITY)
    cases = (make_case(name, data, FULL_SIZES) for name in CASE_NAMES)
    rows = (
        row
        for case in cases
        for executor in ("fused", "composed")
        for row in generate_rows(case, executor)
    )
    print_table(["Case", "Executor", "Kernel", "Launches", "Time"], rows, label_count=3)


if __name__ == "__main__":
    main()
