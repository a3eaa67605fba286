"""Vega-Lite as PNG, SVG or PDF."""

import json
import os
import subprocess
import sys
from functools import cache
from typing import Any

import vl_convert

PIXEL_RATIO = 2


@cache
def _first_process() -> int:
    return os.getpid()


def convert(chart: dict[str, Any], format: str) -> bytes:
    if os.getpid() != _first_process():  # a fork would wait for ever on the thread that vl-convert had started
        command = [sys.executable, "-P", __file__, format]
        return subprocess.run(command, input=json.dumps(chart).encode(), stdout=subprocess.PIPE, check=True).stdout
    if format == "png":
        return vl_convert.vegalite_to_png(chart, scale=PIXEL_RATIO)
    return vl_convert.vegalite_to_pdf(chart) if format == "pdf" else vl_convert.vegalite_to_svg(chart).encode()


if __name__ == "__main__":
    sys.stdout.buffer.write(convert(json.load(sys.stdin), sys.argv[1]))
