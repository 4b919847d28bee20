"""``python -m functorial``, which is how ``torchrun`` starts the command line."""

from functorial.cli import main

if __name__ == "__main__":
    main()
