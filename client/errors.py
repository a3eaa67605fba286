"""Why an experiment has no whole results."""

from banditgrid.core.errors import BanditgridError


class ExperimentFailed(BanditgridError):
    """The experiment ended with an error, which the message gives."""


class ExperimentCancelled(BanditgridError):
    """Somebody cancelled the experiment. Its finished cells can be read, and it can be resumed."""
