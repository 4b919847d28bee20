"""``python -m functorial``, which is how ``torchrun`` starts the command line."""

from functorial.cli import app

if __name__ == "__main__":
    app(prog_name="functorial")
