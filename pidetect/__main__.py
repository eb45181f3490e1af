"""`python -m pidetect`."""

from pidetect.cli.main import main

main(prog_name="pidetect")
