"""Charts as markup. They are drawn by another process, since drawing would hold up all of a server's threads."""

import json
import subprocess
import sys
from collections.abc import Sequence

from markupsafe import Markup

from banditgrid.plots.chart import Chart

# A heat map has too many marks for SVG.
_PROGRAM = """
import base64, json, sys, vl_convert

def picture(chart):
    if chart["usermeta"]["kind"] != "heatmap":
        return vl_convert.vegalite_to_svg(chart)
    png = base64.b64encode(vl_convert.vegalite_to_png(chart, scale=2)).decode()
    return f'<img src="data:image/png;base64,{png}" alt="A heat map">'

json.dump([picture(chart) for chart in json.load(sys.stdin)], sys.stdout)
"""


def pictures(charts: Sequence[Chart]) -> list[Markup]:
    command = [sys.executable, "-P", "-c", _PROGRAM]
    drawn = subprocess.run(command, input=json.dumps(charts).encode(), stdout=subprocess.PIPE, check=True)
    return list(map(Markup, json.loads(drawn.stdout)))  # Vega has escaped the names in them
