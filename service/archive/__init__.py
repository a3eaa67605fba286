"""An experiment in one file: a zip of JSON, Parquet and text, which takes no banditgrid to read."""
