"""``python -m dsep`` is the ``dsep`` command."""

from dsep.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
