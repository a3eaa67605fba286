"""A small table whose encoding can be worked out by hand."""

import io

from banditgrid.core.datasets.encoding import Encoding
from banditgrid.core.datasets.reading import as_parquet
from banditgrid.core.datasets.table import ParquetTable
from banditgrid.core.spec.data import Data
from banditgrid.core.spec.limits import Limits

CLEAN = "price,device,bought\n1.5,phone,yes\n3.5,desk,no\n1.5,phone,yes\n3.5,phone,yes\n"


def encoded(content, limits=None, **data):
    """The facts and the records of a file."""
    file, limits = io.BytesIO(content.encode() if isinstance(content, str) else content), limits or Limits()
    with as_parquet(file, limits) as parquet:
        table = ParquetTable(parquet)
        encoding = Encoding(table, Data(id="any", **({} if "arm" in data else {"label": "bought"}) | data), limits)
        return encoding.facts, encoding.records(table)


def spec(**data):
    """Greedy stays on "no", the first arm, which is right in the second of CLEAN's four rows: it loses 6 of 8."""
    agent = {"policy": "greedy", "ties": "first"}
    bandit = {"data": {"label": "bought", "order": "file", **data}}
    return {"seed": 1, "runs": 4, "steps": 8, "bandit": bandit, "agents": [agent]}
