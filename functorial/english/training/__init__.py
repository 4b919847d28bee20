"""Training and scoring the English parser: `python -m functorial.english.training --help`."""
