"""The spec's pydantic model as users build it, with NumPy's arrays and scalars allowed."""

from pydantic import model_validator

from banditgrid.client.plain import plain
from banditgrid.core.spec import model
from banditgrid.settings import Settings


class Spec(model.Spec):
    __doc__ = model.Spec.__doc__

    @model_validator(mode="before")
    @classmethod
    def _as_plain_data(cls, data: object) -> object:
        return plain(data, Settings().limits)
