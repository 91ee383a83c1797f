"""`python -m olmcore`, the same as the `olmcore` command."""

from olmcore.cli import main

if __name__ == "__main__":
    main(prog_name="olmcore")
