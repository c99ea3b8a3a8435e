"""Lineage to and from data catalogues: DataHub, Apache Atlas and AWS Glue."""


class TooLarge(ValueError):
    """Lineage that is past a stated limit of a catalogue's format. Trying again will not help."""
