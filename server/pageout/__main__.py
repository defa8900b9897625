"""The `pageout` command."""

import io
import sys


def main() -> None:
    # Hooks run often and must fail open, so they skip the argument parser and its exit code 2.
    if sys.argv[1:2] == ["hook"]:
        from pageout.hosts import hook

        sys.exit(hook.main(sys.argv[2:]))
    from pageout.cli import cli
    from pageout.cli.collector import collect_rarely

    collect_rarely()
    _use_utf8()
    cli(prog_name="pageout")


def _use_utf8() -> None:
    """On Windows, a pipe otherwise has a code page such as cp1252, which lacks most characters."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


if __name__ == "__main__":
    main()
